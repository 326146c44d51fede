"""Gathers blocks into batches of samples whose times rise, counted from the first."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gazestate_drivers.samples import Block

MAX_CLOCK_S = 1e11
MAX_WAITING_BLOCKS = 4096
BATCH_SAMPLES, BATCH_S = 16384, 120.0  # enough to make NumPy's overhead small


class Intake:
    def __init__(self) -> None:
        self.origin_t: float | None = None
        self.now_t: float | None = None  # the latest time that the source has told
        self.dropped = 0
        self.waiting: list[Block] = []
        self._waiting_samples = 0

    @property
    def full(self) -> bool:
        return len(self.waiting) >= MAX_WAITING_BLOCKS or self._waiting_samples >= BATCH_SAMPLES

    def fits(self, block: Block) -> bool:
        """Whether it can join those that wait."""
        return not self.waiting or block.pupil_unit == self.waiting[0].pupil_unit

    def add(self, block: Block) -> None:
        self.waiting.append(block)
        self._waiting_samples += len(block)

    def note_time(self, t: float) -> None:
        self.now_t = t if self.now_t is None else max(t, self.now_t)

    def batches(self, last_sample_s: float, now_s: float) -> Iterator[Block]:
        """Those of the waiting samples that move time forward. The others count as dropped."""
        if not self.waiting:
            return
        offered = Block.join(self.waiting)
        self.waiting, self._waiting_samples = [], 0
        block = self._admit(offered, last_sample_s, now_s)
        self.dropped += len(offered) - len(block)
        while len(block):
            count = min(int(block.t.searchsorted(block.t[0] + BATCH_S)), BATCH_SAMPLES)
            if count == len(block):
                yield block
                return
            yield block[:count]
            block = block[count:]

    def _admit(self, block: Block, last_sample_s: float, now_s: float) -> Block:
        if not (possible := np.abs(block.t) < MAX_CLOCK_S).all():
            block = block[possible]
        if not len(block):
            return block
        if self.origin_t is None:
            self.origin_t = float(block.t[0])
        self.note_time(float(block.t.max()))
        t = block.t - self.origin_t
        # A sample may fall on the present instant, but not on another sample.
        earliest_s = max(last_sample_s, math.nextafter(now_s, -math.inf))
        onward = t > np.maximum.accumulate(np.concatenate(([earliest_s], t[:-1])))
        block = replace(block, t=t)
        return block if onward.all() else block[onward]
