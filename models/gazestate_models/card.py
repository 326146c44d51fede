"""A model's card: what it needs, how it is fed, and how well it did."""

from typing import Annotated, Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from gazestate_drivers.samples import PupilUnit
from gazestate_models.settings import MAX_WINDOW_S

FORMAT_VERSION: Final = 1

# `pupil` and `gaze` are met by either eye; `vergence` needs two gazes that are not copies.
Signal = Literal[
    "pupil", "gaze", "left_pupil", "right_pupil", "left_gaze", "right_gaze", "vergence"
]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Feature(_Part):
    """One input column. The graph gets (value - centre) / scale, and 0 where it is undefined."""

    name: str  # SET.feature
    centre: float = 0.0
    scale: float = Field(1.0, gt=0)


class Images(_Part):
    """The input of a network, shaped (1, channels, size, size)."""

    kind: Literal["its", "heatmap"]
    size: int = Field(48, ge=2, le=512)
    rate_hz: float = Field(gt=0, le=2000)  # gaze is resampled to the rate of the training data


class TrainingData(_Part):
    name: str
    people: int
    credit: str = ""
    licence: str = ""


class Result(_Part):
    """One measured figure, with its 95% interval over people."""

    data: str
    protocol: str  # such as "unseen people"
    metric: str
    value: float
    interval: tuple[float, float] | None = None


class Card(_Part):
    format_version: Literal[1] = FORMAT_VERSION
    name: str = Field(min_length=1)
    description: str = ""
    state: str = Field(min_length=1)
    labels: list[str] = Field(min_length=2)  # with two, `score` is the second's probability
    window_s: Annotated[float, Field(gt=0, le=MAX_WINDOW_S)]
    features: list[Feature] = []
    images: Images | None = None
    needs: list[Signal]
    pupil_unit: PupilUnit | None = None  # set where features are in the tracker's unit
    training_data: list[TrainingData] = []
    results: list[Result] = []
    limits: list[str] = []
    method: dict[str, Any] = {}  # how it was trained: classifier, seed and so on

    @model_validator(mode="after")
    def _one_kind_of_input(self) -> Self:
        if bool(self.features) == bool(self.images):
            raise ValueError("a card names either features or images")
        return self
