"""A pair of eyes in front of a tracker. docs/simulator.md compares them with real ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazestate_drivers.samples import EYELID, LEFT, RIGHT, Block, Floats
from gazestate_drivers.simulator.scenario import Condition, Scenario
from gazestate_drivers.simulator.signals import Episodes, Response, Wobble


class Habits(NamedTuple):
    dwell_s: float  # median
    dwell_spread: float  # of its logarithm
    saccade_deg: float  # median
    blinks_per_min: float
    blink_s: float  # median
    divergence_deg: float


class Area(NamedTuple):
    """Where gaze stays."""

    centre_deg: tuple[float, float]
    reach_deg: tuple[float, float]  # to each side


HABITS = {
    "external": Habits(0.28, 0.6, 3.5, 14, 0.18, 0.0),
    "internal": Habits(0.65, 0.5, 1.5, 28, 0.28, 0.5),
}
ANYWHERE = Area((0.0, 0.0), (14.0, 8.0))
REACTION_S = 0.2  # from a new target to the saccade
USUAL_CD_M2, USUAL_PUPIL_MM = 100.0, 3.3
LIGHT_EXPONENT = -0.15  # a black screen then widens the pupil by 74% over a white one
SHRINK_PER_YEAR = 0.005
ESCAPE_SHARE = 0.12  # of a change of light, which the pupil at first overshoots by
LID_CLOSING_S, LID_OPENING_S = 0.03, 0.06
RISING_SHARE = 0.8  # of a blink: the lids drop at once, and rise long before the pupil is found
OPEN_EYE_MM, EYELID_NOISE_MM = 10.0, 0.1
NOD_CLOSING_S, NOD_SHUT_S, NOD_OPENING_S = 0.3, 0.8, 0.4  # a slow closure of a drowsy person
NODS_PER_MIN = 10  # when as drowsy as can be


class Person:
    def __init__(self, scenario: Scenario, condition: Condition) -> None:
        self._scenario = scenario
        self._condition = condition
        # A stream for each process keeps the result independent of how time is stepped.
        streams = np.random.default_rng(scenario.seed).spawn(7)
        traits, self._gaze_rng, self._blink_rng, self._dropout_rng = streams[:4]
        self._noise_rng, self._nod_rng, self._eyelid_rng = streams[4:]
        self._area = ANYWHERE
        self._eye_sizes = traits.lognormal(0, 0.08) * traits.lognormal(0, 0.02, 2)
        self._calibration_error_deg = traits.normal(0, 0.15, (2, 2)) + scenario.gaze_offset_deg
        self._unrest = Wobble(traits, 0.02, 0.8)
        self._drifts = [Wobble(traits, 0.2, 3) for _ in ("x", "y", "vergence")]
        self._light_mm = Response(self._adapted_mm(), latency_s=0.25, rise_s=2.5, fall_s=0.4)
        self._settled_mm = Response(self._adapted_mm(), latency_s=0.25, rise_s=5.0, fall_s=5.0)
        self._load = Response(condition.load, latency_s=0.4, rise_s=1.0, fall_s=2.0)
        self._divergence_deg = Response(self._habits.divergence_deg, 0.2, rise_s=1.0, fall_s=0.3)
        self._saccades = Episodes([-1, -0.9, 0, 0, 0, 0], self._next_saccade)
        self._blinks = Episodes([-1, -0.5], self._next_blink)
        self._nods = Episodes([-3, -1, 1], self._next_nod)
        self._dropouts = Episodes([-1, -0.5, 0, 0], self._next_dropout)

    def change(self, now_s: float, condition: Condition, area: Area) -> None:
        self._condition = condition
        if area != self._area:
            self._area = area
            self._saccades.replace_next(lambda last: self._saccade(last, now_s + REACTION_S))
        self._light_mm.aim(now_s, self._adapted_mm())
        self._settled_mm.aim(now_s, self._adapted_mm())
        self._load.aim(now_s, condition.load)
        self._divergence_deg.aim(now_s, self._habits.divergence_deg)

    def track(self, t: Floats) -> Block:
        """What the tracker reports at these times, which must follow those of the last call."""
        scenario = self._scenario
        noise = self._noise_rng.standard_normal((len(t), 2, 3))
        gaze_deg = self._gaze_deg(t) + scenario.gaze_noise_deg * noise[..., :2]
        pupil_mm = self._pupil_mm(t) + scenario.pupil_noise_mm * noise[..., 2]

        # Before a lid hides the pupil it covers its top: it looks smaller, and its centre lower.
        covered, lids_down = self._closures(t)
        gaze_deg[..., 1] += 4 * covered**2
        pupil_mm *= 1 - 0.4 * covered**2

        dropout = self._dropouts.at(t)
        lost = (t < dropout[:, 1])[:, None] & (dropout[:, 2:] > 0)
        lost |= np.array([scenario.eyes == "right", scenario.eyes == "left"])
        lost |= self._condition.absent
        hidden = lost | (covered == 1)
        gaze_deg[hidden] = pupil_mm[hidden] = np.nan
        if scenario.eyes == "averaged":
            gaze_deg[:] = np.where(np.isnan(gaze_deg), gaze_deg[:, ::-1], gaze_deg).mean(1)[:, None]
        if not scenario.eyelids:
            return Block(t, gaze_deg, pupil_mm)
        eyelid_mm = OPEN_EYE_MM * self._eye_sizes * (1 - lids_down)
        eyelid_mm += self._eyelid_rng.normal(0, EYELID_NOISE_MM, eyelid_mm.shape)
        channels = {EYELID: np.where(lost, np.nan, np.maximum(eyelid_mm, 0))}
        return Block(t, gaze_deg, pupil_mm, channels=channels)

    def _closures(self, t: Floats) -> tuple[Floats, Floats]:
        """How far the pupil is lost to the tracker, and how far the lids are down: (n, 1) each."""
        start_s, end_s, from_drowsiness = self._nods.at(t).T
        nod = np.minimum((t - start_s) / NOD_CLOSING_S, (end_s - t) / NOD_OPENING_S)
        nod[from_drowsiness >= self._condition.drowsiness] = 0
        start_s, end_s = self._blinks.at(t).T
        closing = (t - start_s) / LID_CLOSING_S
        covered, lids_down = (
            np.clip(np.maximum(np.minimum(closing, (end_s - t) / opening_s), nod), 0, 1)[:, None]
            for opening_s in (LID_OPENING_S, RISING_SHARE * (end_s - start_s))
        )
        return covered, lids_down

    @property
    def _habits(self) -> Habits:
        return HABITS[self._condition.attention]

    def _adapted_mm(self) -> float:
        """A power law, which is on purpose not the formula that the engine compensates with."""
        scenario, brighter = (
            self._scenario,
            max(self._condition.luminance_cd_m2, 1e-3) / USUAL_CD_M2,
        )
        usual_mm = USUAL_PUPIL_MM * (1 - SHRINK_PER_YEAR * (scenario.age_years - 30))
        return float(np.clip(usual_mm * brighter ** (LIGHT_EXPONENT * scenario.light_gain), 2, 7))

    def _pupil_mm(self, t: Floats) -> Floats:
        loaded = 1 + self._scenario.load_dilation * self._load.at(t)
        restless = np.exp(self._scenario.pupil_unrest * self._unrest.at(t))
        light_mm = self._light_mm.at(t)
        light_mm *= (light_mm / self._settled_mm.at(t)) ** ESCAPE_SHARE
        return np.outer(light_mm * loaded * restless, self._eye_sizes)

    def _gaze_deg(self, t: Floats) -> Floats:
        saccade = self._saccades.at(t)
        start_s, end_s, origin, target = *saccade.T[:2], saccade[:, 2:4], saccade[:, 4:]
        phase = np.minimum((t - start_s) / (end_s - start_s), 1)
        minimum_jerk = phase**3 * (10 - 15 * phase + 6 * phase**2)
        landed_s = np.maximum(t - end_s, 0)
        oscillation = 0.05 * np.exp(-landed_s / 0.01) * np.sin(2 * np.pi * landed_s / 0.025)
        point = origin + (target - origin) * (minimum_jerk + oscillation)[:, None]
        drift_x, drift_y, drift_vergence = (0.06 * drift.at(t) for drift in self._drifts)
        point += np.column_stack([drift_x, drift_y])

        gaze_deg = point[:, None] + self._calibration_error_deg
        apart_deg = self._divergence_deg.at(t) + drift_vergence
        gaze_deg[:, LEFT, 0] -= apart_deg / 2
        gaze_deg[:, RIGHT, 0] += apart_deg / 2
        return np.asarray(gaze_deg)

    def _next_saccade(self, last: Floats) -> Sequence[float]:
        habits = self._habits
        dwell_s = habits.dwell_s * self._gaze_rng.lognormal(0, habits.dwell_spread)
        return self._saccade(last, last[1] + np.clip(dwell_s, 0.09, 4))

    def _saccade(self, last: Floats, start_s: float) -> Sequence[float]:
        """Start, end, origin and target."""
        rng, origin, (centre, reach) = self._gaze_rng, last[4:], np.array(self._area)
        lowest, highest = centre - reach, centre + reach
        if ((lowest <= origin) & (origin <= highest) & (reach > 0)).all():
            amplitude_deg = min(self._habits.saccade_deg * rng.lognormal(0, 0.7), 20)
            heading = rng.normal(size=2) * (1, 0.6) - (origin - centre) / reach
            target = np.clip(origin + amplitude_deg * heading / np.hypot(*heading), lowest, highest)
        else:
            target = rng.uniform(lowest, highest)
        main_sequence_s = 0.021 + 0.0022 * np.hypot(*(target - origin))
        return [start_s, start_s + main_sequence_s, *origin, *target]

    def _next_nod(self, last: Floats) -> Sequence[float]:
        """Start, end, and the drowsiness above which it happens."""
        rng, moving_s = self._nod_rng, NOD_CLOSING_S + NOD_OPENING_S
        start_s = last[1] + rng.gamma(3, (60 / NODS_PER_MIN - NOD_SHUT_S - moving_s) / 3)
        return [start_s, start_s + moving_s + NOD_SHUT_S * rng.lognormal(0, 0.4), rng.uniform()]

    def _next_blink(self, last: Floats) -> Sequence[float]:
        rng, habits = self._blink_rng, self._habits
        start_s = last[1] + 0.2 + rng.gamma(3, (60 / habits.blinks_per_min - 0.5) / 3)
        closed_s = habits.blink_s * rng.lognormal(0, 0.3)
        return [start_s, start_s + LID_CLOSING_S + closed_s + LID_OPENING_S]

    def _next_dropout(self, last: Floats) -> Sequence[float]:
        """Start, end, and whether each eye is lost."""
        rng, per_min = self._dropout_rng, self._scenario.dropouts_per_min
        start_s = last[1] + (rng.exponential(60 / per_min) if per_min else np.inf)
        eyes = [(1, 0), (0, 1), (1, 1)][rng.integers(3)]
        return [start_s, start_s + rng.lognormal(np.log(0.03), 0.8), *eyes]
