"""An evaluation's results, as `evaluate --json` stores them."""

import math
from typing import Final, Literal, Self

from pydantic import BaseModel

from gazestate_drivers.samples import Floats
from gazestate_models.settings import Settings
from gazestate_models.sittings.people import Attribution
from gazestate_models.sittings.trials import Omission
from gazestate_models.training.evaluation.metrics import Bootstrap

# Version 1 lacks the fields that have a default. Up to version 2, `changes_per_minute` counts only
# the changes between two labels, so it must not be compared with a later version's.
FORMAT_VERSION: Final = 3
NO_ANSWER = "no answer"


class Figure(BaseModel):
    value: float | None
    interval: tuple[float, float] | None  # 95%

    @classmethod
    def of(cls, value: float | None, interval: tuple[float, float] | None = None) -> Self:
        known = value is not None and not math.isnan(value)
        return cls(value=value if known else None, interval=interval if known else None)

    @classmethod
    def drawn(cls, figures: Floats) -> Self:
        """From what a `Bootstrap` gives."""
        return cls.of(figures[0], Bootstrap.interval(figures))

    def __str__(self) -> str:
        if self.value is None:
            return "-"
        spread = " ({:.2f} to {:.2f})".format(*self.interval) if self.interval else ""
        return f"{self.value:.2f}{spread}"


class Served(BaseModel):
    """The label as applications get it. The raised label is the last one, such as `high`."""

    seconds: int  # that count: labelled, and past both the warm-up and the lag
    auc: Figure  # in which an abstention scores as a guess
    lead: Figure  # the raised label's share of the time when it is true, less that when it is not
    shares: dict[str, dict[str, float]]  # by true label, of each served one and of NO_ANSWER
    abstained: float
    delay_s: dict[str, float]  # by true label: the median from its start until it is served
    reached: dict[str, float]  # by true label: the share of its stretches in which it ever is
    false_alarms_per_minute: float | None  # spells of the raised label while another is true
    changes_per_minute: float | None  # to and from no label too, while the tracker sends


class MethodScore(BaseModel):
    """One method's figures. All but `served` are of the windows that it answered."""

    method: str
    note: str = ""
    ready: bool = False  # a model file, which is not refitted in each fold
    in_sample: bool = False  # and whose card names one of these studies
    answered: float  # the share of the tested windows
    abstentions: dict[str, int]
    balanced_accuracy: Figure
    auc: Figure
    calibration_error: Figure
    confusion: list[list[int]]  # true label by row, called label by column
    by_unit: dict[str, float | None]  # mean recall for each person, or trial
    served: Served | None = None
    left_out: dict[str, "MethodScore"] = {}  # each task, or each of several studies, by itself


class MethodComparison(BaseModel):
    """The methods' scores under one protocol."""

    protocol: str
    description: str
    optimistic: bool
    folds: int
    units: str  # what intervals and tests are over
    scores: list[MethodScore]
    wilcoxon_p: list[list[float | None]]  # that the row's method is better than the column's


class Evaluation(BaseModel):
    format_version: Literal[1, 2, 3] = FORMAT_VERSION
    state: str
    labels: list[str]
    studies: list[str]
    people: int
    recordings: list[Attribution] = []
    windows: dict[str, int]  # by label
    window_s: float
    settings: Settings | None = None  # these three are of the figures as served
    lag_s: float | None = None
    warm_up_s: float | None = None
    seed: int
    notes: list[str]
    omissions: list[Omission] = []
    unusable: dict[str, str] = {}  # why, by the method's name
    comparisons: list[MethodComparison]
