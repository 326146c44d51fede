"""All that the engine knows of the person. Times are in seconds since the first sample."""

import logging
import math
from bisect import bisect_left
from collections.abc import Iterable

import numpy as np

from gazestate_drivers import inputs
from gazestate_drivers.gaze_scale import GazeScale
from gazestate_drivers.samples import MAX_RATE_HZ, Block
from gazestate_models.engine.estimator import Estimator
from gazestate_models.engine.intake import BATCH_SAMPLES
from gazestate_models.engine.memory import Remembered, SavedSamples
from gazestate_models.engine.ring_buffer import RingBuffer
from gazestate_models.engine.state import ServedState
from gazestate_models.features.cleaning import in_range
from gazestate_models.features.tracking import MARGIN_S, Tracking
from gazestate_models.features.window import Past, Window
from gazestate_models.gaze.follower import GazeFollower
from gazestate_models.messages import Estimate, Quality, no_estimate
from gazestate_models.model_file import Model
from gazestate_models.pupil import STEP_S
from gazestate_models.pupil.eyes import eye_levels
from gazestate_models.pupil.history import PupilHistory
from gazestate_models.settings import MAX_WINDOW_S, Settings

log = logging.getLogger(__name__)

WINDOW_S = 10.0  # of `quality` and of the `features` messages
KEPT_S = MAX_WINDOW_S + 2  # with room for the margins of the longest window


