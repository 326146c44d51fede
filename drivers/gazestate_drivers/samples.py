"""The one sample type that every device and file is turned into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
PupilUnit = Literal["mm", "px", "au"]

LEFT, RIGHT = 0, 1
EYES = ("left", "right")
EYELID = "eyelid"  # how far the eye is open, in any unit
CHANNELS = (EYELID,)  # the optional signals. Tables have them as left_NAME and right_NAME.
MAX_RATE_HZ = 2000
SLOWEST_STEP_S = 0.4  # below the step of 2000 Hz in milliseconds, so that a wrong unit shows


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive samples. Missing values are NaN; gaze and pupil are valid separately.

    A device that gives one gaze for both eyes has it copied to both, which tells later
    stages that there is no vergence.
    """

    t: Floats  # (n,) seconds on the source's clock
    gaze_deg: Floats  # (n, eye, axis); 0 at the centre, x right, y down
    pupil: Floats  # (n, eye) diameter
    pupil_unit: PupilUnit = "mm"
    channels: Mapping[str, Floats] = field(default_factory=dict)  # (n, eye), by names of CHANNELS

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice | Mask | NDArray[np.intp]) -> Self:
        channels = {name: values[rows] for name, values in self.channels.items()}
        return type(self)(
            self.t[rows], self.gaze_deg[rows], self.pupil[rows], self.pupil_unit, channels
        )

    def channel(self, name: str) -> Floats:
        """(n, eye) values of an optional signal, all NaN if these samples lack it."""
        if name in self.channels:
            return self.channels[name]
        return unseen(len(self), 2)

    @classmethod
    def missing(cls, t: Floats, pupil_unit: PupilUnit = "mm") -> Self:
        """Samples at these times with no eye seen, ready to be filled in."""
        return cls(t, unseen(len(t), 2, 2), unseen(len(t), 2), pupil_unit)

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        """One block from one or more that share a pupil unit."""
        names = dict.fromkeys(name for block in blocks for name in block.channels)
        return cls(
            np.concatenate([block.t for block in blocks]),
            np.concatenate([block.gaze_deg for block in blocks]),
            np.concatenate([block.pupil for block in blocks]),
            blocks[0].pupil_unit,
            {name: np.concatenate([block.channel(name) for block in blocks]) for name in names},
        )


def unseen(*shape: int) -> Floats:
    """All NaN. Each signal lies in one piece, along which NumPy is several times as fast."""
    return np.full(shape, np.nan, order="F")
