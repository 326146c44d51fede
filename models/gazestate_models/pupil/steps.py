"""Takes steps that load cannot make out of the pupil's levels.

Unknown light causes them, and so does a tracker that refits its eye model.
"""

from dataclasses import dataclass, field
from statistics import fmean, median, pstdev

MAX_LOAD_JUMP = 0.3  # within a few seconds; black against white gives 0.5 to 0.65
MAX_LOAD_CHANGE = 0.45  # however slowly or unseen it came
RESTLESS = 0.075  # a pupil that swings by more than this anyway gets more room, in proportion
MIN_STEP = 0.05  # a calm pupil differs by as much from one half minute to the next

JUMP_LEVELS = 6  # the time that a jump may take
SETTLE_LEVELS = 20  # and must then last, and come to rest
JOIN_LEVELS = 120  # the two sides of a step are matched over this long
EXPECTED_JOIN_LEVELS = 30  # shorter, as a task often begins soon after its application does


@dataclass
class StepGuard:
    """Withholds levels while they may be a step, then shifts them to go on where they left off."""

    offset: float = 0.0
    steps: int = 0
    recent: list[float] = field(default_factory=list)
    withheld: list[float] = field(default_factory=list)
    unbroken: int = 0  # levels since the last gap
    swing: float = 0.0
    expected: bool = False
    last_step: float = 0.0
    joined_at: float = 0.0
    since_step: list[float] = field(default_factory=list)
    to_join: int = 0  # so many more levels will tell the size of the last step

    def expect_step(self) -> None:
        """The levels to come may be on another scale, however near they lie."""
        self.expected, self.withheld, self.to_join = True, [], 0

    def note_gap(self) -> None:
        self.unbroken, self.withheld = 0, []

    def correct(self, raw: float, reference: float | None) -> float | None:
        """The level without the steps so far; None while it may be in one."""
        self.withheld.append(raw)
        del self.withheld[:-SETTLE_LEVELS]
        latest = self.withheld[-SETTLE_LEVELS // 2 :]
        level = median(latest) - self.offset
        before = self._level_before_step(level, reference)
        undone = self._is_back(level, before, reference)
        if undone or before is not None:
            if len(self.withheld) < SETTLE_LEVELS or pstdev(latest) > MAX_LOAD_JUMP / 2:
                return None
            self._settle(None if undone and not self.expected else before)
        elif self.to_join:
            self.to_join -= 1
            self.since_step.append(raw)
            self._join()
        self.withheld = []
        self._accept(raw - self.offset)
        return raw - self.offset

    def _is_back(self, level: float, before: float | None, reference: float | None) -> bool:
        """The last step is gone: the light is as it was, or the step was none."""
        if reference is None or abs(self.last_step) < MAX_LOAD_JUMP / 2:
            return False
        without = level + self.last_step
        if before is None:
            return 2 * abs(without - reference) < abs(level - reference)
        return abs(without - before) < abs(self.last_step) / 4  # else it is a third light

    def _level_before_step(self, level: float, reference: float | None) -> float | None:
        """Where the course left off, if `level` is too far from there for load."""
        before = self.recent[:-JUMP_LEVELS]
        if self.expected:
            return _lately(before or self.recent)
        if reference is None:  # its median will outvote what has been so far
            return None
        room = max(self.swing / RESTLESS, 1.0)
        limit = room * (MAX_LOAD_JUMP if self.unbroken >= SETTLE_LEVELS else MAX_LOAD_CHANGE)
        if before and abs(level - median(before[-SETTLE_LEVELS:])) > limit:
            return _lately(before)
        # Far below the reference may be drowsiness, and the reference comes down by itself.
        return reference if level - reference > room * MAX_LOAD_CHANGE else None

    def _settle(self, joined_at: float | None) -> None:
        """Take the withheld levels as a step from `joined_at`, or with None, as the way back."""
        if joined_at is None:
            self.offset -= self.last_step
            self.last_step, self.to_join = 0.0, 0
        else:
            self.last_step, self.joined_at = 0.0, joined_at
            self.since_step = self.withheld[SETTLE_LEVELS // 2 :]
            self.to_join = EXPECTED_JOIN_LEVELS if self.expected else JOIN_LEVELS
            self._join()
        self.recent += [fmean(self.withheld[-JUMP_LEVELS:]) - self.offset] * SETTLE_LEVELS
        self.expected = False
        self.steps += bool(self.last_step) or joined_at is None

    def _join(self) -> None:
        earlier_offset = self.offset - self.last_step
        step = fmean(self.since_step) - self.joined_at - earlier_offset
        self.last_step = step if abs(step) > MIN_STEP else 0.0
        self.offset = earlier_offset + self.last_step

    def _accept(self, level: float) -> None:
        if len(self.recent) >= JUMP_LEVELS:
            self.swing += (abs(level - self.recent[-JUMP_LEVELS]) - self.swing) / JOIN_LEVELS
        self.recent.append(level)
        del self.recent[:-JOIN_LEVELS]
        self.unbroken += 1


def _lately(levels: list[float]) -> float:
    """Their mean, in which newer ones weigh more."""
    return fmean(levels, [n**2 for n in range(1, len(levels) + 1)])