class Observer:
    """Takes each batch ahead of the steps and estimates that fall in it, which look only back."""

    def __init__(
        self, models: Iterable[Model], settings: Settings, follows_gaze: bool, whole_sitting: bool
    ) -> None:
        self.pupil, self.gaze, self.gaze_scale = PupilHistory(), GazeFollower(), GazeScale()
        self.estimators = {model.card.state: Estimator(model, settings) for model in models}
        self.served: dict[str, str | None] = {}  # each state's last label
        self.follows_gaze, self.whole_sitting = follows_gaze, whole_sitting
        self.last_sample_s = -math.inf
        self.errors = 0
        self._settings = settings
        self._buffer = RingBuffer(KEPT_S * MAX_RATE_HZ + BATCH_SAMPLES, KEPT_S)
        self._began_s = 0.0
        self._unjudged: Block | None = None  # as given, until the gaze's scale has seen them
        self._tracked: Tracking | None = None
        self._past: Past | None = None  # kept while neither a step nor an input changes it
        self._past_step = 0.0
        self._list_states()

    def take(self, batch: Block) -> None:
        self._judge_scale(math.inf)
        if batch.pupil_unit != self._buffer.pupil_unit:
            self._buffer.clear()
            self.pupil.change_unit(batch.pupil_unit)
            self._past = None
        possible = in_range(batch)
        self._buffer.append(possible)
        if self.follows_gaze:
            self.gaze.take(possible)
        self.last_sample_s, self._tracked = batch.t.item(-1), None
        if not self.gaze_scale.settled and not np.isnan(batch.gaze_deg).all():
            self._unjudged = batch

    def step(self, t: float) -> None:
        """The half second that ends at `t` is over."""
        if self.last_sample_s < t - STEP_S:
            return
        self._judge_scale(t)
        tracking = self._tracking(t)
        first, end = bisect_left(tracking.t, t - STEP_S), bisect_left(tracking.t, t)
        if end > first:
            self.pupil.observe(t, eye_levels(tracking.samples.pupil[first:end]), self.whole_sitting)
            self.gaze_scale.let_pass(STEP_S)

    def estimate(self, t: float) -> tuple[dict[str, Estimate], Window]:
        """Every state, and the window of `WINDOW_S`."""
        self._judge_scale(t)
        if self._past is None or t // STEP_S != self._past_step:
            self._past = Past(*self.pupil.summarise(t), self.gaze_scale.fault is not None)
            self._past_step = t // STEP_S
        tracking = self._tracking(t)
        windows = {span_s: Window(tracking, t - span_s, t, self._past) for span_s in self._spans_s}
        estimates = {}
        for name, state in self.states.items():
            try:
                estimates[name] = state.estimate(windows[state.window_s])
            except Exception:  # one broken model must not take the other states with it
                if not self.errors:
                    log.exception("The state %s failed", name)
                self.errors += 1
                estimates[name] = no_estimate("model_error")
        return estimates, windows[WINDOW_S]

    def quality(self, window: Window) -> Quality:
        valid = window.seen_s("eyes") / min(window.end_t - self._began_s, window.duration_s)
        return {"valid": round(min(valid, 1.0), 3), "rate_hz": round(window.rate_hz, 1)}

    def window(self, start_s: float, end_s: float, alone: bool) -> Window:
        self._judge_scale(end_s)
        history = self.pupil.summarise(end_s, start_s if alone else None)
        tracking = Tracking(self._buffer.between(start_s - MARGIN_S, end_s))
        return Window(tracking, start_s, end_s, Past(*history, self.gaze_scale.fault is not None))

    def apply(self, t: float, item: inputs.Input) -> None:
        self._past = None
        match item:
            case inputs.Luminance():
                self.pupil.report(t, item)
            case inputs.ScreenReading():
                self.pupil.read_screen(t, item)
            case inputs.ResetReference():
                self.pupil.reset_reference()
            case inputs.FixReference():
                self.pupil.fix_reference(t, item)
            case inputs.Rested(rests_s=rests_s):
                self.pupil.note_rests(t, rests_s)
            case inputs.KnownReference(level=level):
                self.pupil.set_reference(t, level)
            case inputs.ScreenGeometry():
                self.gaze.set_screen(item.screen)
                self.gaze_scale.is_stated = item.scale_is_stated
            case inputs.ModelSwap(state=state, archive=bytes(archive)):
                self.estimators[state] = Estimator(Model(archive), self._settings)
                self._list_states()
            case inputs.ModelSwap(state=state):
                self.estimators.pop(state, None)
                self._list_states()
            case inputs.Memory(content=content):
                self._recall(Remembered.from_json(content, t))
            case inputs.NewPerson():
                self._forget(t)

    def remembered(self, t: float) -> Remembered | None:
        """None if there is nothing yet to remember of this person."""
        if t <= self._began_s and not len(self._buffer):
            return None
        self._judge_scale(math.inf)
        return Remembered(
            t=t,
            person_began_t=self._began_s,
            samples=SavedSamples.of(self._reachable(t)),
            pupil=self.pupil,
            gaze=self.gaze,
            gaze_scale=self.gaze_scale,
            steadied={name: each.steady.memory for name, each in self.estimators.items()},
            served=list(self.served.items()),
        )

    def _recall(self, remembered: Remembered) -> None:
        samples = remembered.samples.block()
        self._buffer.clear()
        self._buffer.append(samples)
        if len(samples):
            self.last_sample_s = samples.t.item(-1)
        self.pupil, self.gaze = remembered.pupil, remembered.gaze
        self.gaze_scale, self._unjudged = remembered.gaze_scale, None
        self._began_s, self.served = remembered.person_began_t, dict(remembered.served)
        for name in remembered.steadied.keys() & self.estimators.keys():
            self.estimators[name].steady.memory = remembered.steadied[name]
        self._list_states()

    def _forget(self, t: float) -> None:
        self._buffer.clear()
        self._began_s, self._unjudged = t, None
        self.gaze_scale = GazeScale(self.gaze_scale.is_stated)
        self.pupil = PupilHistory(self._buffer.pupil_unit)
        self.estimators = {
            state: Estimator(each.model, self._settings) for state, each in self.estimators.items()
        }
        self._list_states()

    def _list_states(self) -> None:
        """A user's model takes the place of the rule that has its state's name."""
        rules = self.gaze.rules() if self.follows_gaze else {}
        unreplaced = {name: rule for name, rule in rules.items() if name not in self.estimators}
        self.states: dict[str, ServedState] = {**self.estimators, **unreplaced}
        self._spans_s = {WINDOW_S, *(state.window_s for state in self.states.values())}
        self._tracked = None

    def _judge_scale(self, before_s: float) -> None:
        if self._unjudged is not None:
            count = int(self._unjudged.t.searchsorted(before_s))
            self.gaze_scale.observe(self._unjudged[:count])
            done = self.gaze_scale.settled or count == len(self._unjudged)
            self._unjudged, self._past = None if done else self._unjudged[count:], None

    def _reachable(self, t: float) -> Block:
        """The samples that the windows from `t` on can depend on."""
        return self._buffer.between(t - max(self._spans_s) - STEP_S - MARGIN_S, math.inf)

    def _tracking(self, t: float) -> Tracking:
        if self._tracked is None:
            self._tracked = Tracking(self._reachable(t))
        return self._tracked
