"""Numeric ratings, such as NASA-TLX, which must be cut into labels for a model to learn them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_models.sittings.trials import Trial

BINS = ("low", "high")
MAX_NUMBERED_LABELS = 5  # up to here, numbers may name levels, as 0, 1 and 2 do in n-back


def binned(trials: Sequence[Trial], edges: Sequence[float]) -> list[Trial]:
    """`low` below the first edge and `high` from the last on. Other trials keep their labels."""
    return [replace(trial, label=_bin(_rating(trial), edges) or trial.label) for trial in trials]


def refuse_ratings(trials: Sequence[Trial], name: str) -> None:
    """Each value of a scale would become a label of its own, with too few windows to learn."""
    ratings = [rating for rating in map(_rating, trials) if math.isfinite(rating)]
    if len(values := sorted(set(ratings))) > MAX_NUMBERED_LABELS:
        lower, middle, upper = np.quantile(ratings, (1 / 3, 1 / 2, 2 / 3), method="higher").clip(
            values[1]
        )
        raise GazestateError(
            f"`{name}` holds ratings: {len(values)} numbers from {values[0]:g} to {values[-1]:g}. "
            f"A model needs a few labels, so bin them: --bins {middle:g} makes `low` of what is "
            f"below and `high` of the rest, and --bins {lower:g},{upper:g} leaves out the middle."
        )


def _bin(rating: float, edges: Sequence[float]) -> str | None:
    if rating < edges[0]:
        return BINS[0]
    return BINS[1] if rating >= edges[-1] else None


def _rating(trial: Trial) -> float:
    try:
        return float(trial.label)
    except ValueError:
        return math.nan
