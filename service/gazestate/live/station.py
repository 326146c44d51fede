"""One tracker's daemon: all that applications and pages can ask of it."""

import asyncio
import json
import logging
import threading
import time
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gazestate import model_choice, profiles, schemas
from gazestate.config import Config
from gazestate.live.clock import DaemonClock
from gazestate.live.dispatch import Dispatcher
from gazestate.live.forcing import Forcing
from gazestate.live.layouts import Layouts
from gazestate.live.light import LightSources
from gazestate.live.markers import Markers
from gazestate.live.pace import MAX_AGE_S
from gazestate.live.pump import NOW, Pump, Rests
from gazestate.live.recorder import Recorder
from gazestate.live.screens import is_wayland
from gazestate.outputs import Output
from gazestate.outputs.hub import Hub, Subscriber, encode
from gazestate_drivers import inputs
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.simulator import Simulator
from gazestate_drivers.source import Source
from gazestate_models.check.result import CheckResult
from gazestate_models.messages import ReferenceStatus, StateMessage
from gazestate_models.model_file import Model

log = logging.getLogger(__name__)

STATUS_EVERY_S = 1.0


class Station:
    """Any thread may call it, but only the event loop's may `subscribe`."""

    def __init__(self, config: Config, source: Source, outputs: Sequence[Output] = ()) -> None:
        self.config, self.source = config, source
        self.version = version("gazestate")
        self.clock = DaemonClock()
        self.session = schemas.Session(number=1, name=None, values={})
        self.profile = self._spelling(config.profile)

        self._hub, self._forcing = Hub(), Forcing()
        self._dispatcher = Dispatcher(self._hub, outputs, self.clock, self._forcing)
        self._pump = Pump(config, source, self._dispatcher)
        self._light = LightSources(config, source.status, self._pump)
        self._layouts = Layouts(self._pump)
        self.counts = self._hub.counts
        self.mark = Markers(self._pump, source, self.clock).place
        self.report_luminance = self._light.report
        self.set_regions, self.regions = self._layouts.replace, self._pump.regions
        self.history, self.markers = self._dispatcher.states, self._dispatcher.markers
        self.note_rests = self._pump.note_rests
        self.add_tap, self.remove_tap = self._pump.add_tap, self._pump.remove_tap

        # For sessions, profiles and files. The pump's thread never takes it, so a disk may be slow.
        self._lock = threading.RLock()
        self._recorder: Recorder | None = None  # the last one, open or not
        self._not_recording: str | None = None  # why the session's file could not be made
        self._previous: Recorder | None = None  # the last that a new session or file closed
        self._check: tuple[int, CheckResult] | None = None  # with whose it is
        self._started_s = self._status_due_s = time.perf_counter()
        self._condition: object = None
        if self.simulator:
            self.add_tap(self.simulator.see)
        if config.record:
            self.start_recording()

    def start(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        """`loop` is the one that subscribers live on."""
        self._hub.loop = loop
        self._pump.start(self._after_read)

    def close(self) -> None:
        self._pump.end()
        self._light.close()
        self.stop_recording()

    @property
    def healthy(self) -> bool:
        return self._pump.healthy

    @property
    def state(self) -> StateMessage:
        """The newest state, or one without values if that is too old."""
        return self._fresh(self._dispatcher.state)

    @property
    def simulator(self) -> Simulator | None:
        return self.source if isinstance(self.source, Simulator) else None

    @property
    def models(self) -> dict[str, Model]:
        return self._pump.models

    @property
    def forced(self) -> dict[str, str]:
        return self._forcing.labels

    @property
    def clients(self) -> int:
        return len(self._hub)

    @property
    def recording(self) -> dict[str, Any]:
        none = {"active": False, "path": None, "samples": 0, "error": self._not_recording}
        recorder, previous = self._recorder, self._previous
        return (recorder.status() if recorder else none) | {
            "previous": previous.status() if previous else None
        }

    @property
    def check(self) -> CheckResult | None:
        """Of the present person."""
        person, result = self._check or (None, None)
        return result if person == self._pump.person else None

    def status(self) -> schemas.Status:
        pump, quality, source = self._pump, self.state["quality"], self.source.status
        counts = {**dict.fromkeys(schemas.Counts.model_fields, 0), **self.counts, **pump.counts()}
        dropped = source.dropped + counts.pop("dropped_samples")
        rate_hz = quality["rate_hz"] if source.connected else 0.0
        return schemas.Status(
            type="status",
            version=self.version,
            uptime_s=round(time.perf_counter() - self._started_s, 1),
            clients=self.clients,
            hop_s=pump.settings.hop_s,
            behind=pump.behind,
            profile=self.profile,
            session=self.session,
            forced=self.forced,
            source=replace(source, dropped=dropped, rate_hz=rate_hz),
            quality=quality,
            states={
                state: schemas.ServedState(labels=[*labels])
                for state, labels in pump.labels.items()
            },
            reasons=self._dispatcher.reasons,
            models={
                state: schemas.ServedModel.of(model, pump.settings)
                for state, model in self.models.items()
            },
            reference=pump.reference,
            light=self._light.status(),
            wayland=is_wayland(),
            check=self.check,
            recording=schemas.Recording(**self.recording),
            latency_ms=schemas.Latency.of(self._hub.latencies_s),
            counts=schemas.Counts(**counts),
        )

    @contextmanager
    def subscribe(self, topics: Collection[str], sets: Sequence[str]) -> Iterator[Subscriber]:
        """A queue of messages that begins with the present status and state."""
        with self._hub.subscribe(topics, sets) as subscriber:
            if "status" in topics:
                subscriber.put(self.status().model_dump_json(), time.perf_counter())
            if "state" in topics:
                subscriber.put(
                    encode(self._fresh(json.loads(self._hub.state))).text, time.perf_counter()
                )
            yield subscriber

    def forget_stream(self, stream: Hashable) -> None:
        """It has closed, and its regions and reports of the light end with it."""
        self._layouts.withdraw_sent_by(stream)
        self._pump.lose_teller(stream)

    def keep_check(self, result: CheckResult, session_number: int) -> bool:
        """False if that session is over."""
        with self._lock:
            if session_number != self.session.number:
                return False
            self._check = self._pump.person, result
            self._pump.note(result.note())
        return True

    def reset_reference(self) -> ReferenceStatus:
        return self._pump.give(inputs.ResetReference(NOW))

    def fix_reference(self, calm_s: float, rests: Rests = ()) -> ReferenceStatus:
        """To the calm stretch just past, or to the `rests` in it."""
        if self._dispatcher.reasons.get("workload") == "no_pupil":
            raise GazestateError("This source gives no pupil, so there is no reference to fix.")
        return self._pump.fix_reference(calm_s, rests)

    def use_profile(self, name: str | None, models: Sequence[Model]) -> None:
        """Serve `models` over those that the daemon was launched with."""
        with self._lock:
            self._pump.serve(models)
            self.profile = self._spelling(name)

    def force(self, state: str, label: str, duration_s: float | None) -> None:
        if (labels := self._pump.labels.get(state)) is None:
            raise GazestateError(f"No such state. Choose from: {', '.join(self._pump.labels)}.")
        if label not in labels:
            raise GazestateError(f"{state} has no such label. Choose from: {', '.join(labels)}.")
        self._forcing.force(state, label, duration_s)
        self._note(f"forced {state} to {label}")

    def release(self, state: str | None = None) -> None:
        """Stop forcing one state, or all."""
        for forced in self.forced:
            if state in (None, forced) and self._forcing.release(forced):
                self._note(f"released {forced}")

    def start_recording(self, name: str | None = None) -> Path:
        """Begin a new file, and end the one before."""
        with self._lock:
            recorder = self._open_recorder(name or self.session.name, self.session.values)
            self._pump.record(recorder)
            for state, label in self.forced.items():
                self._note(f"forced {state} to {label}")
            if check := self.check:
                self._pump.note(check.note())
            self._replace_recorder(recorder)
        return recorder.path

    def stop_recording(self) -> None:
        """Returns once the file is complete."""
        with self._lock:
            self._pump.record(None)
            self._replace_recorder(self._recorder)

    def discard_recording(self, path: Path) -> None:
        """Delete one of this station's files, which may still be open."""
        with self._lock:
            if self._recorder and self._recorder.path == path:
                self.stop_recording()
                self._recorder = None
            if self._previous and self._previous.path == path:
                self._previous = None
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise GazestateError(f"Cannot delete {path}: {error.strerror}.") from error

    def begin_session(
        self, name: str | None, profile: str | None, values: Mapping[str, str] | None = None
    ) -> None:
        """A new participant, in a file of their own if the daemon records."""
        models = model_choice.profile_models(self.config, profile)
        with self._lock:
            session = self._next_session(name, values or {})
            recorder, failure = None, None
            if self.config.record or (self._recorder and not self._recorder.closed):
                try:
                    recorder = self._open_recorder(name, session.values)
                except GazestateError as error:
                    failure = str(error)
            self._begin_person(session, profile, models, recorder)
            if failure:
                self._previous = self._recorder or self._previous
                self._recorder, self._not_recording = None, failure
                log.error("The session is not being recorded. %s", failure)
                raise GazestateError(f"The session began, but is not recorded. {failure}")

    def end_session(self) -> None:
        with self._lock:
            self._begin_person(self._next_session(None, {}), None, [], None)

    def _next_session(self, name: str | None, values: Mapping[str, str]) -> schemas.Session:
        return schemas.Session(number=self.session.number + 1, name=name, values=dict(values))

    def _begin_person(
        self,
        session: schemas.Session,
        profile: str | None,
        models: list[Model],
        recorder: Recorder | None,
    ) -> None:
        self.release()
        self._pump.begin_person(models, recorder, is_named=session.name is not None)
        self.session = session
        self.profile = self._spelling(profile)
        self._replace_recorder(recorder or self._recorder)

    def _spelling(self, profile: str | None) -> str | None:
        return profile and profiles.stored_name(self.config.data_dir, profile)

    def _open_recorder(self, name: str | None, values: Mapping[str, str]) -> Recorder:
        folder = self.config.record or self.config.data_dir / "recordings"
        settings = self._pump.settings.model_dump()
        recorder = Recorder(folder, name, settings, self.source.status, values)
        log.info("Recording to %s", recorder.path)
        return recorder

    def _replace_recorder(self, shown: Recorder | None) -> None:
        """Close the file that the pump has let go of."""
        last, self._recorder, self._not_recording = self._recorder, shown, None
        if last is None or last.closed:
            return
        last.close()
        if last.is_empty and not last.error:  # such as the file before the first participant
            log.info("Nobody was recorded in %s, so it is not kept", last.path)
            with suppress(OSError):
                last.path.unlink()
            if last is shown:
                self._recorder = None
        elif last is not shown:
            self._previous = last

    def _fresh(self, state: StateMessage) -> StateMessage:
        """After a suspension, a request can be answered before the pump has caught up."""
        between_s = self._pump.settings.hop_s / min(self.config.speed, 1)
        if self.clock.unix() - (state["unix"] or 0.0) > between_s + MAX_AGE_S:
            return self._dispatcher.blank(state, "disconnected")
        return state

    def _note(self, text: str) -> None:
        """For the recording, whose states stay the true ones."""
        log.info("Labels: %s", text)
        self._pump.note(text)

    def _after_read(self) -> None:
        self._light.watch()
        for state in self._forcing.expired():
            self.release(state)
        if not self._dispatcher.wants("status"):
            return
        source, recording = self.source.status, self.recording
        condition = (
            source.connected, source.problem, self.profile, self.session, self.forced,
            recording["active"], recording["path"], self._previous, self._pump.reference["kind"],
            self._pump.behind, self._dispatcher.reasons, self.check,
        )  # fmt: skip
        now_s = time.perf_counter()
        if condition != self._condition or now_s >= self._status_due_s:
            self._condition, self._status_due_s = condition, now_s + STATUS_EVERY_S
            self._dispatcher.publish([self.status().model_dump()])
