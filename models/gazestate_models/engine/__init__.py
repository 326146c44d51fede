"""Samples in, messages out. Serving, replay, analysis and training all run this."""

import logging
import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from gazestate_drivers import inputs
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.gaze_scale import GazeScale
from gazestate_drivers.geometry import Screen
from gazestate_drivers.samples import MAX_RATE_HZ, Block
from gazestate_models import features
from gazestate_models.engine.estimator import Estimator
from gazestate_models.engine.memory import Remembered, SavedSamples
from gazestate_models.engine.ring_buffer import RingBuffer
from gazestate_models.engine.schedule import TIME_DECIMALS, Schedule
from gazestate_models.engine.state import State
from gazestate_models.features.cleaning import in_range, middle
from gazestate_models.features.tracking import MARGIN_S, Tracking
from gazestate_models.features.window import Past, Window
from gazestate_models.messages import (
    Estimate,
    FeaturesMessage,
    MarkerMessage,
    Message,
    Quality,
    ReferenceStatus,
    StateMessage,
    changes,
    no_estimate,
)
from gazestate_models.model_file import Model
from gazestate_models.pupil import STEP_S
from gazestate_models.pupil.eyes import eye_levels
from gazestate_models.pupil.history import PupilHistory
from gazestate_models.pupil.summary import Levels
from gazestate_models.settings import MAX_WINDOW_S, Settings

log = logging.getLogger(__name__)

WINDOW_S = 10.0  # of `quality` and of the `features` messages
MAX_TICKED_GAP_S = 7200.0  # a longer gap is crossed without states
MAX_CLOCK_S = 1e11
MAX_PENDING_BLOCKS = 4096
BATCH_SAMPLES, BATCH_S = 16384, 120.0  # enough to make NumPy's overhead small

