"""Fits the usual response to light, and tests it on other people: python -m tools.light CORPORA"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import ScreenReading
from gazestate_drivers.readers import read_recording
from gazestate_drivers.samples import Block, Floats, Mask
from gazestate_models.engine import Engine
from gazestate_models.features.cleaning import in_range
from gazestate_models.pupil import STEP_S
from gazestate_models.pupil.eyes import EyeMerger, eye_levels
from gazestate_models.pupil.light import LightCourse, LightResponse
from gazestate_models.pupil.series import LEVEL_AGE_S
from gazestate_models.settings import Settings

FOLDS = 5
SETTLE_S = 2.0  # the light before the first screen is not known
# light-steps was recorded in a dark room, for which a user would set --black-cd-m2.
ROOMS = {
    "screen-steps": ScreenHints(),
    "light-steps": ScreenHints(black_cd_m2=0.1),
    "arithmetic": ScreenHints(),
}
ARITHMETIC_SCREENS = {"screen_white": 1.0, "screen_grey": 0.216, "screen_black": 0.0}


class Person(NamedTuple):
    study: str
    parts: Floats  # (steps, parts)
    levels: Floats  # (steps,)


def read_samples(path: Path) -> Block:
    items = read_recording(path).items()
    return in_range(Block.join([item for item in items if isinstance(item, Block)]))


def read_person(path: Path) -> Person:
    table, room = pl.read_parquet(path), ROOMS[path.parent.name]
    if "luminance" not in table.columns:
        screens = pl.col("condition").replace_strict(ARITHMETIC_SCREENS, default=None)
        table = table.with_columns(luminance=screens)
    lit = table.select("t", "luminance").drop_nulls().drop_nans()
    light, eyes, rows = LightCourse(), EyeMerger(), []
    for t, luminance in lit.iter_rows():
        light.report(t, room.cd_m2(luminance))
    block = read_samples(path)
    for t in np.arange(lit["t"][0] + SETTLE_S, lit["t"][-1], STEP_S):
        samples = block[slice(*block.t.searchsorted((t - STEP_S, t)))]
        rows.append([*light.parts_at(t - LEVEL_AGE_S), eyes.merge(*eye_levels(samples.pupil))])
    seen = np.array([row for row in rows if not np.isnan(row[-1])])
    return Person(path.parent.name, seen[:, :-1], seen[:, -1])


def fit(people: list[Person]) -> Floats:
    """The weights of the parts, which give the response both its size and its timing."""
    parts = np.vstack([person.parts - person.parts.mean(axis=0) for person in people])
    levels = np.hstack([person.levels - person.levels.mean() for person in people])
    return np.linalg.lstsq(parts, levels)[0]


def remains(person: Person, weights: Floats) -> list[float]:
    """The share of the response that is left with the usual weights, and as served.

    Then the share of all the pupil's variation that is left, and of the time that is withheld.
    """
    response, served = LightResponse(weights), []
    for parts, level in zip(person.parts, person.levels, strict=True):
        response.observe(parts, level)
        served.append(np.nan if response.doubtful else level - response.effect)
    usual, levels = person.parts @ weights, person.levels
    given = ~np.isnan(served)
    left = np.array(served)[given]

    def slope(values: Floats, rows: Mask | slice = slice(None)) -> float:
        return abs(np.polyfit(usual[rows], values, 1)[0])

    shares = np.array([slope(levels - usual), slope(left, given)]) / slope(levels)
    return [*shares, left.std() / levels.std(), 1 - given.mean()]


def misled_share(path: Path, rng: np.random.Generator) -> float:
    """Of the seconds in which a screen is used that switches at random, every 2, 20 or 120 s."""
    block, engine, used = read_samples(path), Engine([], Settings(hop_s=120)), []
    for second, t in enumerate(np.arange(block.t[0], block.t[-1])):
        engine.push(block[slice(*block.t.searchsorted((t, t + 1)))])
        for screen, every_s in enumerate((2, 20, 120), 1):
            if second % every_s == 0:
                engine.push(
                    ScreenReading(t + 1, ScreenHints().cd_m2(rng.integers(2)), screen, False)
                )
        used.append(engine.reference_status()["screen"] is not None)
    return float(np.mean(used))


def main(corpora: Path) -> None:
    people = [
        read_person(p) for study in ROOMS for p in sorted((corpora / study).glob("*.parquet"))
    ]
    print("Usual weights:", fit(people).round(2))
    fits = [fit([p for i, p in enumerate(people) if i % FOLDS != fold]) for fold in range(FOLDS)]
    left = np.array([remains(person, fits[i % FOLDS]) for i, person in enumerate(people)])
    print("| Data | People | Usual response | As served | All variation | Withheld |")
    for study in ROOMS:
        rows = left[[person.study == study for person in people]]
        cells = (f"{m:.0%} ({worst:.0%})" for m, worst in np.percentile(rows, (50, 90), axis=0).T)
        print("|", " | ".join([study, str(len(rows)), *cells]), "|")
    rng = np.random.default_rng(0)
    misled = [misled_share(path, rng) for path in sorted((corpora / "nback").glob("*.parquet"))]
    print(f"Unrelated screens are used for {np.mean(misled):.2%} of nback's time.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    main(parser.parse_args().corpora)
