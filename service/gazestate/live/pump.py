"""The engine's one owner, and the thread that moves the source's items through it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

from gazestate import model_choice, schemas
from gazestate.config import Config
from gazestate.live.dispatch import Dispatcher
from gazestate.live.pace import READ_S, Pace
from gazestate.live.recorder import NO_TIME, Recorder
from gazestate.live.reports import LINGER_S, SOURCE, Reports
from gazestate_drivers.inputs import (
    NOTE_PREFIX,
    Input,
    Item,
    Luminance,
    Marker,
    ModelSwap,
    NewPerson,
    Rested,
    ScreenGeometry,
    ScreenReading,
)
from gazestate_drivers.live.link import Link
from gazestate_drivers.replay import Replay
from gazestate_drivers.samples import Block
from gazestate_drivers.source import Source
from gazestate_models.engine import Engine
from gazestate_models.messages import Message, Reason, ReferenceStatus, StateMessage
from gazestate_models.model_file import Model

log = logging.getLogger(__name__)

NOW = NO_TIME  # as the `t` of an input: whatever time the engine has reached
STUCK_S = 30.0

Tap = Callable[[Item], None]
Rests = Sequence[tuple[float, float]]  # starts and ends, on the source's clock


class Pump:
    """Any thread may call it. Nothing waits for a disk or a subscriber while it holds its lock,
    and reading takes no lock, so the status is answered while a model is slow."""

    def __init__(self, config: Config, source: Source, dispatcher: Dispatcher) -> None:
        self._layers = model_choice.ModelLayers(config)
        if isinstance(source, Replay):
            pinned = self._layers.pinned
            self.settings = model_choice.recorded_settings(config, source.recording, pinned)
        else:
            self.settings = config.settings()
        self._screen = source.status.screen  # as the engine was last told
        self._scale_is_stated = isinstance(source, Replay) and source.recording.states_scale
        self._engine = Engine(
            self._layers.served.values(),
            self.settings,
            screen=self._screen,
            scale_is_stated=self._scale_is_stated,
        )
        self._engine.on_window = dispatcher.show_window
        self.reference = self._engine.reference_status()
        self.person = 0  # rises whenever one is forgotten
        self._source, self._dispatcher = source, dispatcher
        self._pace = Pace(source, dispatcher.clock, config.speed, self.settings.hop_s)
        self._recorder: Recorder | None = None
        self._taps: list[Tap] = []
        self._reports = Reports()
        self._readings: dict[int, ScreenReading] = {}  # the last of each screen
        self._is_named = False  # the session, whose person then stays the same
        self._lock = threading.Lock()
        self._thread = threading.Thread()
        self._ending = threading.Event()
        self._done_s = time.perf_counter()
        self._idle_due_s = self._sampled_s = -math.inf
        dispatcher.replace_state(self._blank("disconnected"))

    @property
    def models(self) -> dict[str, Model]:
        return self._engine.models

    @property
    def labels(self) -> Mapping[str, Sequence[str]]:
        return self._engine.labels

    @property
    def behind(self) -> bool:
        return self._pace.behind

    @property
    def healthy(self) -> bool:
        return self._thread.is_alive() and time.perf_counter() - self._done_s < STUCK_S

    def counts(self) -> dict[str, int]:
        engine = self._engine
        return {
            "states": engine.seq,
            "skipped_windows": self._pace.skipped,
            "model_errors": engine.model_errors,
            "dropped_samples": engine.dropped,
        }

    def start(self, after_read: Callable[[], None]) -> None:
        """`after_read` is called on the pump's thread, many times a second."""
        self._dispatcher.replace_state(self._blank("disconnected"))
        self._thread = threading.Thread(None, self._run, "pump", [after_read], daemon=True)
        self._thread.start()

    def end(self) -> None:
        self._ending.set()
        if self._thread.is_alive():
            self._thread.join(timeout=5)

    def mark(self, marker: Marker) -> float:
        """Return its `t` as messages count it."""
        with self._lock:
            (message,) = self._push(self._dated(marker))
        return message["t"]

    def give(self, item: Input) -> ReferenceStatus:
        """Return the reference as the input has left it."""
        with self._lock:
            self._push(self._dated(item))
            return self.reference

    def fix_reference(self, calm_s: float, rests: Rests) -> ReferenceStatus:
        with self._lock:
            self._push(self._engine.fix_reference_input(calm_s, rests))
            return self.reference

    def note_rests(self, rests: Rests) -> None:
        with self._lock:
            now_t = self._now_t
            self._push(Rested(now_t, tuple((start - now_t, end - now_t) for start, end in rests)))

    def report_light(self, teller: Hashable, light: Luminance) -> None:
        with self._lock:
            self._reports.take(teller, light, time.perf_counter())
            self._tell_light()

    def lose_teller(self, teller: Hashable) -> None:
        with self._lock:
            self._reports.note_gone(teller, time.perf_counter())

    def regions(self, owner: str | None) -> dict[str, schemas.Region]:
        """Those that are shown, and those that were in this session."""
        with self._lock:
            statistics, layouts = self._engine.region_statistics(owner), self._engine.regions
            rectangles = {
                name: list(rectangle)
                for each, layout in layouts.items()
                if owner in (None, each)
                for name, rectangle in layout.items()
            }
        return {
            name: schemas.Region(**figures, rectangle=rectangles.get(name))
            for name, figures in statistics.items()
        }

    def note(self, text: str) -> None:
        """A marker for the recording alone."""
        with self._lock:
            if self._recorder:
                self._recorder.write(self._dated(Marker(NOW, NOTE_PREFIX + text)))

    def add_tap(self, tap: Tap) -> None:
        """`tap` gets the present light and then every item. It must return at once."""
        with self._lock:
            self._taps.append(tap)
            for item in self._present_light():
                tap(item)

    def remove_tap(self, tap: Tap) -> None:
        with self._lock:
            self._taps = [other for other in self._taps if other != tap]

    def serve(self, personal: Sequence[Model]) -> None:
        """Lay a profile's models over the others."""
        with self._lock:
            self._serve(personal)

    def record(self, recorder: Recorder | None) -> None:
        """Write to this one from now on. The caller closes the one before."""
        with self._lock:
            self._record(recorder)

    def begin_person(
        self, personal: Sequence[Model], recorder: Recorder | None, is_named: bool
    ) -> None:
        """In one step, so that the recording holds every sample that this person is judged by."""
        with self._lock:
            self._record(None)
            self._is_named = is_named
            connected = self._source.status.connected
            self._reports.drop_unattended()
            if isinstance(self._source, Link) and not connected:
                self._reports.withdraw(SOURCE)
            self._tell_light()
            self._forget_person()
            self._serve(personal)
            self._record(recorder)
            self._dispatcher.forget(self._blank("warming_up" if connected else "disconnected"))

    def _run(self, after_read: Callable[[], None]) -> None:
        while not self._ending.is_set():
            try:
                items = self._read()
                read_s = time.perf_counter()
                with self._lock:
                    self._take(items, read_s)
                after_read()
                self._done_s = time.perf_counter()
            except Exception:  # stay up, and serve no value that may now be stale
                self._dispatcher.counts["internal_errors"] += 1
                log.exception("Unexpected error; please report it")
                with self._lock:
                    self._dispatcher.send([self._blank("disconnected")])
                self._ending.wait(min(self.settings.hop_s, 1.0))

    def _read(self) -> list[Item]:
        engine, wants = self._engine, self._dispatcher.wants
        with self._lock:
            engine.gaze_events = wants("fixation") or wants("blink")
            follows_gaze = engine.gaze_events or (wants("region") and bool(engine.regions))
        return self._pace.read(engine.origin_t, engine.now_t, wants("samples"), follows_gaze)

    def _take(self, items: list[Item], read_s: float) -> None:
        engine = self._engine
        engine.skip_before_t = max(engine.skip_before_t, self._pace.skip_before_t(engine.now_t))
        if (screen := self._source.status.screen) != self._screen:
            self._screen = screen
            self._push(ScreenGeometry(self._now_t, screen, self._scale_is_stated))
        for item in items:
            self._take_item(item, read_s)
        self._reports.age(read_s)
        self._tell_light()
        self._pace.count_skips(engine.skipped)
        if engine.origin_t is None and read_s >= self._idle_due_s:
            self._idle_due_s = read_s + self.settings.hop_s - READ_S / 2
            self._dispatcher.send([self._blank("disconnected")])

    def _take_item(self, item: Item, read_s: float) -> None:
        match item:
            case Block():
                self._sampled_s = read_s
                self._push(item, read_s)
            case Luminance():
                self._reports.take(SOURCE, item, read_s)
                self._tell_light(item.t)
            case ModelSwap():
                self._layers.note_recorded(item)
                if item.state not in self._layers.pinned:
                    self._push(item, read_s)
            case NewPerson() if math.isnan(item.origin_t):  # as a live source gives it
                self._change_sender(read_s)
            case NewPerson():  # the recording goes on with the light that it had then
                self._push(item, read_s)
                self._reports.withdraw(SOURCE)
                self._restate_light()
            case _:
                self._push(item, read_s)

    def _change_sender(self, read_s: float) -> None:
        self._reports.withdraw(SOURCE)
        if not self._is_named:  # one well after the last samples, or just now, is the newcomer's
            self._reports.drop_unattended(min(self._sampled_s + LINGER_S, read_s - LINGER_S))
        self._tell_light()
        if self._is_named:
            log.info("Another sender has taken over. The session is named, so its person stays.")
        else:
            log.info("Another sender has taken over, and counts as a new person.")
            self._forget_person()

    def _push(self, item: Item, read_s: float | None = None) -> list[Message]:
        messages, origin_t = self._engine.push(item), self._engine.origin_t or 0.0
        if messages:
            self._dispatcher.send(self._pace.timely(messages, origin_t), read_s)
        if messages or isinstance(item, Input):
            self.reference = self._engine.reference_status()
        if isinstance(item, ScreenReading):
            self._readings[item.screen] = item
        if self._recorder:
            self._recorder.write(item, messages, origin_t)
        for tap in self._taps:
            tap(item)
        self._dispatcher.show_samples(item, origin_t, self.reference["luminance_cd_m2"])
        return messages

    def _serve(self, personal: Sequence[Model]) -> None:
        self._layers.personal = model_choice.by_state(personal)
        served, wanted = self.models, self._layers.served
        for state in served.keys() - wanted.keys():
            self._push(self._dated(ModelSwap(NOW, state, None)))
        for state, model in wanted.items():
            if state not in served or served[state].sha256 != model.sha256:
                self._push(self._dated(ModelSwap(NOW, state, model.archive)))

    def _record(self, recorder: Recorder | None) -> None:
        """A recording opens with all that the engine knows, so that it stands alone."""
        self._recorder = recorder
        if recorder:
            for item in (*self._engine.opening_inputs(), *self._present_light()):
                recorder.write(item)

    def _forget_person(self) -> None:
        self.person += 1
        if (origin_t := self._engine.origin_t) is not None:  # else there is nobody to forget
            self._push(NewPerson(self._now_t, origin_t, self._engine.seq))
            self._restate_light()

    def _restate_light(self) -> None:
        """To an engine that has forgotten a person: the screen is as it was."""
        self._reports.forget_told()
        self._tell_light()
        for reading in self._present_readings():
            self._push(reading)

    def _tell_light(self, t: float | None = None) -> None:
        for light in self._reports.news(self._now_t if t is None else t):
            self._push(light)

    def _present_light(self) -> list[Input]:
        return [*self._reports.present(self._now_t), *self._present_readings()]

    def _present_readings(self) -> list[ScreenReading]:
        readings = self._readings.values()
        return [replace(each, t=self._now_t) for each in readings if each.cd_m2 is not None]

    @property
    def _now_t(self) -> float:
        return NOW if self._engine.now_t is None else self._engine.now_t

    def _dated(self, item: Input) -> Input:
        return replace(item, t=self._now_t) if item.t == NOW else item

    def _blank(self, reason: Reason) -> StateMessage:
        return self._dispatcher.blank(self._engine.idle_state(), reason)
