"""Samples in, messages out. Serving, replay, analysis and training all run this."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from gazestate_drivers import inputs
from gazestate_drivers.gaze_scale import GazeScale
from gazestate_drivers.samples import MAX_RATE_HZ, Block
from gazestate_models import features
from gazestate_models.engine.estimator import Estimator, no_estimate
from gazestate_models.engine.ring_buffer import RingBuffer
from gazestate_models.features.cleaning import in_range
from gazestate_models.features.window import Window
from gazestate_models.messages import (
    Estimate,
    FeaturesMessage,
    MarkerMessage,
    Message,
    Quality,
    ReferenceStatus,
    StateMessage,
    changes,
)
from gazestate_models.model_file import Model
from gazestate_models.pupil.history import CONTEXT_S, PupilHistory, Summary, eye_levels
from gazestate_models.pupil.reference import STEP_S
from gazestate_models.settings import MAX_WINDOW_S, Settings

log = logging.getLogger(__name__)

WINDOW_S = 10.0  # of `quality` and of the `features` messages
MAX_TICKED_GAP_S = 7200.0  # a longer gap is crossed without states
MAX_CLOCK_S = 1e11
MAX_PENDING_BLOCKS = 4096
TIME_DECIMALS = 6


def features_message(window: Window, set_names: Iterable[str]) -> FeaturesMessage:
    """The sets' values for a window. A set that fails is logged, and gives None for each."""
    values: dict[str, float | None] = {}
    for set_name in set_names:
        try:
            found = features.compute(window, set_name)
        except Exception:  # states must not depend on a feature that nobody's model needs
            _log_failure(set_name)
            found = dict.fromkeys(features.names(set_name), math.nan)
        values |= {name: x if math.isfinite(x) else None for name, x in found.items()}
    return FeaturesMessage(type="features", t=window.end_t, features=values)


@cache
def _log_failure(set_name: str) -> None:
    """Once for each set."""
    log.exception("The feature set %s failed; please report it", set_name)


