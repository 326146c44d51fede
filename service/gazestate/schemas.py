"""The daemon's own messages and the request bodies, which OpenAPI is generated from."""

import json
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    field_validator,
    model_validator,
)

from gazestate.outputs.signal_messages import ImagesMessage, SamplesMessage
from gazestate_drivers.column_map.roles import ROLES
from gazestate_drivers.push import MAX_MARKER_CHARS
from gazestate_drivers.source import SourceStatus
from gazestate_models import messages
from gazestate_models.check.result import CheckResult
from gazestate_models.messages import (
    Owner,
    Quality,
    Reason,
    Rectangles,
    ReferenceStatus,
    RegionStatistics,
    Share,
)
from gazestate_models.model_file import Model
from gazestate_models.settings import Settings

MAX_SESSION_VALUES = 32
# A session's values become columns beside these.
TAKEN_COLUMNS = (*ROLES, "participant", "participant_id", "subject", "subject_id", "person")


def _not_blank(text: str) -> str:
    if text.isspace():
        raise ValueError("it holds only white space")
    return text


def _free_column(name: str) -> str:
    if name.lower() in TAKEN_COLUMNS:
        raise ValueError("the table format has a column of this name; choose another")
    return name


Name = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_not_blank)]
Id = Annotated[str, Field(min_length=1, max_length=64)]
ColumnName = Annotated[str, Field(pattern=r"^\w{1,64}$"), AfterValidator(_free_column)]


class Schema(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, json_schema_serialization_defaults_required=True
    )


class ServedModel(Schema):
    name: str
    sha256: str
    labels: list[str] = Field(description="Those that have a probability.")
    scored: str = Field(description="The label whose probability is the score.")
    served_labels: list[str]
    edges: list[float] = Field(description="The scores between the served labels, if in bands.")
    dwell_s: float
    window_s: float

    @classmethod
    def of(cls, model: Model, settings: Settings) -> Self:
        card, bands = model.card, model.card.bands
        return cls(
            **card.model_dump(include={"name", "labels", "scored", "window_s"}),
            sha256=model.sha256,
            served_labels=card.served_labels,
            edges=[getattr(settings, name) for name in bands.edges] if bands else [],
            dwell_s=getattr(settings, bands.dwell) if bands else settings.dwell_s,
        )


class ServedState(Schema):
    labels: list[str] = Field(description="Those that it serves, and can be forced to.")


class RecordedFile(Schema):
    active: bool
    path: str | None
    samples: int
    error: str | None


class Recording(RecordedFile):
    """The file that is being written, or else the last one."""

    previous: RecordedFile | None = Field(description="The last that a newer one has closed.")


class Screens(Schema):
    screens: list[int] = Field(description="Those being read, from 1. 0 is another computer's.")
    why_not: str | None = Field(description="Why none of this computer's is.")


class Session(Schema):
    number: int = Field(description="Rises with each new participant.")
    name: str | None
    values: dict[str, str]


