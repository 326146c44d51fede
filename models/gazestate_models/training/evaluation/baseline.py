"""The rival that any pupil model must beat: the smoothed log pupil less its running median."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import EYES, Block, Floats
from gazestate_models.sittings.sitting import Sitting
from gazestate_models.training.data.corpus import Corpus

STEP_S = 0.5  # as the engine's
MIN_HISTORY_S = 20.0  # about the engine's warm-up
CLEAR_RISE = 0.02  # in log diameter; anything less either way is `medium`


@dataclass(frozen=True, slots=True)
class Baseline:
    """It learns nothing, and takes a wider pupil for the second of two labels."""

    smoothing_s: float = 10.0
    history_s: float = 7200.0  # counting only the time in which the pupil was seen
    name: str = "baseline"

    @classmethod
    def for_state(cls, state: str) -> Self:
        return cls(1.0, 120.0) if state == "effort" else cls()

    def check(self, corpus: Corpus) -> None:
        if len(corpus.labels) != 2 or "pupil" not in corpus.signals:
            raise GazestateError("It needs the pupil, and two labels.")

    def rises(self, sitting: Sitting) -> tuple[Floats, Floats]:
        """Times, and how far the log diameter is above the usual one at each."""
        pupils = np.concatenate(
            [each.pupil for each in sitting.recorded() if isinstance(each, Block)]
        )
        sizes = pl.DataFrame(np.log(np.where(pupils > 0, pupils, np.nan)), list(EYES), orient="row")
        level, rise = pl.col(EYES), pl.col("rise")
        steps = round(self.history_s / STEP_S)
        usual = level.rolling_median(steps, min_samples=round(MIN_HISTORY_S / STEP_S))
        t, rises = (
            sizes.fill_nan(None)
            .with_columns(t=(sitting.t // STEP_S + 1) * STEP_S)
            .group_by("t", maintain_order=True)
            .median()
            .filter(pl.any_horizontal(level.is_not_null()))
            .select("t", rise=pl.mean_horizontal(level - usual))
            .drop_nulls()
            .with_columns(rise.ewm_mean(alpha=-math.expm1(-STEP_S / self.smoothing_s)))
            .to_numpy()
            .T
        )
        return t, rises