class Engine:
    """Reads time from its input alone: how samples are cut into blocks changes nothing.

    The state at time T is computed from the samples before T, as soon as time reaches T.
    """

    def __init__(
        self,
        models: Iterable[Model],
        settings: Settings | None = None,
        feature_sets: Sequence[str] = (),
    ) -> None:
        self.settings = settings or Settings()
        self.feature_sets = feature_sets
        self.on_window: Callable[[Window], None] | None = None  # gets each state's 10 s window
        self.skip_before_t = -math.inf  # on the source's clock; for a caller that fell behind
        self.origin_t: float | None = None
        self.now_t: float | None = None
        self.seq = self.dropped = self.skipped = self.model_errors = 0

        self._estimators = {m.card.state: Estimator(m, self.settings) for m in models}
        self._labels: dict[str, str | None] = {}
        self._buffer = RingBuffer((MAX_WINDOW_S + 1) * MAX_RATE_HZ)
        self._pupil = PupilHistory()
        self._gaze_scale = GazeScale()
        self._pending: list[Block] = []
        # Private times are in seconds since `origin_t`.
        self._now_s = 0.0
        self._last_sample_s = -math.inf
        self._next_tick = self._next_step = 1

    @property
    def models(self) -> dict[str, Model]:
        return {state: estimator.model for state, estimator in self._estimators.items()}

    @property
    def reference_level(self) -> float | None:
        """The reference as a log diameter, for `inputs.KnownReference`."""
        return self._pupil.reference_level

    def push(self, item: inputs.Item) -> list[Message]:
        """Take samples or another input, and return the messages that have become due."""
        if isinstance(item, Block):
            return self._push_block(item)
        if isinstance(item, inputs.Marker):
            since_s = 0.0 if self.origin_t is None else item.t - self.origin_t
            return [MarkerMessage(type="marker", t=round(since_s, TIME_DECIMALS), text=item.text)]
        if isinstance(item, inputs.NewPerson) and self.origin_t is None:
            self.origin_t, self.seq = item.origin_t, item.seq
            self._jump_to(item.t - item.origin_t)
        messages = self.advance(item.t)
        self._apply(item)
        return messages

    def advance(self, t: float) -> list[Message]:
        """Let time pass until `t`, on the source's clock, with no samples."""
        messages = self._flush()
        if self.origin_t is not None and abs(t) < MAX_CLOCK_S:
            self.now_t = t if self.now_t is None else max(t, self.now_t)
            messages += self._run_until(t - self.origin_t)
        return messages

    def window(self, duration_s: float, alone: bool = False) -> Window:
        """The window that ends now. If `alone`, workload's feature sees no earlier pupil."""
        self._flush()
        start_s = self._now_s - duration_s
        history = self._pupil.summarise(self._now_s, start_s if alone else None)
        return self._window(self._now_s, duration_s, history)

    def levels_at(self, t: float) -> list[float]:
        """Each eye's log diameter in the pupil's step that has just ended, at `t` seconds."""
        return eye_levels(t, self._buffer.between(t - CONTEXT_S, t))

    def idle_state(self) -> StateMessage:
        """What there is to say before the first sample."""
        states = {state: no_estimate("disconnected") for state in self._estimators}
        return self._state(self._now_s, states, Quality(valid=0.0, rate_hz=0.0))

    def reference_status(self) -> ReferenceStatus:
        return self._pupil.status(self._now_s)

    def _push_block(self, block: Block) -> list[Message]:
        """Live blocks are tiny, so they wait until something is due and are handled together."""
        if not len(block):
            return []
        other_unit = self._pending and block.pupil_unit != self._pending[0].pupil_unit
        messages = self._flush() if other_unit else []
        self._pending.append(block)
        newest_t = float(block.t.max())
        if (
            self.origin_t is not None
            and self.now_t is not None
            and newest_t - self.origin_t < self._due_s()
            and len(self._pending) < MAX_PENDING_BLOCKS
        ):
            self.now_t = max(self.now_t, newest_t)
            return messages
        return messages + self._flush()

    def _flush(self) -> list[Message]:
        if not self._pending:
            return []
        given = self._admit(Block.join(self._pending))
        block = in_range(given)
        self._pending = []
        messages: list[Message] = []
        while len(block):
            messages += self._run_until(float(block.t[0]))
            if block.pupil_unit != self._buffer.pupil_unit:
                self._buffer.clear()
                self._pupil.change_unit(block.pupil_unit)
            count = block.t.searchsorted(self._due_s())
            self._buffer.append(block[:count])
            self._now_s = self._last_sample_s = float(block.t[count - 1])
            if not self._gaze_scale.settled:
                self._gaze_scale.observe(given[len(given) - len(block) :][:count])
            block = block[count:]
        return messages

    def _admit(self, block: Block) -> Block:
        """The samples that move time forward, with times counted from the first."""
        offered = len(block)
        block = block[np.abs(block.t) < MAX_CLOCK_S]
        if len(block):
            if self.origin_t is None:
                self.origin_t = float(block.t[0])
            self.now_t = max(float(block.t.max()), -math.inf if self.now_t is None else self.now_t)
            t = block.t - self.origin_t
            latest = np.maximum.accumulate(np.concatenate(([self._last_sample_s], t[:-1])))
            block = replace(block, t=t)[(t > latest) & (t >= self._now_s)]
        self.dropped += offered - len(block)
        return block

    def _tick_s(self) -> float:
        return round(self._next_tick * self.settings.hop_s, TIME_DECIMALS)

    def _due_s(self) -> float:
        return min(self._tick_s(), self._next_step * STEP_S)

    def _jump_to(self, time_s: float) -> None:
        self._now_s = time_s
        self._next_step = math.floor(time_s / STEP_S) + 1
        self._next_tick = math.floor(time_s / self.settings.hop_s)
        while self._tick_s() <= time_s:
            self._next_tick += 1

    def _run_until(self, time_s: float) -> list[Message]:
        if time_s - self._now_s > MAX_TICKED_GAP_S:
            self._jump_to(time_s)
        messages: list[Message] = []
        while (due_s := self._due_s()) <= time_s:
            if due_s == self._next_step * STEP_S:
                self._next_step += 1
                self._step(due_s)
            if due_s == self._tick_s():
                self._next_tick += 1
                if due_s < self.skip_before_t - (self.origin_t or 0.0):
                    self.skipped += 1
                else:
                    messages += self._tick(due_s)
        self._now_s = max(self._now_s, time_s)
        return messages

    def _step(self, t: float) -> None:
        if self._last_sample_s >= t - CONTEXT_S:
            self._pupil.observe(t, self.levels_at(t))
            self._gaze_scale.let_pass(STEP_S)

    def _window(self, end_s: float, duration_s: float, history: Summary) -> Window:
        samples = self._buffer.between(end_s - duration_s, end_s)
        implausible = self._gaze_scale.fault is not None
        return Window(samples, end_s - duration_s, end_s, *history, implausible)

    def _tick(self, t: float) -> list[Message]:
        self.seq += 1
        history = self._pupil.summarise(t)
        durations_s = {WINDOW_S, *(model.card.window_s for model in self.models.values())}
        windows = {each_s: self._window(t, each_s, history) for each_s in durations_s}
        states = {
            state: self._estimate(estimator, windows[estimator.model.card.window_s])
            for state, estimator in self._estimators.items()
        }
        window = windows[WINDOW_S]
        valid = window.valid * WINDOW_S / min(t, WINDOW_S)
        quality = Quality(valid=round(min(valid, 1.0), 3), rate_hz=round(window.rate_hz, 1))
        messages: list[Message] = [self._state(t, states, quality)]
        labels = {state: estimate["label"] for state, estimate in states.items()}
        messages += changes(self._labels, labels, t)
        self._labels |= labels
        if self.feature_sets:
            messages.append(features_message(window, self.feature_sets))
        if self.on_window:
            self.on_window(window)
        return messages

    def _state(self, t: float, states: dict[str, Estimate], quality: Quality) -> StateMessage:
        light = self._pupil.light_known
        return StateMessage(
            type="state", seq=self.seq, t=t, unix=None, states=states, quality=quality, light=light
        )

    def _estimate(self, estimator: Estimator, window: Window) -> Estimate:
        if reason := estimator.inputs.reason(window):
            return estimator.abstain(window.end_t, reason)
        try:
            return estimator.estimate(window)
        except Exception:  # one broken model must not take the other states with it
            if not self.model_errors:
                log.exception("The model %s failed", estimator.model.card.name)
            self.model_errors += 1
            return estimator.abstain(window.end_t, "model_error")

    def _apply(self, item: inputs.Input) -> None:
        match item:
            case inputs.Luminance():
                self._pupil.report(self._now_s, item)
            case inputs.ScreenReading():
                self._pupil.read_screen(self._now_s, item)
            case inputs.ResetReference():
                self._pupil.reset_reference()
            case inputs.FixReference(calm_s=calm_s):
                self._pupil.fix_reference(self._now_s, calm_s)
            case inputs.KnownReference(level=level):
                self._pupil.set_reference(self._now_s, level)
            case inputs.ModelSwap(state=state, archive=bytes(archive)):
                self._estimators[state] = Estimator(Model(archive), self.settings)
            case inputs.ModelSwap(state=state):
                self._estimators.pop(state, None)
            case inputs.NewPerson():
                self._buffer.clear()
                self._gaze_scale = GazeScale()
                self._pupil = PupilHistory(self._buffer.pupil_unit)
                self._estimators = {s: Estimator(m, self.settings) for s, m in self.models.items()}
