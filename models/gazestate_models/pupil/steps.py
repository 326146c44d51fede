"""Takes steps that load cannot make out of the pupil's levels.

Unknown light causes them, and so does a tracker that refits its eye model.
"""

from dataclasses import dataclass, field
from statistics import fmean, median, pstdev

MAX_LOAD_JUMP = 0.3  # within a few seconds; black against white gives 0.5 to 0.65
MAX_LOAD_CHANGE = 0.45  # however slowly or unseen it came
RESTLESS = 0.075  # a pupil that swings by more than this anyway gets more room, in proportion

JUMP_LEVELS = 6  # the time that a jump may take
SETTLE_LEVELS = 20  # and must then last, and come to rest
JOIN_LEVELS = 120  # the two sides of a step are matched over this long


@dataclass
class StepGuard:
    """Withholds levels while they may be a step, then shifts them to go on where they left off."""

    offset: float = 0.0
    steps: int = 0
    recent: list[float] = field(default_factory=list)
    withheld: list[float] = field(default_factory=list)
    unbroken: int = 0  # levels since the last gap
    swing: float = 0.0
    expected: bool = False  # the step to come, or the last one, has a known cause
    bridging: bool = False
    last_step: float = 0.0
    joined_at: float = 0.0
    since_step: list[float] = field(default_factory=list)
    revision: tuple[int, float] = (0, 0.0)  # so many levels before the last were off by so much

    def expect_step(self) -> None:
        """The levels to come may be on another scale, however near they lie."""
        self.expected = self.bridging = True
        self.withheld, self.since_step = [], []

    def go_on_from(self, levels: list[float]) -> None:
        """These stand for the recent past, to which the next step is joined."""
        self.recent = levels[-JOIN_LEVELS:]

    def note_gap(self) -> None:
        self.unbroken, self.withheld = 0, []

    def correct(self, raw: float, reference: float | None) -> float | None:
        """The level without the steps so far; None while it may be in one."""
        self.revision = (0, 0.0)
        self.withheld.append(raw)
        del self.withheld[:-SETTLE_LEVELS]
        latest = self.withheld[-SETTLE_LEVELS // 2 :]
        level = median(latest) - self.offset
        before = self._level_before_step(level, reference)
        undone = self._is_back(level, before, reference)
        if undone or before is not None:
            if len(self.withheld) < SETTLE_LEVELS or pstdev(latest) > MAX_LOAD_JUMP / 2:
                return None
            self._settle(None if undone else before)
        elif 0 < len(self.since_step) < JOIN_LEVELS:
            passed, earlier_offset = len(self.since_step) - SETTLE_LEVELS // 2 + 1, self.offset
            self.since_step.append(raw)
            self._join()
            self.revision = (passed, earlier_offset - self.offset)
        self.withheld = []
        self._accept(raw - self.offset)
        return raw - self.offset

    def _is_back(self, level: float, before: float | None, reference: float | None) -> bool:
        """The last step is gone: the light is as it was, or the step was none."""
        if reference is None or self.expected or abs(self.last_step) < MAX_LOAD_JUMP / 2:
            return False
        without = level + self.last_step
        if before is None:
            return 2 * abs(without - reference) < abs(level - reference)
        return abs(without - before) < abs(self.last_step) / 4  # else it is a third light

    def _level_before_step(self, level: float, reference: float | None) -> float | None:
        """Where the levels left off, if `level` is too far from there for load."""
        before = self.recent[:-JUMP_LEVELS]
        if self.bridging:
            return fmean(before or self.recent)
        if reference is None:  # its median will outvote what has been so far
            return None
        room = max(self.swing / RESTLESS, 1.0)
        limit = room * (MAX_LOAD_JUMP if self.unbroken >= SETTLE_LEVELS else MAX_LOAD_CHANGE)
        if before and abs(level - median(before[-SETTLE_LEVELS:])) > limit:
            return fmean(before, [n**2 for n in range(1, len(before) + 1)])  # newer weighs more
        # Far below the reference may be drowsiness, and the reference comes down by itself.
        return reference if level - reference > room * MAX_LOAD_CHANGE else None

    def _settle(self, joined_at: float | None) -> None:
        """Take the withheld levels as a step from `joined_at`, or with None, as the way back."""
        if joined_at is None:
            self.offset -= self.last_step
            self.last_step, self.since_step = 0.0, []
        else:
            self.last_step, self.joined_at = 0.0, joined_at
            self.since_step = self.withheld[SETTLE_LEVELS // 2 :]
            self._join()
        self.recent += [fmean(self.withheld[-JUMP_LEVELS:]) - self.offset] * SETTLE_LEVELS
        self.expected, self.bridging = self.bridging, False
        self.steps += 1

    def _join(self) -> None:
        offset = fmean(self.since_step) - self.joined_at
        self.last_step += offset - self.offset
        self.offset = offset

    def _accept(self, level: float) -> None:
        if len(self.recent) >= JUMP_LEVELS:
            self.swing += (abs(level - self.recent[-JUMP_LEVELS]) - self.swing) / JOIN_LEVELS
        self.recent.append(level)
        del self.recent[:-JOIN_LEVELS]
        self.unbroken += 1
