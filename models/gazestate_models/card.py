"""A model's card: what it needs, how it is fed, and how well it did."""

from typing import Annotated, Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from gazestate_drivers.samples import PupilUnit
from gazestate_models.settings import MAX_WINDOW_S

FORMAT_VERSION: Final = 3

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


class Bands(_Part):
    """Cuts the score into the labels that are served. Users tune the settings that it names."""

    labels: list[str]  # by rising score
    edges: list[Literal["low_below", "high_above", "internal_above"]]
    ordinary: str  # served while the estimate is unclear or tracking is poor
    dwell: Literal["dwell_s", "effort_dwell_s"] = "dwell_s"

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if len(self.edges) != len(self.labels) - 1 or self.ordinary not in self.labels:
            raise ValueError("bands have an edge between each two labels, and one is ordinary")
        return self


LOAD_BANDS = Bands(
    labels=["low", "medium", "high"], edges=["low_below", "high_above"], ordinary="medium"
)
ATTENTION_BANDS = Bands(
    labels=["external", "internal"], edges=["internal_above"], ordinary="external"
)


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
    """Everything about a model but its graph. docs/models.md describes the file."""

    format_version: Literal[1, 2, 3] = FORMAT_VERSION
    name: str = Field(min_length=1)
    description: str = ""
    state: str = Field(min_length=1)
    labels: list[str] = Field(min_length=2)  # in the order of the graph's outputs
    scored: str = ""  # `score` is always this label's probability
    bands: Bands | None = None  # without them, the likeliest label is served
    window_s: Annotated[float, Field(gt=0, le=MAX_WINDOW_S)]
    features: list[Feature] = []
    images: Images | None = None
    needs: list[Signal]
    pupil_unit: PupilUnit | None = None  # set where features are in the tracker's unit
    training_data: list[TrainingData] = []
    results: list[Result] = []
    limits: list[str] = []
    method: dict[str, Any] = {}  # how it was trained: classifier, seed and so on

    @property
    def served_labels(self) -> list[str]:
        """The labels that the state can take."""
        return self.bands.labels if self.bands else self.labels

    @model_validator(mode="before")
    @classmethod
    def _with_usual_reading(cls, fields: Any) -> Any:
        """A card that does not say how to read it, as none of version 1 does, is given that."""
        labels = fields.get("labels") if isinstance(fields, dict) else None
        if not labels or not isinstance(labels, list | tuple):
            return fields
        for bands in (LOAD_BANDS, ATTENTION_BANDS):
            if list(labels) in (ends := [bands.labels[0], bands.labels[-1]], ends[::-1]):
                return {"scored": ends[1], "bands": bands} | fields
        return {"scored": "high" if len(labels) > 2 and "high" in labels else labels[-1]} | fields

    @model_validator(mode="after")
    def _name_earlier_figures(self) -> Self:
        """Before version 3, a label that went missing or came back did not count as a change."""
        if self.format_version < 3:
            for index, result in enumerate(self.results):
                if result.metric == "changes a minute":
                    renamed = {"metric": "changes between labels a minute"}
                    self.results[index] = result.model_copy(update=renamed)
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.features) == bool(self.images):
            raise ValueError("a card names either features or images")
        if self.scored not in self.labels:
            raise ValueError("`scored` must be one of the labels")
        return self
