"""Agreement of the event detector with a human coder: python -m tools.events LUND2013 [--tune]

Thresholds are chosen on the moving-dot and video recordings, and judged on the image recordings.
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl

from gazestate_drivers.samples import Block, Floats, Mask
from gazestate_models.features.detector import KINDS, TUNED, Events, Thresholds, find_events

# The detector does not tell pursuit from fixation, so tuning counts it as one.
TUNING_NAMES = {"pursuit": "fixation"}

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
        for kind in KINDS
    }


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
    print("image recordings:", kappas(load(options.folder, images=True), chosen))
