"""What the check before a sitting tells and teaches: python -m tools.check CORPORA"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from gazestate_drivers.inputs import Item, Luminance, Marker, ResetReference, ScreenReading
from gazestate_drivers.samples import Block, Floats
from gazestate_models.check.evidence import Evidence
from gazestate_models.check.judging import judge
from gazestate_models.check.responses import LAG_S, area_under_curve
from gazestate_models.check.result import EffortPart
from gazestate_models.engine import Engine
from gazestate_models.pupil import STEP_S
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trials import Trial

STEPS = {"low": "rest", "high": "multiply"}
CHECK_TRIALS = 8  # four pairs, as on the page
RESAMPLES = 10_000
SHADES = ("black", "white")

Tell = Callable[[float, float], Item]  # how the engine hears of a luminance at a time
TELLERS: dict[str, Tell] = {
    "Reported": Luminance,
    "Read from a screen": lambda t, cd_m2: ScreenReading(t, cd_m2, screen=1, named=False),
}


class Remains(NamedTuple):
    response: float  # the share of it that is left in what the models are given
    withheld: float  # the share of the time for which they are given nothing


class Prediction(NamedTuple):
    effort: EffortPart
    later_auc: float


def marked(samples: Block, origin_t: float, steps: Sequence[tuple[str, Trial]]) -> list[Item]:
    """The samples up to the last step's end, and the markers that an application would send."""
    items: list[Item] = [samples[samples.t <= origin_t + steps[-1][1].end_s]]
    for kind, trial in steps:
        items.append(Marker(origin_t + trial.start_s, f"check={kind}"))
        items.append(Marker(origin_t + trial.end_s, "check="))
    return items


def samples_of(survey: Survey) -> Block:
    return Block.join([item for item in survey.items() if isinstance(item, Block)])


def predict(path: Path) -> Prediction:
    """The verdict on a person's first pairs, and effort's AUC over every second of the others."""
    survey = Survey.read(path)
    samples = samples_of(survey)
    steps = [(STEPS[trial.label], trial) for trial in Labelling("workload").trials(survey)]
    check = Evidence(marked(samples, survey.origin_t, steps[:CHECK_TRIALS]))
    later = Evidence(marked(samples, survey.origin_t, steps[CHECK_TRIALS:]))

    def scores(kind: str) -> Floats:
        served = [e for step in later.steps(kind) for e in later.estimates("effort", step, LAG_S)]
        return np.array([0.5 if each["score"] is None else each["score"] for each in served])

    return Prediction(
        judge(check, None).effort, area_under_curve(*map(scores, ("multiply", "rest")))
    )


def resampled_means(values: Sequence[float], seed: int = 0) -> Floats:
    return np.asarray(np.random.default_rng(seed).choice(values, (RESAMPLES, len(values))).mean(1))


def with_interval(mean: float, means: Floats, style: str) -> str:
    low, high = np.percentile(means, (2.5, 97.5))
    return f"{mean:{style}} ({low:{style}} to {high:{style}})"


def mean_of(values: Sequence[float], style: str) -> str:
    return with_interval(float(np.mean(values)), resampled_means(values), style)


def print_effort(folder: Path) -> None:
    people = [predict(path) for path in sorted(folder.glob("*.parquet"))]
    later = {
        verdict: [person.later_auc for person in people if person.effort.verdict == verdict]
        for verdict in ("clear", "weak")
    }
    print("| Verdict | People | Share | Effort's later AUC |")
    for verdict, aucs in later.items():
        share = mean_of([person.effort.verdict == verdict for person in people], ".0%")
        print(f"| {verdict} | {len(aucs)} of {len(people)} | {share} | {mean_of(aucs, '.2f')} |")
    gaps = resampled_means(later["clear"]) - resampled_means(later["weak"], seed=1)
    gap = float(np.mean(later["clear"]) - np.mean(later["weak"]))
    print("Difference:", with_interval(gap, gaps, ".2f"))
    aucs = [(person.effort.auc, person.later_auc) for person in people if person.effort.auc]
    print(f"Rank correlation: {spearmanr(aucs).statistic:.2f}")


def first_change(path: Path, tell: Tell) -> tuple[Remains, Remains]:
    """A person's third change from black to white: without a check, and with the first two as one.

    Either way, the sitting begins halfway through the third black. The response is compared over
    the seconds that neither withholds.
    """
    survey = Survey.read(path)
    screens = Labelling("condition").trials(survey)
    black, white = ([each for each in screens if each.label == name][2] for name in SHADES)
    begin_s = (black.start_s + black.end_s) / 2
    samples = replace(samples := samples_of(survey), t=samples.t - survey.origin_t)
    lights = [
        (item.t - survey.origin_t, item.cd_m2)
        for item in survey.items()
        if isinstance(item, Luminance) and item.cd_m2 is not None
    ]

    def served(from_s: float, tell: Tell | None) -> tuple[Floats, Floats]:
        """The levels that the models were given on black and on white; NaN where withheld."""
        engine, levels = Engine([], follows_gaze=False), {}
        engine.push(Block.missing(np.zeros(1)))
        for t in np.arange(from_s // STEP_S * STEP_S, white.end_s, STEP_S):
            if t <= begin_s < t + STEP_S:
                engine.push(Luminance(t, None))
                engine.push(ResetReference(t))
            in_force = [cd_m2 for since_s, cd_m2 in lights if since_s <= t + STEP_S / 2]
            if tell and in_force:
                engine.push(tell(t, in_force[-1]))
            engine.push(samples[slice(*samples.t.searchsorted((t, t + STEP_S)))])
            engine.advance(t + STEP_S)
            newest = engine.pupil_levels.between(t, t + STEP_S)
            levels[t] = newest[-1] if len(newest) else np.nan
        times_s, values = np.array(list(levels)), np.array(list(levels.values()))
        return values[(times_s >= begin_s) & (times_s < black.end_s)], values[
            times_s >= white.start_s
        ]

    raw_black, raw_white = served(begin_s, None)
    without, after = served(begin_s, tell), served(0.0, tell)
    in_both = ~np.isnan(raw_white + without[1] + after[1])
    response = raw_white[in_both].mean() - np.nanmean(raw_black)

    def remains(on_black: Floats, on_white: Floats) -> Remains:
        left = on_white[in_both].mean() - np.nanmean(on_black)
        return Remains(abs(left / response), np.isnan(on_white[~np.isnan(raw_white)]).mean())

    return remains(*without), remains(*after)


def print_light(folder: Path) -> None:
    print("| Light | Remains without | With | Difference | Withheld without | With |")
    for name, tell in TELLERS.items():
        people = np.array([first_change(path, tell) for path in sorted(folder.glob("*.parquet"))])
        (without, after), withheld = people.T
        columns = (without, after, after - without, *withheld)
        print("|", " | ".join([name, *(mean_of(each, ".0%") for each in columns)]), "|")
    print(len(people), "people")


def main(corpora: Path) -> None:
    print_effort(corpora / "arithmetic")
    print_light(corpora / "screen-steps")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    main(parser.parse_args().corpora)
