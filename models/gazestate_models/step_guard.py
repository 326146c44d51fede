"""Takes steps that are too large for load out of the pupil level.

Unreported light causes them, and so does a tracker that refits its eye model. Levels are log
diameters, one for each step of the grid in which the pupil was seen.
"""

from collections import deque
from statistics import fmean, median

MAX_STEP = 0.21  # hard tasks come near this; a change of theme gives 0.3 to 0.5
MAX_DEVIATION = 0.3  # from the reference, however slowly it came about

USUAL_LEVELS, RAMP_LEVELS = 40, 6  # the level to compare with ends before a step could begin
MIN_LEVELS = 16
SETTLE_LEVELS, SETTLED_LEVELS = 20, 10
REFINE_LEVELS = 80
CARRIED_LEVELS = 20
CARRIED_SHARE = 0.7  # of the deviation before a step: the rest is expected to be passing unrest
RETURN_TOLERANCE = 0.08


class StepGuard:
    """Withholds levels while a step settles, then shifts them to join on where they left off."""

    def __init__(self) -> None:
        self.offset = 0.0
        self.steps = 0
        self._recent: deque[float] = deque(maxlen=USUAL_LEVELS + RAMP_LEVELS)
        self._withheld: list[float] = []
        self._forced = False
        self._earlier_offset: float | None = None
        self._carried = 0.0
        self._since_step: list[float] = []

    @property
    def settling(self) -> bool:
        return self._forced or len(self._withheld) > 1

    def expect_step(self) -> None:
        """The levels to come are on another scale, however near they may lie."""
        self._forced = bool(self._recent)
        self._withheld = []

    def correct(self, raw: float, reference: float | None, suspect: bool) -> float | None:
        """The level without the steps so far; None while it may be in one."""
        level = raw - self.offset
        if self._forced or (suspect and self._recent) or self._is_astray(level, reference):
            self._withheld.append(raw)
            if len(self._withheld) < SETTLE_LEVELS:
                return None
            self._take_step(reference)
        elif 0 < len(self._since_step) < REFINE_LEVELS:
            self._since_step.append(raw)
            self.offset = fmean(self._since_step) - self._carried
        self._withheld = []
        self._recent.append(raw - self.offset)
        return self._recent[-1]

    def _is_astray(self, level: float, reference: float | None) -> bool:
        if len(self._recent) < MIN_LEVELS:
            return False
        change = abs(level - median(list(self._recent)[:-RAMP_LEVELS]))
        deviation = 0.0 if reference is None else abs(level - reference)
        strictness = 0.7 if self.settling else 1.0  # a step is over only once it is well back
        return change > strictness * MAX_STEP or deviation > strictness * MAX_DEVIATION

    def _take_step(self, reference: float | None) -> None:
        before = median(list(self._recent)[-CARRIED_LEVELS:])
        if reference is not None:
            before = reference + min(max(CARRIED_SHARE * (before - reference), -0.06), 0.06)
        settled = self._withheld[-SETTLED_LEVELS:]
        offset = median(settled) - before
        earlier = self._earlier_offset
        self._earlier_offset = self.offset
        # Going back to the last light restores its offset, so that errors do not add up.
        if not self._forced and earlier is not None and abs(offset - earlier) < RETURN_TOLERANCE:
            self.offset, self._since_step = earlier, []
        else:
            self.offset, self._since_step, self._carried = offset, settled, before
        self._recent.extend([before] * USUAL_LEVELS)
        self._forced = False
        self.steps += 1
