"""What known light does to this person's pupil."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gazestate_drivers.samples import Floats
from gazestate_models.pupil import STEP_S
from gazestate_models.saved import SavedFloats

FIELD_DEG2 = 48 * 28  # a 24-inch screen at 65 cm
CD_M2_RANGE = (0.01, 1e9)
MAX_COMING = 100

# A response is a weighted sum of three parts that move towards the steady size at their own pace:
# a quick one, one that dilates slowly, and the adaptation that takes some of a step back.
LATENCY_S = 0.3
CONSTRICT_S = (0.25, 0.25, 4.0)
DILATE_S = (1.0, 4.0, 4.0)
USUAL_WEIGHTS = np.array([0.75, 0.65, -0.19])  # fitted by `python -m tools.light`
# People, screens and rooms differ more in the size of the response than in its shape.
WEIGHTS_COVARIANCE = 0.7**2 * np.outer(USUAL_WEIGHTS, USUAL_WEIGHTS) + 0.15**2 * np.eye(3)

CHANGE_S = 16.0  # only changes this quick teach the response, since load seldom times itself so
UNREST_STEPS = 8  # a swing of the pupil lasts this long, so levels are no independent evidence
UNREST_VARIANCE = UNREST_STEPS * 0.05**2
MAX_DOUBT = 0.05
ABRUPT_S, MAX_ABRUPT = 2.0, 0.1
MIN_GAIN = 0.4  # more than a task that changes the screen could explain by its load


def adapted_diameter_mm(cd_m2: float, field_deg2: float = FIELD_DEG2) -> float:
    """The population's steady pupil at age 28.6, two eyes (Watson and Yellott 2012)."""
    flux = float((cd_m2 * field_deg2 / 846) ** 0.41)
    return 7.75 - 5.75 * flux / (flux + 2)


@dataclass
class LightChange:
    t: float  # when the pupil begins to follow
    steady: float  # where it is heading


@dataclass
class LightCourse:
    """The parts of the response to the luminance so far, as log diameters since the first."""

    cd_m2: float | None = None
    first: float = 0.0
    coming: list[LightChange] = field(default_factory=list)
    target: float = 0.0
    parts: list[float] = field(default_factory=lambda: [0.0] * len(DILATE_S))
    t: float = 0.0

    def report(self, t: float, cd_m2: float) -> None:
        if not math.isfinite(cd_m2) or cd_m2 == self.cd_m2:
            return
        steady = math.log(adapted_diameter_mm(min(max(cd_m2, CD_M2_RANGE[0]), CD_M2_RANGE[1])))
        if self.cd_m2 is None:
            self.first = steady
        self.cd_m2 = cd_m2
        if self.coming and self.coming[-1].t == t + LATENCY_S:
            self.coming.pop()  # time stands still without a tracker, and they would pile up
        self.coming.append(LightChange(t + LATENCY_S, steady - self.first))
        if len(self.coming) > MAX_COMING:  # as they would while nobody is seen
            self.parts_at(t - STEP_S)

    def parts_at(self, t: float) -> Floats:
        """(parts,) at a time no earlier than the last one asked for."""
        while self.coming and self.coming[0].t <= t:
            change = self.coming.pop(0)
            self._relax_until(change.t)
            self.target = change.steady
        self._relax_until(t)
        return np.array(self.parts)

    def _relax_until(self, t: float) -> None:
        if t > self.t:
            for index, part in enumerate(self.parts):
                tau_s = (DILATE_S if self.target > part else CONSTRICT_S)[index]
                remaining = math.exp((self.t - t) / tau_s)
                self.parts[index] = self.target + (part - self.target) * remaining
            self.t = t


def _zero_parts() -> Floats:
    return np.zeros(len(USUAL_WEIGHTS))


@dataclass
class LightResponse:
    """Learns this person's weights of the parts, starting from the population's."""

    weights: SavedFloats = field(default_factory=USUAL_WEIGHTS.copy)
    covariance: SavedFloats = field(default_factory=WEIGHTS_COVARIANCE.copy)
    effect: float = 0.0  # of the present light on the level
    doubtful: bool = False  # the light has changed more than the response is known
    abrupt: bool = False  # it has just changed, and no model follows that to the second
    followed: bool = False  # the pupil has been seen to respond to this light
    explained: float = 0.0  # the share of the pupil's changes that it accounts for
    count: int = 0
    mean_parts: SavedFloats = field(default_factory=_zero_parts)
    lately_parts: SavedFloats = field(default_factory=_zero_parts)
    lately_level: float = 0.0
    lately_effect: float = 0.0
    anchor: float = 0.0
    # Of the products of expected and observed changes: light², light x pupil and pupil².
    sums: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def as_learnt(self) -> Self:
        """The same person's response, for a new account of the light."""
        return type(self)(self.weights, self.covariance)

    @property
    def gain(self) -> float:
        """This person's lasting response, as a multiple of the population's."""
        return float(self.weights.sum() / USUAL_WEIGHTS.sum())

    def observe(self, parts: Floats, level: float) -> None:
        """Take in one step's level, and the light's parts at that time."""
        if not self.count:
            self.lately_parts, self.lately_level = parts, level
        self.count += 1
        self.mean_parts = self.mean_parts + (parts - self.mean_parts) / self.count
        change, observed = parts - self.lately_parts, level - self.lately_level
        self.lately_parts = self.lately_parts + change * STEP_S / CHANGE_S
        self.lately_level += observed * STEP_S / CHANGE_S

        self._learn(change, observed)
        self._weigh_evidence(float(USUAL_WEIGHTS @ change), observed)
        self.effect = float(self.weights @ parts) + self.anchor
        self.abrupt = abs(self.effect - self.lately_effect) > MAX_ABRUPT
        self.lately_effect += (self.effect - self.lately_effect) * STEP_S / ABRUPT_S

    def _learn(self, change: Floats, observed: float) -> None:
        """One step of a Bayesian linear regression."""
        spread = self.covariance @ change
        doubt = float(change @ spread)
        correction = spread * (observed - self.weights @ change) / (doubt + UNREST_VARIANCE)
        self.weights = self.weights + correction
        self.covariance = self.covariance - np.outer(spread, spread) / (doubt + UNREST_VARIANCE)
        # New weights must not move the levels that the reference was learnt from.
        self.anchor -= float(correction @ self.mean_parts)
        self.doubtful = doubt > MAX_DOUBT**2

    def _weigh_evidence(self, expected: float, observed: float) -> None:
        """Followed once the gain is surely large, and until it is small after all."""
        light, both, pupil = self.sums
        light, both, pupil = light + expected**2, both + expected * observed, pupil + observed**2
        self.sums = light, both, pupil
        if light > MAX_ABRUPT**2:
            gain = both / light
            self.explained = gain * both / max(pupil, 1e-12)
            unexplained = UNREST_STEPS * (1 - self.explained) * pupil / self.count
            error = math.sqrt(max(unexplained, UNREST_VARIANCE) / light)
            surest_gain = gain - 3 * error
            self.followed = (gain if self.followed else surest_gain) > MIN_GAIN
