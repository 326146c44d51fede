"""What the engine emits: plain JSON-ready dictionaries that never hold NaN.

The API's schemas are made from these declarations.
"""

from collections.abc import Mapping
from typing import Annotated, Literal, NotRequired

from pydantic import Field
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


class StateMessage(TypedDict):
    type: Literal["state"]
    seq: int
    t: Annotated[float, Field(description="Seconds since the first sample, at the window's end.")]
    unix: Annotated[float | None, Field(description="The same instant on the daemon's clock.")]
    states: dict[str, Estimate]
    quality: Quality
    light: LightKnown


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


Message = StateMessage | ChangeMessage | FeaturesMessage | MarkerMessage


def changes(
    before: Mapping[str, str | None], after: Mapping[str, str | None], t: float
) -> list[ChangeMessage]:
    """A message for each state whose label differs between the two."""
    return [
        {"type": "change", "state": state, "from": before.get(state), "to": label, "t": t}
        for state, label in after.items()
        if before.get(state) != label
    ]
