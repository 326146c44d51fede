"""What the engine takes besides samples. Each `t` is on the same clock as the samples."""

from dataclasses import dataclass

from gazestate_drivers.geometry import Screen
from gazestate_drivers.samples import Block

NOTE_PREFIX = "gazestate: "  # of the markers that the daemon itself records

MIN_CALM_S = 20.0  # of valid pupil to fix a reference to: as much as an adaptive one takes
Rectangle = tuple[float, float, float, float]  # left, top, width, height, in shares of the screen


@dataclass(frozen=True, slots=True)
class Marker:
    """An event of the application or the experiment. It never changes a state."""

    t: float
    text: str


@dataclass(frozen=True, slots=True)
class Silence:
    """No sample earlier than `t` is still to come."""

    t: float


@dataclass(frozen=True, slots=True)
class Luminance:
    """The screen's mean luminance from `t` on, as an application or a file reports it.

    None withdraws what was reported or guessed. The next report is then a first one, which says
    nothing of the light before it.
    """

    t: float
    cd_m2: float | None
    guessed: bool = False  # from a page's colour, say; a measured screen then counts instead


@dataclass(frozen=True, slots=True)
class ScreenReading:
    """A screen's measured mean luminance from `t` on; None if it can no longer be read.

    Unless the user `named` it as the person's screen, it counts only once the pupil follows it.
    Screens are numbered from 1, and 0 is that of another computer.
    """

    t: float
    cd_m2: float | None
    screen: int
    named: bool


@dataclass(frozen=True, slots=True)
class ResetReference:
    """Learn the person's reference afresh."""

    t: float


@dataclass(frozen=True, slots=True)
class FixReference:
    """Take the `calm_s` seconds before `t` as the reference, and stop adapting it.

    It does nothing unless they hold `needed_s` of valid pupil.
    """

    t: float
    calm_s: float
    needed_s: float = MIN_CALM_S
    rests_s: tuple[tuple[float, float], ...] = ()  # only these parts, in seconds from `t`


@dataclass(frozen=True, slots=True)
class Rested:
    """The person is as calm as in these rests, and the load between them was only a test.

    If the light is lost track of soon, the pupil is taken to go on as it was in them.
    """

    t: float
    rests_s: tuple[tuple[float, float], ...]  # in seconds from `t`


@dataclass(frozen=True, slots=True)
class KnownReference:
    """The reference from here on, as an earlier pass through the same recording found it."""

    t: float
    level: float  # log diameter


@dataclass(frozen=True, slots=True)
class ScreenGeometry:
    """The screen that gaze falls on from `t` on; None with glasses or a headset."""

    t: float
    screen: Screen | None
    scale_is_stated: bool = False  # the source fixes its gaze's unit, so staring is no fault


@dataclass(frozen=True, slots=True)
class Regions:
    """All the regions of one application from `t` on. With none, it withdraws them."""

    t: float
    rectangles: dict[str, Rectangle]
    owner: str = ""


@dataclass(frozen=True, slots=True)
class ModelSwap:
    """Serve `state` from this model file's bytes; None stops serving it."""

    t: float
    state: str
    archive: bytes | None


@dataclass(frozen=True, slots=True)
class NewPerson:
    """Forget the person, but keep counting time from `origin_t` and states from `seq`."""

    t: float
    origin_t: float
    seq: int


@dataclass(frozen=True, slots=True)
class Memory:
    """What the engine remembered of the person when a recording began, as JSON."""

    t: float
    content: str


Input = (
    Marker
    | Silence
    | Luminance
    | ScreenReading
    | ResetReference
    | FixReference
    | Rested
    | KnownReference
    | ScreenGeometry
    | Regions
    | ModelSwap
    | NewPerson
    | Memory
)
Item = Block | Input