class Latency(Schema):
    """From reading the sample that closes a window to the state's last write to a socket."""

    p50: float
    p99: float

    @classmethod
    def of(cls, latencies_s: Iterable[float]) -> Self | None:
        if not (rising_s := sorted(latencies_s)):
            return None
        p50, p99 = (round(1000 * rising_s[len(rising_s) * p // 100], 2) for p in (50, 99))
        return cls(p50=p50, p99=p99)


class Counts(Schema):
    """Totals since the launch."""

    states: int = Field(description="State messages computed.")
    skipped_windows: int = Field(description="States left out because computing fell behind.")
    model_errors: int = Field(description="Failures of a model.")
    internal_errors: int = Field(description="Unexpected errors; the log has each kind.")
    connections: int = Field(description="Subscribers accepted.")
    dropped_messages: int = Field(description="Lost by slow subscribers, or features left out.")
    refused_requests: int = Field(description="Requests refused by an access rule or a limit.")
    refused_messages: int = Field(description="Invalid messages from subscribers.")
    throttled_messages: int = Field(description="Messages read late because of a flood.")


class Status(Schema):
    type: Literal["status"]
    version: str
    uptime_s: float
    clients: int
    hop_s: float
    behind: bool = Field(description="Whether windows were skipped in the last five seconds.")
    profile: str | None
    session: Session
    forced: dict[str, str]
    source: SourceStatus
    quality: Quality
    states: dict[str, ServedState]
    reasons: dict[str, Reason | None] = Field(description="Each state's own, even while forced.")
    models: dict[str, ServedModel] = Field(description="Of the states that are not rules.")
    reference: ReferenceStatus
    light: Screens
    wayland: bool = Field(description="On this desktop, a window cannot know where it lies.")
    check: CheckResult | None = Field(description="What this person's check found.")
    recording: Recording
    latency_ms: Latency | None
    counts: Counts


class Dropped(Schema):
    """The subscriber was slow, and lost this many messages."""

    type: Literal["dropped"]
    count: int


class Problem(Schema):
    detail: str


class Error(Problem):
    """A message from the subscriber was refused."""

    type: Literal["error"]
    refused: str | None = Field(description="The message's type, if it had a known one.")
    samples: int = Field(description="How many were lost with it.")


class Time(Schema):
    unix: float


class Clock(Time):
    """The answer to a `clock` message."""

    type: Literal["clock"]
    client: float


class Light(Schema):
    luminance_cd_m2: float | None


class Region(RegionStatistics):
    rectangle: Annotated[list[float] | None, Field(description="Null once it has been withdrawn.")]


class Looks(Schema):
    """How each region was looked at in this session."""

    regions: dict[str, Region]


class Taken(Schema):
    samples: int


class Request(Schema):
    """The base of what clients send."""


def _example(**body: Any) -> ConfigDict:
    """What /docs fills in, which must be accepted as it stands."""
    return ConfigDict(json_schema_extra={"examples": [body]})


class MarkerRequest(Request):
    model_config = _example(text="trial 1")

    type: Literal["marker"] = "marker"
    text: Annotated[
        str, Field(min_length=1, max_length=MAX_MARKER_CHARS), AfterValidator(_not_blank)
    ]
    timestamp: float | None = Field(None, description="Seconds on the client's clock.")
    offset: float = Field(0.0, description="The daemon's clock less the client's.")
    id: Id | None = Field(None, description="A marker that repeats one is not placed again.")

    @property
    def unix(self) -> float | None:
        return None if self.timestamp is None else self.timestamp + self.offset


class ContextRequest(Request):
    """The screen's mean luminance, in one of two ways. Null withdraws it."""

    model_config = _example(luminance=0.5)

    type: Literal["context"] = "context"
    luminance: Share | None = Field(None, description="Linear: 0 is black and 1 is white.")
    luminance_cd_m2: float | None = Field(None, ge=0, le=100_000)
    measured: bool = Field(False, description="Read off the screen. It lapses unless repeated.")
    guessed: bool = Field(False, description="Only a guess, which any measurement overrules.")

    @model_validator(mode="after")
    def _one_of_the_two(self) -> Self:
        is_given = self.model_fields_set & {"luminance", "luminance_cd_m2"}
        if not is_given or None not in (self.luminance, self.luminance_cd_m2):
            raise ValueError("give either luminance (0 to 1) or luminance_cd_m2")
        if self.measured and self.guessed:
            raise ValueError("a luminance is measured or guessed, not both")
        return self


class SamplesRequest(Request):
    """For `push:`. Beside these, an array for each column of the table format; null is missing."""

    model_config = _example(t=[0.0, 0.01], left_pupil_mm=[3.5, None]) | ConfigDict(extra="allow")

    type: Literal["samples"] = "samples"
    sender: Id | None = Field(None, description="Any text that is the same in all its batches.")

    @property
    def length(self) -> int:
        columns = (self.model_extra or {}).values()
        return max((len(each) if isinstance(each, list) else 1 for each in columns), default=0)


class RegionsRequest(Request):
    """All the regions of one application. With none, it withdraws them."""

    model_config = _example(regions={"hint": [0.7, 0.1, 0.25, 0.3]})

    type: Literal["regions"] = "regions"
    regions: Rectangles
    owner: Owner | None = Field(None, description="The application. Each stream is its own.")


class ClockRequest(Request):
    type: Literal["clock"]
    client: float


class ReferenceRequest(Request):
    model_config = _example(kind="adaptive")

    kind: Literal["adaptive", "fixed"] = "adaptive"
    calm_s: float = Field(60.0, ge=5, le=600, description="The stretch just past, if fixed.")

    @model_validator(mode="after")
    def _stretch_only_if_fixed(self) -> Self:
        if "calm_s" in self.model_fields_set and self.kind != "fixed":
            raise ValueError('calm_s needs "kind": "fixed"')
        return self


class RecordingRequest(Request):
    model_config = _example(name="P07")

    name: Name | None = None


class SessionRequest(RecordingRequest):
    model_config = _example(name="P07", values={"group": "adaptive"})

    profile: Name | None = None
    values: dict[ColumnName, Name] = Field(
        {}, max_length=MAX_SESSION_VALUES, description="Each becomes a column of the recording."
    )

    @field_validator("values", mode="before")
    @classmethod
    def _numbers_as_text(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {
            name: json.dumps(value) if isinstance(value, int | float) else value
            for name, value in values.items()
        }


class ForceRequest(Request):
    model_config = _example(state="workload", label="high", duration_s=30)

    state: Name
    label: Name
    duration_s: float | None = Field(None, gt=0, description="Until released, if not given.")


class SimulatedPerson(Request):
    model_config = _example(load=1)

    load: Share | None = None
    attention: Literal["external", "internal"] | None = None
    luminance_cd_m2: float | None = Field(None, ge=0, le=100_000)
    absent: bool | None = None
    off_screen: bool | None = None
    point: list[Share] | None = Field(None, min_length=2, max_length=2, description="To fixate.")
    region: str | None = Field(None, description='The one to look at; "" for anywhere.')
    drowsiness: Share | None = None


class Simulation(SimulatedPerson):
    model_config = _example(
        load=1, attention="external", luminance_cd_m2=100, absent=False, held=["load"]
    )

    held: list[str] = Field(description="Those that the scenario does not set at present.")


Incoming = MarkerRequest | ContextRequest | RegionsRequest | SamplesRequest | ClockRequest
INCOMING: TypeAdapter[Incoming] = TypeAdapter(Annotated[Incoming, Field(discriminator="type")])
SENT = (
    messages.StateMessage, messages.ChangeMessage, messages.FeaturesMessage, messages.MarkerMessage,
    messages.RegionMessage, messages.FixationMessage, messages.BlinkMessage,
    ImagesMessage, SamplesMessage, Status, Dropped, Error, Clock,
)  # fmt: skip


def json_schemas() -> dict[str, dict[str, Any]]:
    """A schema for each `type` that the daemon sends, and `incoming` for what it accepts."""
    schemas = {
        kind.__name__.removesuffix("Message").lower(): TypeAdapter(kind).json_schema(
            mode="serialization"
        )
        for kind in SENT
    }
    schemas["incoming"] = INCOMING.json_schema() | {"required": ["type"]}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {name: dialect | schema for name, schema in schemas.items()}
