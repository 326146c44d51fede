"""What the engine takes besides samples. Each `t` is on the same clock as the samples."""

from dataclasses import dataclass

from gazestate_drivers.samples import Block

NOTE_PREFIX = "gazestate: "  # of the markers that the daemon itself records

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
    """The screen's mean luminance from `t` on, as an application or a file reports it."""

    t: float
    cd_m2: float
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
    """Take the `calm_s` seconds before `t` as the reference, and stop adapting it."""

    t: float
    calm_s: float


@dataclass(frozen=True, slots=True)
class KnownReference:
    """The reference from here on, as an earlier pass through the same recording found it."""

    t: float
    level: float  # log diameter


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


Input = (
    Marker
    | Silence
    | Luminance
    | ScreenReading
    | ResetReference
    | FixReference
    | KnownReference
    | Regions
    | ModelSwap
    | NewPerson
)
Item = Block | Input