Light = inputs.Luminance | inputs.ScreenReading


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
    For a `whole_sitting` it forgets none of the pupil's levels, for a caller that looks back.
    """

    def __init__(
        self,
        models: Iterable[Model],
        settings: Settings | None = None,
        feature_sets: Sequence[str] = (),
        *,
        screen: Screen | None = None,
        scale_is_stated: bool = False,
        whole_sitting: bool = False,
    ) -> None:
        self.settings = settings or Settings()
        self.feature_sets = feature_sets
        self.screen, self._scale_is_stated = screen, scale_is_stated
        self.on_window: Callable[[Window], None] | None = None  # gets each state's 10 s window
        self.skip_before_t = -math.inf  # on the source's clock; for a caller that fell behind
        self.origin_t: float | None = None
        self.now_t: float | None = None
        self.seq = self.dropped = self.skipped = self.model_errors = 0

        self._whole_sitting = whole_sitting
        self._estimators = {m.card.state: Estimator(m, self.settings) for m in models}
        self._served: dict[str, str | None] = {}
        self._buffer = RingBuffer((MAX_WINDOW_S + 1) * MAX_RATE_HZ + BATCH_SAMPLES)
        self._pupil = PupilHistory()
        self._gaze_scale = GazeScale()
        self._pending: list[Block] = []
        self._pending_light: deque[Light] = deque()
        # Private times are in seconds since `origin_t`.
        self._schedule = Schedule(self.settings.hop_s)
        self._now_s = self._person_began_s = 0.0
        self._last_sample_s = -math.inf
        self._tracked: Tracking | None = None
        self._summarised: Past | None = None
        self._unscaled: Block | None = None  # as given; the gaze's scale has yet to see them

    @property
    def models(self) -> dict[str, Model]:
        return {state: estimator.model for state, estimator in self._estimators.items()}

    @property
    def labels(self) -> dict[str, Sequence[str]]:
        """What each state can serve."""
        return {name: state.labels for name, state in self._states.items()}

    @property
    def pupil_levels(self) -> Levels:
        """Each half second's log diameter of both eyes, with the light taken out."""
        return self._pupil.series.levels

    @property
    def reference_level(self) -> float | None:
        """The reference as a log diameter, for `inputs.KnownReference`."""
        series = self._pupil.series
        if self._whole_sitting and not series.fixed and len(series.levels.t):
            return middle(series.levels.level)
        return series.reference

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

    def run(self, items: Iterable[inputs.Item]) -> Iterator[Message]:
        """The messages of pushing each item, but quicker, as small blocks wait for a batch."""
        waiting = 0
        for item in items:
            if isinstance(item, Block) and len(item) and self._joins_pending(item):
                self._pending.append(item)
                waiting += len(item)
            elif isinstance(item, Light) and self._pending and self.origin_t is not None:
                self._pending_light.append(replace(item, t=max(item.t, self._pending[-1].t[-1])))
            else:
                yield from self._flush()
                yield from self.push(item)
                waiting = 0
            if waiting >= BATCH_SAMPLES:
                yield from self._flush()
                waiting = 0
        yield from self._flush()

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
        start_s, end_s = self._now_s - duration_s, self._now_s
        history = self._pupil.summarise(end_s, start_s if alone else None)
        tracking = Tracking(self._buffer.between(start_s - MARGIN_S, end_s))
        return Window(tracking, start_s, end_s, Past(*history, self._gaze_scale.fault is not None))

    def idle_state(self) -> StateMessage:
        """What there is to say before the first sample."""
        states = {state: no_estimate("disconnected") for state in self._states}
        return self._state(self._now_s, states, Quality(valid=0.0, rate_hz=0.0))

    def reference_status(self) -> ReferenceStatus:
        return self._pupil.status(self._now_s)

    def fix_reference_input(
        self, calm_s: float, rests: Sequence[tuple[float, float]] = ()
    ) -> inputs.FixReference:
        """What to push to fix the reference to the last `calm_s`, or to these `rests` in it.

        The rests are on the source's clock. Raises if too little of the pupil was seen.
        """
        self._flush()
        now_t = self.now_t or 0.0
        rests_s = tuple((start_t - now_t, end_t - now_t) for start_t, end_t in rests)
        fix = inputs.FixReference(now_t, calm_s, rests_s=rests_s)
        seen_s = len(self._pupil.series.levels_in(self._calm_stretches(fix))) * STEP_S
        if seen_s < fix.needed_s:
            stretch = "rests" if rests else f"last {calm_s:g} s"
            raise GazestateError(
                f"The {stretch} hold too little valid pupil for a reference: {seen_s:g} s, where "
                f"it takes {fix.needed_s:g}. The reference is unchanged. Try again after a calm "
                "minute with the eyes on the screen."
            )
        return fix

    def opening_inputs(self) -> list[inputs.Input]:
        """What a recording that begins now must start with, to replay to the same states.

        Before the first sample, their time is minus infinity.
        """
        self._flush()
        t = -math.inf if self.now_t is None else self.now_t
        set_up: list[inputs.Input] = [
            *(inputs.ModelSwap(t, state, model.archive) for state, model in self.models.items()),
            inputs.ScreenGeometry(t, self.screen, self._scale_is_stated),
        ]
        if self.origin_t is None:
            return set_up
        opening = [inputs.NewPerson(t, self.origin_t, self.seq), *set_up]
        if self._now_s > self._person_began_s or len(self._buffer):
            opening.append(inputs.Memory(t, self._remembered().to_json()))
        return opening

    @property
    def _states(self) -> dict[str, State]:
        return {**self._estimators}

    def _joins_pending(self, block: Block) -> bool:
        return not self._pending or block.pupil_unit == self._pending[0].pupil_unit

    def _push_block(self, block: Block) -> list[Message]:
        """Live blocks are tiny, so they wait until something is due and are handled together."""
        if not len(block):
            return []
        messages = [] if self._joins_pending(block) else self._flush()
        self._pending.append(block)
        newest_t = float(block.t.max())
        if (
            self.origin_t is not None
            and self.now_t is not None
            and newest_t - self.origin_t < self._schedule.due_s
            and len(self._pending) < MAX_PENDING_BLOCKS
        ):
            self.now_t = max(self.now_t, newest_t)
            return messages
        return messages + self._flush()

    def _flush(self) -> list[Message]:
        if not self._pending:
            return []
        given = self._admit(Block.join(self._pending))
        self._pending = []
        messages: list[Message] = []
        while len(given):
            first_s = given.t.item(0)
            messages += self._run_until(first_s)
            count = min(int(given.t.searchsorted(first_s + BATCH_S)), BATCH_SAMPLES)
            self._take(given[:count])
            messages += self._run_until(self._last_sample_s)
            self._judge_scale(math.inf)
            given = given[count:]
        while self._pending_light:
            messages += self.push(self._pending_light.popleft())
        return messages

    def _admit(self, block: Block) -> Block:
        """The samples that move time forward, with times counted from the first."""
        offered = len(block)
        if not (possible := np.abs(block.t) < MAX_CLOCK_S).all():
            block = block[possible]
        if len(block):
            if self.origin_t is None:
                self.origin_t = float(block.t[0])
            self.now_t = max(float(block.t.max()), -math.inf if self.now_t is None else self.now_t)
            t = block.t - self.origin_t
            latest = np.maximum.accumulate(np.concatenate(([self._last_sample_s], t[:-1])))
            block = replace(block, t=t)
            if not (onward := (t > latest) & (t >= self._now_s)).all():
                block = block[onward]
        self.dropped += offered - len(block)
        return block

    def _take(self, batch: Block) -> None:
        """Samples are taken in ahead of the steps and ticks among them, which look only back."""
        if batch.pupil_unit != self._buffer.pupil_unit:
            self._buffer.clear()
            self._pupil.change_unit(batch.pupil_unit)
        self._buffer.append(in_range(batch))
        self._last_sample_s, self._tracked = batch.t.item(-1), None
        if not self._gaze_scale.settled and not np.isnan(batch.gaze_deg).all():
            self._unscaled = batch

    def _judge_scale(self, before_s: float) -> None:
        if self._unscaled is not None:
            count = int(self._unscaled.t.searchsorted(before_s))
            self._gaze_scale.observe(self._unscaled[:count])
            done = self._gaze_scale.settled or count == len(self._unscaled)
            self._unscaled, self._summarised = None if done else self._unscaled[count:], None

    def _jump_to(self, time_s: float) -> None:
        self._now_s = time_s
        self._schedule.resume_after(time_s)

    def _run_until(self, time_s: float) -> list[Message]:
        if time_s - self._now_s > MAX_TICKED_GAP_S:
            self._jump_to(time_s)
        messages: list[Message] = []
        schedule, origin_t = self._schedule, self.origin_t or 0.0
        while (due_s := schedule.due_s) <= time_s:
            while self._pending_light and self._pending_light[0].t - origin_t < due_s:
                light = self._pending_light.popleft()
                self._now_s = max(self._now_s, light.t - origin_t)
                self._apply(light)
            self._judge_scale(due_s)
            if due_s == schedule.step_s:
                self._summarised = None
                if self._last_sample_s < due_s - STEP_S:
                    schedule.skip_steps_until(min(schedule.tick_s, time_s))
                else:
                    schedule.pass_step()
                    self._step(due_s)
            if due_s == schedule.tick_s:
                schedule.pass_tick()
                if due_s < self.skip_before_t - origin_t:
                    self.skipped += 1
                else:
                    messages += self._tick(due_s)
        self._now_s = max(self._now_s, time_s)
        return messages

    def _reach_s(self) -> float:
        return max([WINDOW_S, *(state.window_s for state in self._states.values())]) + MARGIN_S

    def _tracking(self, t: float) -> Tracking:
        """Of all that the windows from `t` on can reach."""
        if self._tracked is None:
            self._tracked = Tracking(self._buffer.between(t - self._reach_s(), math.inf))
        return self._tracked

    def _step(self, t: float) -> None:
        tracking = self._tracking(t)
        first, end = bisect_left(tracking.t, t - STEP_S), bisect_left(tracking.t, t)
        if end > first:
            levels = eye_levels(tracking.samples.pupil[first:end])
            self._pupil.observe(t, levels, self._whole_sitting)
            self._gaze_scale.let_pass(STEP_S)

    def _tick(self, t: float) -> list[Message]:
        self.seq += 1
        if self._summarised is None:
            self._summarised = Past(*self._pupil.summarise(t), self._gaze_scale.fault is not None)
        tracking, past = self._tracking(t), self._summarised
        window = Window(tracking, t - WINDOW_S, t, past)
        windows, states = {WINDOW_S: window}, {}
        for name, state in self._states.items():
            if state.window_s not in windows:
                windows[state.window_s] = Window(tracking, t - state.window_s, t, past)
            states[name] = self._estimate(name, state, windows[state.window_s])

        valid = window.seen_s("eyes") / min(t - self._person_began_s, WINDOW_S)
        quality = Quality(valid=round(min(valid, 1.0), 3), rate_hz=round(window.rate_hz, 1))
        messages: list[Message] = [self._state(t, states, quality)]
        labels = {name: estimate["label"] for name, estimate in states.items()}
        if labels != self._served:
            messages += changes(self._served, labels, t)
            self._served |= labels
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

    def _estimate(self, name: str, state: State, window: Window) -> Estimate:
        try:
            return state.estimate(window)
        except Exception:  # one broken model must not take the other states with it
            if not self.model_errors:
                log.exception("The state %s failed", name)
            self.model_errors += 1
            return no_estimate("model_error")

    def _calm_stretches(self, fix: inputs.FixReference) -> list[tuple[float, float]]:
        rests_s = fix.rests_s or ((-fix.calm_s, 0.0),)
        return [(self._now_s + start_s, self._now_s + end_s) for start_s, end_s in rests_s]

    def _remembered(self) -> Remembered:
        return Remembered(
            t=self._now_s,
            person_began_t=self._person_began_s,
            samples=SavedSamples.of(self._buffer.between(self._now_s - self._reach_s(), math.inf)),
            pupil=self._pupil,
            steadied={name: each.steady.memory for name, each in self._estimators.items()},
            served=list(self._served.items()),
        )

    def _recall(self, remembered: Remembered) -> None:
        samples = remembered.samples.block()
        self._buffer.clear()
        self._buffer.append(samples)
        if len(samples):
            self._last_sample_s = samples.t.item(-1)
        self._person_began_s, self._pupil = remembered.person_began_t, remembered.pupil
        self._served = dict(remembered.served)
        for name in remembered.steadied.keys() & self._estimators.keys():
            self._estimators[name].steady.memory = remembered.steadied[name]

    def _apply(self, item: inputs.Input) -> None:
        self._summarised = None
        if not isinstance(item, Light | inputs.Silence):
            self._tracked = None
        match item:
            case inputs.Luminance():
                self._pupil.report(self._now_s, item)
            case inputs.ScreenReading():
                self._pupil.read_screen(self._now_s, item)
            case inputs.ResetReference():
                self._pupil.reset_reference()
            case inputs.FixReference():
                self._pupil.fix_reference(self._now_s, self._calm_stretches(item), item.needed_s)
            case inputs.KnownReference(level=level):
                self._pupil.set_reference(self._now_s, level)
            case inputs.ScreenGeometry():
                self.screen, self._scale_is_stated = item.screen, item.scale_is_stated
            case inputs.ModelSwap(state=state, archive=bytes(archive)):
                self._estimators[state] = Estimator(Model(archive), self.settings)
            case inputs.ModelSwap(state=state):
                self._estimators.pop(state, None)
            case inputs.Memory(content=content):
                self._recall(Remembered.from_json(content, self._now_s))
            case inputs.NewPerson():
                self._buffer.clear()
                self._person_began_s = self._now_s
                self._gaze_scale = GazeScale()
                self._pupil = PupilHistory(self._buffer.pupil_unit)
                self._estimators = {s: Estimator(m, self.settings) for s, m in self.models.items()}
