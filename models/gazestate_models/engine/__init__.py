"""Samples in, messages out. Serving, replay, analysis and training all run this."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from gazestate_drivers import inputs
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import Screen
from gazestate_drivers.samples import Block
from gazestate_models import features
from gazestate_models.engine.intake import MAX_CLOCK_S, Intake
from gazestate_models.engine.observer import WINDOW_S, Observer
from gazestate_models.engine.schedule import TIME_DECIMALS, Schedule
from gazestate_models.features.window import Window
from gazestate_models.gaze.follower import Place
from gazestate_models.messages import (
    Estimate,
    FeaturesMessage,
    MarkerMessage,
    Message,
    Quality,
    ReferenceStatus,
    RegionStatistics,
    StateMessage,
    changes,
    no_estimate,
)
from gazestate_models.model_file import Model
from gazestate_models.pupil.summary import Levels
from gazestate_models.settings import Settings

__all__ = ["WINDOW_S", "Engine", "features_message"]

log = logging.getLogger(__name__)

MAX_TICKED_GAP_S = 7200.0  # a longer gap is crossed without states

LightInput = inputs.Luminance | inputs.ScreenReading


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
    Unless it `follows_gaze`, it serves its models alone, which is quicker. For a `whole_sitting`
    it forgets none of the pupil's levels, for a caller that looks back.
    """

    def __init__(
        self,
        models: Iterable[Model],
        settings: Settings | None = None,
        feature_sets: Sequence[str] = (),
        *,
        screen: Screen | None = None,
        scale_is_stated: bool = False,
        follows_gaze: bool = True,
        whole_sitting: bool = False,
    ) -> None:
        self.settings = settings or Settings()
        self.feature_sets = feature_sets
        self.gaze_events = False  # whether to make `fixation` and `blink` messages
        self.on_window: Callable[[Window], None] | None = None  # gets each state's 10 s window
        self.skip_before_t = -math.inf  # on the source's clock; for a caller that fell behind
        self.seq = self.skipped = 0

        self._intake = Intake()
        self._observer = Observer(models, self.settings, follows_gaze, whole_sitting)
        self._observer.apply(0.0, inputs.ScreenGeometry(0.0, screen, scale_is_stated))
        self._waiting_light: deque[tuple[float, LightInput]] = deque()  # on the source's clock
        # Other private times are in seconds since `origin_t`.
        self._schedule = Schedule(self.settings.hop_s)
        self._now_s = 0.0

    @property
    def origin_t(self) -> float | None:
        return self._intake.origin_t

    @property
    def now_t(self) -> float | None:
        return self._intake.now_t

    @property
    def due_t(self) -> float:
        """When the next message can be due, on the source's clock."""
        return (self.origin_t or 0.0) + self._due_s()

    @property
    def dropped(self) -> int:
        return self._intake.dropped

    @property
    def model_errors(self) -> int:
        return self._observer.errors

    @property
    def models(self) -> dict[str, Model]:
        return {state: estimator.model for state, estimator in self._observer.estimators.items()}

    @property
    def labels(self) -> dict[str, Sequence[str]]:
        """What each state can serve."""
        return {name: state.labels for name, state in self._observer.states.items()}

    @property
    def screen(self) -> Screen | None:
        return self._observer.gaze.screen

    @property
    def regions(self) -> dict[str, dict[str, inputs.Rectangle]]:
        """Each owner's regions."""
        return {owner: shown.by_name for owner, shown in self._observer.gaze.visits.owners.items()}

    @property
    def pupil_levels(self) -> Levels:
        """Each half second's log diameter of both eyes, with the light taken out."""
        return self._observer.pupil.series.levels

    def push(self, item: inputs.Item) -> list[Message]:
        """Take samples or another input, and return the messages that have become due."""
        if isinstance(item, Block):
            return self._push_block(item)
        if isinstance(item, inputs.Marker):
            since_s = 0.0 if self.origin_t is None else item.t - self.origin_t
            return [MarkerMessage(type="marker", t=round(since_s, TIME_DECIMALS), text=item.text)]
        if isinstance(item, inputs.NewPerson) and self.origin_t is None:
            self._intake.origin_t, self.seq = item.origin_t, item.seq
            self._jump_to(item.t - item.origin_t)
        messages = self.advance(item.t)
        if isinstance(item, inputs.Regions):
            messages += self._observer.gaze.set_regions(item.owner, item.rectangles)
        elif isinstance(item, inputs.NewPerson):
            messages += self._observer.gaze.forget_person()
        self._observer.apply(self._now_s, item)
        return messages

    def run(self, items: Iterable[inputs.Item]) -> Iterator[Message]:
        """The messages of pushing each item, but quicker, as small blocks wait for a batch."""
        intake = self._intake
        for item in items:
            if isinstance(item, Block) and len(item) and intake.fits(item):
                intake.add(item)
            elif isinstance(item, LightInput) and intake.waiting and intake.origin_t is not None:
                self._waiting_light.append((max(item.t, intake.waiting[-1].t.item(-1)), item))
            else:
                yield from self._flush()
                yield from self.push(item)
            if intake.full:
                yield from self._flush()
        yield from self._flush()

    def advance(self, t: float) -> list[Message]:
        """Let time pass until `t`, on the source's clock, with no samples."""
        messages = self._flush()
        if self.origin_t is not None and abs(t) < MAX_CLOCK_S:
            self._intake.note_time(t)
            messages += self._run_until(t - self.origin_t)
        return messages

    def window(self, duration_s: float, alone: bool = False) -> Window:
        """The window that ends now. If `alone`, workload's feature sees no earlier pupil."""
        self._flush()
        return self._observer.window(self._now_s - duration_s, self._now_s, alone)

    def idle_state(self) -> StateMessage:
        """What there is to say before the first sample."""
        states = {state: no_estimate("disconnected") for state in self._observer.states}
        quality = Quality(valid=0.0, rate_hz=0.0)
        return self._state(self._now_s, states, quality, (None, "disconnected"))

    def region_statistics(self, owner: str | None = None) -> dict[str, RegionStatistics]:
        """This person's looks at one owner's regions, or at everyone's, pooled by name."""
        return self._observer.gaze.statistics(self._observer.states, owner)

    def reference_status(self) -> ReferenceStatus:
        return self._observer.pupil.status(self._now_s)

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
        if (seen_s := self._observer.pupil.calm_s(self._now_s, fix)) < fix.needed_s:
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
            inputs.ScreenGeometry(t, self.screen, self._observer.gaze_scale.is_stated),
            *(inputs.Regions(t, each, owner) for owner, each in self.regions.items()),
        ]
        if self.origin_t is None:
            return set_up
        opening = [inputs.NewPerson(t, self.origin_t, self.seq), *set_up]
        if remembered := self._observer.remembered(self._now_s):
            opening.append(inputs.Memory(t, remembered.to_json()))
        return opening

    def _due_s(self) -> float:
        return min(self._schedule.due_s, self._observer.gaze.due_t(self.gaze_events))

    def _push_block(self, block: Block) -> list[Message]:
        """Live blocks are tiny, so they wait until something is due and are handled together."""
        if not len(block):
            return []
        intake = self._intake
        messages = [] if intake.fits(block) else self._flush()
        intake.add(block)
        newest_t = float(block.t.max())
        if intake.origin_t is None or intake.full or not newest_t - intake.origin_t < self._due_s():
            return messages + self._flush()
        intake.note_time(newest_t)
        return messages

    def _flush(self) -> list[Message]:
        messages: list[Message] = []
        if not self._intake.waiting:
            return messages
        for batch in self._intake.batches(self._observer.last_sample_s, self._now_s):
            messages += self._run_until(batch.t.item(0))
            self._observer.take(batch)
            messages += self._run_until(batch.t.item(-1))
        if self._waiting_light:
            messages += self.advance(self._waiting_light[-1][0])
            self._apply_light(math.inf)
        return messages

    def _apply_light(self, before_s: float) -> None:
        waiting, origin_t = self._waiting_light, self.origin_t or 0.0
        while waiting and waiting[0][0] - origin_t < before_s:
            t, light = waiting.popleft()
            self._observer.apply(t - origin_t, light)

    def _jump_to(self, time_s: float) -> None:
        self._now_s = time_s
        self._schedule.resume_after(time_s)

    def _run_until(self, time_s: float) -> list[Message]:
        if time_s - self._now_s > MAX_TICKED_GAP_S:
            self._jump_to(time_s)
        messages: list[Message] = []
        schedule, observer, origin_t = self._schedule, self._observer, self.origin_t or 0.0
        while (due_s := schedule.due_s) <= time_s:
            if self._waiting_light:
                self._apply_light(due_s)
            if due_s == schedule.step_s:
                observer.step(due_s)
                in_gap = observer.last_sample_s < due_s
                schedule.step_after(min(schedule.tick_s, time_s) if in_gap else due_s)
            if due_s == schedule.tick_s:
                schedule.pass_tick()
                if due_s < self.skip_before_t - origin_t:
                    self.skipped += 1
                else:
                    messages += self._tick(due_s)
        self._now_s = max(self._now_s, time_s)
        return messages + self._gaze_until(time_s)

    def _gaze_until(self, t: float) -> list[Message]:
        if not self._observer.follows_gaze:
            return []
        return [*self._observer.gaze.advance(t, self.gaze_events)]

    def _tick(self, t: float) -> list[Message]:
        self.seq += 1
        observer, messages = self._observer, self._gaze_until(t)
        states, window = observer.estimate(t)
        observer.gaze.credit(t, states)
        quality, place = observer.quality(window), observer.gaze.place(window)
        messages.append(self._state(t, states, quality, place))
        labels = {name: estimate["label"] for name, estimate in states.items()}
        if labels != observer.served:
            messages += changes(observer.served, labels, t)
            observer.served |= labels
        if self.feature_sets:
            messages.append(features_message(window, self.feature_sets))
        if self.on_window:
            self.on_window(window)
        return messages

    def _state(
        self, t: float, states: dict[str, Estimate], quality: Quality, place: Place
    ) -> StateMessage:
        return {
            "type": "state",
            "seq": self.seq,
            "t": t,
            "unix": None,
            "states": states,
            "quality": quality,
            "light": self._observer.pupil.light_known,
            "gaze": place[0],
            "gaze_reason": place[1],
        }
