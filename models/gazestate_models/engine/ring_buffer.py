"""The newest samples, in no more memory than the tracker's rate needs."""

import math

import numpy as np

from gazestate_drivers.samples import Block, Floats, PupilUnit


class RingBuffer:
    """Holds a block and the `kept_s` before it, up to `max_samples`. Their times must rise."""

    def __init__(self, max_samples: int, kept_s: float = math.inf) -> None:
        self._max_samples, self._kept_s = max_samples, kept_s
        self.pupil_unit: PupilUnit = "mm"
        self._allocate(1)

    def __len__(self) -> int:
        return min(self._written, self._capacity)

    def clear(self) -> None:
        self._channels: dict[str, Floats] = {}  # each from when it first comes
        self._written = 0

    def append(self, block: Block) -> None:
        if len(block):
            self._make_room(block)
        self._write(block)

    def between(self, start_t: float, end_t: float) -> Block:
        """A copy of the samples with start_t <= t < end_t."""
        older, newer = self._rows(start_t, end_t)
        t, gaze_deg, pupil, *channels = (
            np.concatenate((column[older].T, column[newer].T), axis=-1).T
            for column in (self._t, self._gaze_deg, self._pupil, *self._channels.values())
        )
        named = dict(zip(self._channels, channels, strict=True))
        return Block(t, gaze_deg, pupil, self.pupil_unit, named)

    def _rows(self, start_t: float, end_t: float) -> list[slice]:
        head = self._written % self._capacity
        return [
            slice(*(first + self._t[first:last].searchsorted((start_t, end_t))))
            for first, last in ((head, len(self)), (0, head))
        ]

    def _make_room(self, block: Block) -> None:
        since_t = block.t.item(0) - self._kept_s
        needed = len(block) + sum(rows.stop - rows.start for rows in self._rows(since_t, math.inf))
        if self._capacity < min(needed, self._max_samples):
            held = self.between(since_t, math.inf)
            self._allocate(min(needed + needed // 2, self._max_samples))
            self._write(held)

    def _allocate(self, capacity: int) -> None:
        self._capacity = capacity
        self._t = np.empty(capacity)
        # Each channel lies in one piece, which makes the work on a window several times faster.
        self._gaze_deg = np.empty((capacity, 2, 2), order="F")
        self._pupil = np.empty((capacity, 2), order="F")
        self.clear()

    def _write(self, block: Block) -> None:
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
