"""States without a daemon, for an application that has the gaze in its own Python process."""

import math
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gazestate.client import PATIENCE_S, State
from gazestate.config import load_config
from gazestate.model_choice import ModelLayers
from gazestate_drivers import inputs
from gazestate_drivers.column_map.batches import Batch, Batches
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.live.strays import Strays
from gazestate_drivers.readers.contents import Rows
from gazestate_drivers.readers.timeline import as_items
from gazestate_drivers.stale import StaleEyes
from gazestate_models.engine import Engine
from gazestate_models.messages import Message, Rectangles, ReferenceStatus, RegionStatistics

TOPICS = ("change", "fixation", "blink")
MAX_EVENTS = 100_000  # unread ones; a whole recording may be pushed at once
_RECTANGLES: TypeAdapter[dict[str, inputs.Rectangle]] = TypeAdapter(Rectangles)


class InProcess:
    """One person's samples in, their states out. Push from one thread at a time.

    The options are those of `gazestate analyze`, such as `hop=1`, `model=["fatigue.gsm"]` or
    `screen_px="1920x1080"`. `topics` names the messages that `events` gives besides those of the
    regions. Bad options and bad samples raise `GazestateError`.
    """

    def __init__(self, topics: Iterable[str] = (), **options: Any) -> None:
        topics = {topics} if isinstance(topics, str) else set(topics)
        if unknown := topics - {"region", *TOPICS}:
            raise GazestateError(f"There is no topic {min(unknown)!r}. Use {', '.join(TOPICS)}.")
        config = load_config(**options)
        self._engine = Engine(ModelLayers(config).served.values(), config.settings())
        self._engine.gaze_events = not topics.isdisjoint(("fixation", "blink"))
        self._topics = {"region", *topics}
        self._screen = config.screen()
        self._batches = Batches(self._screen)
        self._waiting: list[Batch] = []
        self._strays = Strays()
        self._stale_eyes = StaleEyes()
        self._events: deque[Message] = deque(maxlen=MAX_EVENTS)
        self._region: str | None = None
        self._newest = (State(), -math.inf, -math.inf)  # with both clocks' readings

    @property
    def reference(self) -> ReferenceStatus:
        """As in the daemon's status: its `kind`, the `warm_up_s` still needed, and more."""
        return self._engine.reference_status()

    @property
    def dropped_samples(self) -> int:
        """Those with a stray time, or none later than the one before, as a frame loop sends."""
        return self._strays.dropped

    @property
    def region(self) -> str | None:
        """Which region is looked at now. It does not wait for the next state."""
        return None if self.latest().seq is None else self._region

    def push(self, **columns: Any) -> list[State]:
        """Take samples, and return the states that have become due, oldest first.

        Each argument is a column of the table format, such as `t` (seconds on any clock),
        `left_x_deg` or `left_pupil_mm`: a number for one sample, or an array (n,) for many.
        None and NaN are missing.
        """
        batch = self._batches.read(columns)
        if self._can_wait(batch):
            self._waiting.append(batch)
            return []
        return self._catch_up() + self._take(batch)

    def latest(self) -> State:
        """The newest state, or an empty one once the samples have stopped. For any thread."""
        state, made_s, made_wall_s = self._newest
        # Only the wall clock runs on while the computer sleeps.
        age_s = max(time.perf_counter() - made_s, time.time() - made_wall_s)
        return state if age_s <= PATIENCE_S + self._engine.settings.hop_s else State()

    def events(self) -> list[Message]:
        """The messages since the last call: of the regions, and of the `topics`."""
        return [self._events.popleft() for _ in range(len(self._events))]

    def set_regions(self, regions: Mapping[str, Sequence[float]]) -> None:
        """Replace the regions: left, top, width and height, in shares of the screen."""
        try:
            rectangles = _RECTANGLES.validate_python(regions)
        except ValidationError as error:
            problem = error.errors()[0]
            place = "".join(f" {str(name)[:50]!r}" for name in problem["loc"][:1])
            raise GazestateError(
                f"The regions are refused:{place} {problem['msg']}. Give each name its left, top, "
                "width and height, in shares of the screen."
            ) from None
        self._give(inputs.Regions(self._now_t(), rectangles))

    def region_statistics(self) -> dict[str, RegionStatistics]:
        """For each region so far: `dwell_s`, `visits`, the mean `scores` and more."""
        return self._engine.region_statistics()

    def report_luminance(self, luminance: float | None) -> None:
        """How bright the screen is from the newest sample on, from 0 (black) to 1 (white).

        None withdraws the report.
        """
        if luminance is not None and not 0 <= luminance <= 1:
            raise GazestateError("Luminance runs from 0 to 1.")
        cd_m2 = None if luminance is None else self._screen.cd_m2(luminance)
        self._give(inputs.Luminance(self._now_t(), cd_m2))

    def reset_reference(self) -> None:
        """Learn the person's reference afresh."""
        self._give(inputs.ResetReference(self._now_t()))

    def fix_reference(self, calm_s: float = 60.0) -> ReferenceStatus:
        """Take the `calm_s` seconds just past as the reference, and stop adapting it.

        The result's `valid_s` says how many seconds of pupil it rests on. Too few raise.
        """
        self._catch_up()
        self._give(self._engine.fix_reference_input(calm_s))
        return self.reference

    def _can_wait(self, batch: Batch) -> bool:
        """A frame loop's samples cost far less if converted together, once something is due."""
        if len(batch.t) != 1 or batch.inputs:
            return False
        if self._waiting and batch.signals is not self._waiting[0].signals:
            return False
        last_t = self._waiting[-1].t[0] if self._waiting else self._strays.sound_from_t
        return bool(last_t < batch.t[0] < self._engine.due_t)

    def _catch_up(self) -> list[State]:
        waiting, self._waiting = self._waiting, []
        return self._take(Batch.join(waiting)) if waiting else []

    def _take(self, batch: Batch) -> list[State]:
        block = batch.block()
        self._strays, blocks, light = self._strays.after(block, batch.inputs)
        if batch.signals.has_gaze and batch.signals.screen != self._engine.screen:
            self._give(inputs.ScreenGeometry(self._now_t(), batch.signals.screen))
        rows = [Rows(block[:0], markers=light), *map(Rows, map(self._stale_eyes.blank, blocks))]
        return [state for item in as_items(rows) for state in self._give(item)]

    def _give(self, item: inputs.Item) -> list[State]:
        states = []
        for message in self._engine.push(item):
            if message["type"] == "state":
                states.append(State.from_message(message))
                self._newest = (states[-1], time.perf_counter(), time.time())
            elif message["type"] in self._topics:
                self._events.append(message)
            if message["type"] == "region":
                self._region = message["region"] if message["event"] == "enter" else None
        return states

    def _now_t(self) -> float:
        self._catch_up()
        return self._engine.now_t or 0.0
