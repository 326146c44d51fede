"""The pupil's time series without light, as one account of the light would have it."""

import copy
import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gazestate_drivers.inputs import FixReference
from gazestate_drivers.samples import Floats
from gazestate_models.features.cleaning import middle
from gazestate_models.pupil import STEP_S
from gazestate_models.pupil.light import LightCourse, LightResponse
from gazestate_models.pupil.steps import JUMP_LEVELS, StepGuard
from gazestate_models.pupil.summary import Levels

WARM_UP_S = 20.0
# Of valid pupil. Twelve minutes tell load as well as a whole sitting does. What has lasted for half
# of them is the usual, be it a nearer head, a darker room or a long load.
MEMORY_LEVELS = int(12 * 60 / STEP_S)
GAP_S = 5.0
LEVEL_AGE_S = STEP_S / 2  # of the middle of the samples that a level is made from


@dataclass
class PupilSeries:
    """Levels with light and steps taken out, and their reference: the median of late, or fixed."""

    light: LightCourse = field(default_factory=LightCourse)
    response: LightResponse = field(default_factory=LightResponse)
    guard: StepGuard = field(default_factory=StepGuard)
    levels: Levels = field(default_factory=Levels)
    reference: float | None = None
    fixed: bool = False
    valid_s: float = 0.0  # of the pupil that the reference rests on
    began_t: float | None = None
    seen_t: float = -math.inf
    accepted_t: float = -math.inf
    withheld_t: float = -math.inf
    disturbed_t: float = -math.inf

    def start_afresh(self) -> None:
        """Forget the levels and the reference, but not how the pupil responds to light."""
        vars(self).update(vars(PupilSeries(self.light, self.response)))

    def in_other_light(self) -> Self:
        """A copy that goes on from here with reports of its own."""
        other = copy.deepcopy(self)
        other._restart_light(LightResponse())
        return other

    def lose_track_of_light(self) -> None:
        """The light may have changed by anything, and reports to come say nothing of the past."""
        self._restart_light(self.response.as_learnt())
        self.expect_step()

    def expect_step(self) -> None:
        if self.reference is None:
            self.start_afresh()
        elif len(self.levels.t):
            self.guard.expect_step()

    def observe(self, t: float, raw: float, keeps_all: bool = False) -> None:
        """Take in the level of the step that ends at `t`."""
        if t - self.seen_t > GAP_S:
            self.guard.note_gap()
        self.seen_t = t
        response = self.response
        if self.light.cd_m2 is not None:
            response.observe(self.light.parts_at(t - LEVEL_AGE_S), raw)
        level = None if response.doubtful else self._without_steps(t, raw - response.effect)
        if level is None:
            self.withheld_t = t
        else:
            self.accepted_t = t
            self.levels.add(t, level, keep=None if keeps_all else MEMORY_LEVELS)
            self._adapt_reference(t)
        if level is None or response.abrupt:
            self.disturbed_t = t

    def calm_levels(self, t: float, fix: FixReference) -> Floats:
        rests_s = fix.rests_s or [(-fix.calm_s, 0.0)]
        return np.concatenate([self.levels.between(t + start, t + end) for start, end in rests_s])

    def fix_reference(self, t: float, level: float, valid_s: float) -> None:
        self.reference, self.fixed, self.began_t, self.valid_s = level, True, t, valid_s

    def _without_steps(self, t: float, raw: float) -> float | None:
        """What the guard learns of a step also mends the levels that it has let through."""
        level = self.guard.correct(raw, self.reference)
        if level is None and self.withheld_t < self.accepted_t:
            self.levels.drop_after(t - (JUMP_LEVELS + 1) * STEP_S)  # a step shows once under way
        count, shift = self.guard.revision
        if count:
            self.levels.level[-count:] += shift
        return level

    def _adapt_reference(self, t: float) -> None:
        if self.fixed:
            return
        if self.began_t is None:
            self.began_t = t
        remembered = self.levels.level[-MEMORY_LEVELS:]
        self.valid_s = len(remembered) * STEP_S
        self.reference = middle(remembered) if self.valid_s >= WARM_UP_S else None

    def _restart_light(self, response: LightResponse) -> None:
        self.guard.offset += self.response.effect
        self.light, self.response = LightCourse(), response
