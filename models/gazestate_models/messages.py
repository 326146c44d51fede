"""What the engine emits: plain JSON-ready dictionaries that never hold NaN.

The API's schemas are made from these declarations.
"""

from collections.abc import Mapping
from typing import Annotated, Literal, NotRequired

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

Reason = Literal[
    "warming_up",
    "disconnected",
    "eyes_lost",
    "no_pupil",
    "no_gaze",
    "no_vergence",
    "other_pupil_unit",
    "light_change",
    "rate_too_low",
    "implausible_gaze",
    "noisy_gaze",
    "no_eyelids",
    "no_screen",
    "model_error",
]
LightKnown = Literal["measured", "reported", "unknown"]
Share = Annotated[float, Field(ge=0, le=1)]

MAX_REGIONS = 500  # of one owner
MAX_OWNERS = 16  # that have regions at one time
MAX_NAME_LENGTH = 200
RegionName = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Owner = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
MAX_SHARE = 10  # a region may reach beyond the screen, but pixels must not pass for shares


def _in_shares(rectangle: tuple[float, ...]) -> tuple[float, ...]:
    if max(map(abs, rectangle)) > MAX_SHARE:
        raise ValueError("give left, top, width and height as shares of the screen, not as pixels")
    return rectangle


_Edge = Annotated[float, Field(allow_inf_nan=False)]
_Length = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Rectangle = Annotated[tuple[_Edge, _Edge, _Length, _Length], AfterValidator(_in_shares)]
Rectangles = Annotated[
    dict[RegionName, _Rectangle],
    Field(
        max_length=MAX_REGIONS,
        description="Left, top, width and height, in shares of the screen from its top left.",
    ),
]


class Cause(TypedDict):
    feature: str
    text: Annotated[str, Field(description="In words that an application can show.")]
    effect: Annotated[float, Field(description="How much this feature moved the score.")]


class Estimate(TypedDict):
    """A value, or the reason why there is none."""

    label: str | None
    score: Share | None
    since: Annotated[float | None, Field(description="The `t` at which this label began.")]
    reason: Reason | None
    probabilities: dict[str, Share] | None
    because: list[Cause]
    forced: NotRequired[Annotated[bool, Field(description="Only while /v1/force sets the label.")]]


class Quality(TypedDict):
    valid: Share
    rate_hz: float


class GazePlace(TypedDict):
    """The present fixation, in shares of the screen from its top left; beside it, not 0 to 1."""

    x: float
    y: float
    region: Annotated[str | None, Field(description="The smallest of those being looked at.")]
    region_by_owner: Annotated[
        dict[str, str], Field(description="Each application's own region that is being looked at.")
    ]


class StateMessage(TypedDict):
    type: Literal["state"]
    seq: int
    t: Annotated[float, Field(description="Seconds since the first sample, at the window's end.")]
    unix: Annotated[float | None, Field(description="The same instant on the daemon's clock.")]
    states: dict[str, Estimate]
    quality: Quality
    light: LightKnown
    gaze: GazePlace | None
    gaze_reason: Annotated[Reason | None, Field(description="Why `gaze` is null.")]


# Sent after the state in which a label changed; None stands for an abstention.
ChangeMessage = TypedDict(
    "ChangeMessage",
    {
        "type": Literal["change"],
        "state": str,
        "from": str | None,
        "to": str | None,
        "t": float,
        "forced": NotRequired[
            Annotated[bool, Field(description="Only if either label was forced.")]
        ],
    },
)


class FeaturesMessage(TypedDict):
    type: Literal["features"]
    t: float
    features: Annotated[dict[str, float | None], Field(description="By SET.feature.")]


class MarkerMessage(TypedDict):
    type: Literal["marker"]
    t: float
    text: str


class FixationMessage(TypedDict):
    type: Literal["fixation"]
    event: Literal["start", "end"]
    t: Annotated[float, Field(description="When this became known.")]
    start_t: float
    duration_s: Annotated[float | None, Field(description="Null at the start.")]
    x: Annotated[float | None, Field(description="As in `gaze`; null without a screen.")]
    y: float | None
    x_deg: float
    y_deg: float


class BlinkMessage(TypedDict):
    type: Literal["blink"]
    t: Annotated[float, Field(description="When this became known, just after the blink.")]
    start_t: float
    duration_s: float


class RegionMessage(TypedDict):
    type: Literal["region"]
    event: Literal["enter", "leave"]
    t: Annotated[float, Field(description="When this became known.")]
    region: str
    owner: str
    start_t: Annotated[float, Field(description="When the visit began.")]
    duration_s: Annotated[float | None, Field(description="Of the visit; null on entering.")]


class RegionStatistics(TypedDict):
    """A visit that is still going on counts as far as it has come."""

    dwell_s: float
    visits: int
    first_look_t: Annotated[float | None, Field(description="When the first visit began.")]
    last_look_t: Annotated[float | None, Field(description="When it was last looked at.")]
    scores: Annotated[
        dict[str, Share | None],
        Field(description="Each state's mean score; null while every look was too short for one."),
    ]
    shown: Annotated[bool, Field(description="False once it has been withdrawn.")]


class ReferenceStatus(TypedDict):
    kind: Literal["none", "adaptive", "fixed"]
    age_s: float | None
    valid_s: float  # seconds of valid pupil that it rests on
    warm_up_s: float  # seconds of valid pupil still needed before there is one
    pupil: float | None  # the diameter expected of this person in the present light
    pupil_unit: str | None
    luminance_cd_m2: float | None
    screen: int | None  # the measured screen that the luminance is taken from
    light_gain: float  # this person's light response, as a multiple of the population's
    light_changes: int


GazeMessage = FixationMessage | BlinkMessage | RegionMessage
Message = StateMessage | ChangeMessage | FeaturesMessage | MarkerMessage | GazeMessage


def no_estimate(reason: Reason) -> Estimate:
    """An abstention."""
    return {
        "label": None,
        "score": None,
        "since": None,
        "reason": reason,
        "probabilities": None,
        "because": [],
    }


def changes(
    before: Mapping[str, str | None], after: Mapping[str, str | None], t: float
) -> list[ChangeMessage]:
    """A message for each state whose label differs between the two."""
    return [
        {"type": "change", "state": state, "from": before.get(state), "to": label, "t": t}
        for state, label in after.items()
        if before.get(state) != label
    ]
