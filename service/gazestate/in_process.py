"""States without a daemon, for an application that has the gaze in its own Python process."""

import math
import time
from typing import Any

from gazestate.client import PATIENCE_S, State
from gazestate.config import load_config
from gazestate.model_choice import ModelLayers
from gazestate_drivers import inputs
from gazestate_drivers.column_map.batches import Batches
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.live.strays import Strays
from gazestate_drivers.readers.contents import Rows
from gazestate_drivers.readers.timeline import as_items
from gazestate_drivers.stale import StaleEyes
from gazestate_models.engine import Engine
from gazestate_models.messages import ReferenceStatus


class InProcess:
    """One person's samples in, their states out. Push from one thread at a time.

    The options are those of `gazestate analyze`, such as `hop=1`, `model=["fatigue.gsm"]` or
    `screen_px="1920x1080"`. Bad options and bad samples raise `GazestateError`.
    """

    def __init__(self, **options: Any) -> None:
        config = load_config(**options)
        self._engine = Engine(ModelLayers(config).served.values(), config.settings())
        self._screen = config.screen()
        self._batches = Batches(self._screen)
        self._strays = Strays()
        self._stale_eyes = StaleEyes()
        self._newest = (State(), -math.inf, -math.inf)  # with both clocks' readings

    @property
    def reference(self) -> ReferenceStatus:
        """As in the daemon's status: its `kind`, the `warm_up_s` still needed, and more."""
        return self._engine.reference_status()

    @property
    def dropped_samples(self) -> int:
        """Those with a stray time, or none later than the one before, as a frame loop sends."""
        return self._strays.dropped

    def push(self, **columns: Any) -> list[State]:
        """Take samples, and return the states that have become due, oldest first.

        Each argument is a column of the table format, such as `t` (seconds on any clock),
        `left_x_deg` or `left_pupil_mm`: a number for one sample, or an array (n,) for many.
        None and NaN are missing.
        """
        batch = self._batches.read(columns)
        block = batch.block()
        self._strays, blocks, light = self._strays.after(block, batch.inputs)
        rows = [Rows(block[:0], markers=light), *map(Rows, map(self._stale_eyes.blank, blocks))]
        states = [
            State.from_message(message)
            for item in as_items(rows)
            for message in self._engine.push(item)
            if message["type"] == "state"
        ]
        if states:
            self._newest = (states[-1], time.perf_counter(), time.time())
        return states

    def latest(self) -> State:
        """The newest state, or an empty one once the samples have stopped. For any thread."""
        state, made_s, made_wall_s = self._newest
        # Only the wall clock runs on while the computer sleeps.
        age_s = max(time.perf_counter() - made_s, time.time() - made_wall_s)
        return state if age_s <= PATIENCE_S + self._engine.settings.hop_s else State()

    def report_luminance(self, luminance: float) -> None:
        """How bright the screen is from the newest sample on, from 0 (black) to 1 (white)."""
        if not 0 <= luminance <= 1:
            raise GazestateError("Luminance runs from 0 to 1.")
        self._engine.push(inputs.Luminance(self._now_t(), self._screen.cd_m2(luminance)))

    def reset_reference(self) -> None:
        """Learn the person's reference afresh."""
        self._engine.push(inputs.ResetReference(self._now_t()))

    def fix_reference(self, calm_s: float = 60.0) -> None:
        """Take the `calm_s` seconds just past as the reference, and stop adapting it."""
        self._engine.push(inputs.FixReference(self._now_t(), calm_s))
        if self.reference["kind"] != "fixed" or self.reference["age_s"]:
            raise GazestateError(f"Too little pupil was pushed in the last {calm_s:g} s.")

    def _now_t(self) -> float:
        return self._engine.now_t or 0.0
