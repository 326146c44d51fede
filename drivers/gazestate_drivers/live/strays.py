"""Rising times for samples that may come at any pace, so that no other clock can judge them."""

import math
from copy import copy
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gazestate_drivers.column_map.changes import Timed
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.live.clock import JUMP_S
from gazestate_drivers.samples import Block

LONGEST_GLITCH = 10  # samples in a row whose time may be stray, as in a file


class Strays:
    """Holds samples back after a leap forward, until the next ones tell a gap from stray times.

    The first sample is held too, since nothing before it vouches for its time.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self._last_t = -math.inf  # of the samples passed on
        self._held: tuple[Block, ...] = ()  # a leap lies before each
        self._inputs: list[Timed] = []  # that wait with them

    @property
    def sound_from_t(self) -> float:
        """A sample a little later than this would pass at once."""
        return math.inf if self._held or self._last_t == -math.inf else self._last_t

    def after(self, block: Block, inputs: list[Timed]) -> tuple["Strays", list[Block], list[Timed]]:
        """Itself after these samples, and what can go on. Raises if the clock is set back."""
        if not len(block):
            return self, [], []
        new, passed = copy(self), []
        new._inputs = [*self._inputs, *inputs]
        leaps = np.flatnonzero(np.abs(block.t[1:] - block.t[:-1]) > JUMP_S) + 1
        for start, end in pairwise([0, *leaps, len(block)]):
            passed += new._take(block[start:end])
        return new, passed, new._due_inputs()

    def _take(self, run: Block) -> list[Block]:
        """`run` has no leap in it."""
        if (back_s := self._last_t - run.t.min()) > JUMP_S:
            raise GazestateError(
                f"Time went back by {back_s:g} s. "
                "Keep to one clock, or make a new InProcess for a new recording."
            )
        first_t = float(run.t[0])
        carries_on = first_t <= self._last_t + JUMP_S
        held = []
        for old in self._held:
            if carries_on or old.t[-1] > first_t + JUMP_S:
                self._drop(old, first_t)
            else:
                held.append(old)
        if held and first_t <= held[-1].t[-1] + JUMP_S and run.pupil_unit == held[-1].pupil_unit:
            run = Block.join([held.pop(), run])
        run = self._rising(run, held[-1].t[-1] if held else self._last_t)
        blocks = [*held, run] if len(run) else held
        longest_glitch = LONGEST_GLITCH if self._last_t > -math.inf else 1
        is_trusted = carries_on or len(run) > longest_glitch or len(held) > LONGEST_GLITCH
        self._held = () if is_trusted else tuple(blocks)
        if not (is_trusted and blocks):
            return []
        self._last_t = float(blocks[-1].t[-1])
        return blocks

    def _rising(self, run: Block, last_t: float) -> Block:
        is_new = run.t > np.maximum.accumulate(np.concatenate(([last_t], run.t[:-1])))
        self.dropped += len(run) - int(is_new.sum())
        return run[is_new]

    def _drop(self, strays: Block, next_t: float) -> None:
        """Their inputs go with the next sample."""
        self.dropped += len(strays)
        self._inputs = [
            replace(each, t=next_t) if strays.t[0] <= each.t <= strays.t[-1] else each
            for each in self._inputs
        ]

    def _due_inputs(self) -> list[Timed]:
        due = [each for each in self._inputs if each.t <= self._last_t]
        self._inputs = [each for each in self._inputs if each.t > self._last_t]
        return due
