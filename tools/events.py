"""Agreement of the event detector with a human coder: python -m tools.events LUND2013 [--tune]

Thresholds are chosen on the moving-dot and video recordings, and judged on the image recordings.
"""

import argparse
import math
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import Regions
from gazestate_drivers.samples import Block, Floats, Mask
from gazestate_models.engine import Engine
from gazestate_models.features.cleaning import runs
from gazestate_models.features.detector import TUNED, Event, Events, Thresholds, find_events
from gazestate_models.gaze.regions import RegionLayout

# The detector does not tell pursuit from fixation, so tuning counts it as one.
TUNING_NAMES = {"pursuit": "fixation"}

SCREEN = Screen.resolve(ScreenHints((1024, 768), (380, 300), 670))  # that of the recordings
GRID = {f"{x},{y}": (x / 4, y / 4, 1 / 4, 1 / 4) for x in range(4) for y in range(4)}
LAYOUT = RegionLayout(GRID, SCREEN)
CLEAR_DEG = 0.5

Coded = tuple[Block, pl.Series]


def load(folder: Path, images: bool) -> list[Coded]:
    paths = [path for path in sorted(folder.glob("*.parquet")) if ("_img_" in path.name) == images]
    recordings = []
    for table in map(pl.read_parquet, paths):
        block = Block.missing(table["t"].to_numpy())
        block.gaze_deg[:, 0] = table.select("left_x_deg", "left_y_deg").to_numpy()
        labels = table["coder_mn"].cast(pl.String).replace({} if images else TUNING_NAMES)
        recordings.append((block, labels))
    return recordings


def within(events: Events, t: Floats) -> Mask:
    return events.start_t.searchsorted(t, "right") > events.end_t.searchsorted(t, "right")


def cohen_kappa(first: Mask, second: Mask) -> float:
    chance = first.mean() * second.mean() + (~first).mean() * (~second).mean()
    return float(((first == second).mean() - chance) / (1 - chance))


def kappas(recordings: list[Coded], limits: Thresholds = TUNED) -> dict[str, float]:
    """Each event against all others, pooled over every sample."""
    found = [(find_events([block], limits), block.t) for block, _ in recordings]
    coded = pl.concat([labels for _, labels in recordings])
    return {
        kind.name.lower(): cohen_kappa(
            np.concatenate([within(events[kind], t) for events, t in found]),
            (coded == kind.name.lower()).to_numpy(),
        )
        for kind in Event
    }


def region_delays_s(recordings: list[Coded]) -> list[float]:
    """From each coded landing in a new region until the engine, fed live, announces that region.

    The regions are a grid. A landing counts if the fixation before it lay clear of that region
    and its own lies clear of the borders. One that is not announced counts as infinitely late.
    """
    delays_s = []
    for block, labels in recordings:
        engine = Engine([], screen=SCREEN)
        engine.push(Regions(block.t[0], GRID))
        entered = [
            (block.t[row], message["region"])
            for row in range(len(block))
            for message in engine.push(block[row : row + 1])
            if message["type"] == "region" and message["event"] == "enter"
        ]
        fixations = zip(*runs((labels == "fixation").to_numpy()), strict=True)
        places = [(a, b, np.nanmean(block.gaze_deg[a:b, 0], axis=0)) for a, b in fixations]
        for (_, _, before_deg), (first, end, at_deg) in pairwise(places):
            region = LAYOUT.region_at(*at_deg)
            if region and LAYOUT.outside_deg(region, *at_deg) < -CLEAR_DEG:
                landing_t, until_t = block.t[first], block.t[end - 1] + 0.2
                if LAYOUT.outside_deg(region, *before_deg) > CLEAR_DEG and until_t < block.t[-1]:
                    told = (t for t, name in entered if name == region and landing_t < t < until_t)
                    delays_s.append(min(told, default=math.inf) - landing_t)
    return delays_s


def tune(recordings: list[Coded], rounds: int = 4) -> Thresholds:
    """One threshold at a time, keeping a change only for a clear gain."""
    best, best_sum = TUNED, sum(kappas(recordings).values())
    for _ in range(rounds):
        for name in asdict(best):
            for factor in (0.6, 0.8, 1.25, 1.6):
                trial = replace(best, **{name: float(f"{getattr(best, name) * factor:.2g}")})
                if (total := sum(kappas(recordings, trial).values())) > best_sum + 0.002:
                    best, best_sum = trial, total
    return best


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tune", action="store_true")
    options = parser.parse_args()
    others = load(options.folder, images=False)
    chosen = tune(others) if options.tune else TUNED
    print(chosen)
    print("other recordings:", kappas(others, chosen))
    images = load(options.folder, images=True)
    print("image recordings:", kappas(images, chosen))
    delays_s = np.array(region_delays_s(images))
    print(
        f"of {len(delays_s)} landings in a new region, {np.isfinite(delays_s).mean():.1%} are "
        f"announced, {(delays_s <= 0.2).mean():.1%} within 200 ms, "
        f"and half within {np.median(delays_s) * 1000:.0f} ms"
    )
