"""The newest samples, in memory that is allocated once."""

import numpy as np

from gazestate_drivers.samples import Block, Floats, PupilUnit


class RingBuffer:
    """Holds the last `capacity` samples. Their times must rise."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._t = np.empty(capacity)
        # Each channel lies in one piece, which makes the work on a window several times faster.
        self._gaze_deg = np.empty((capacity, 2, 2), order="F")
        self._pupil = np.empty((capacity, 2), order="F")
        self._channels: dict[str, Floats] = {}  # each from when it first comes
        self._written = 0
        self.pupil_unit: PupilUnit = "mm"

    def __len__(self) -> int:
        return min(self._written, self._capacity)

    def clear(self) -> None:
        self._channels = {}
        self._written = 0

    def append(self, block: Block) -> None:
        self.pupil_unit = block.pupil_unit
        for name in block.channels.keys() - self._channels.keys():
            self._channels[name] = np.empty((self._capacity, 2), order="F")
            self._channels[name][: len(self)] = np.nan
        while len(block):
            head = self._written % self._capacity
            count = min(len(block), self._capacity - head)
            self._t[head : head + count] = block.t[:count]
            self._gaze_deg[head : head + count] = block.gaze_deg[:count]
            self._pupil[head : head + count] = block.pupil[:count]
            for name, values in self._channels.items():
                values[head : head + count] = block.channel(name)[:count]
            self._written += count
            block = block[count:]

    def between(self, start_t: float, end_t: float) -> Block:
        """A copy of the samples with start_t <= t < end_t."""
        head = self._written % self._capacity
        older, newer = (
            slice(*(first + self._t[first:last].searchsorted((start_t, end_t))))
            for first, last in ((head, len(self)), (0, head))
        )
        t, gaze_deg, pupil, *channels = (
            np.concatenate((column[older].T, column[newer].T), axis=-1).T
            for column in (self._t, self._gaze_deg, self._pupil, *self._channels.values())
        )
        named = dict(zip(self._channels, channels, strict=True))
        return Block(t, gaze_deg, pupil, self.pupil_unit, named)
