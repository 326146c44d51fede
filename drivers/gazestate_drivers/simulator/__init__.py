"""A simulated person at a simulated tracker, scripted by a scenario."""

import math
import threading
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from gazestate_drivers.driver import Point, screen_deg
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import Item, Luminance, Marker, Rectangle, Regions
from gazestate_drivers.recording import Recording
from gazestate_drivers.replay import Replay
from gazestate_drivers.simulator.person import ANYWHERE, Area, Person
from gazestate_drivers.simulator.scenario import (
    Condition,
    Phase,
    Scenario,
    ScenarioError,
    first_problem,
    load_scenario,
)

__all__ = [
    "Condition",
    "Phase",
    "Scenario",
    "ScenarioError",
    "Simulation",
    "Simulator",
    "load_scenario",
    "simulate",
]

LIVE_STEP_S = 0.2  # how far ahead a paced simulation runs, and so how late a control acts
OWNER = "simulator"  # of a scenario's regions
INNER_SHARE = 0.6  # of a region's width and height, within which the person looks
BESIDE_DEG, BESIDE_REACH_DEG = 15.0, (5.0, 5.0)  # where they look beyond the screen's right edge
_NO_HINTS = ScreenHints()


class Simulation:
    """A scenario that the caller steps through, and may steer from any thread."""

    def __init__(self, scenario: Scenario | str = "", screen: ScreenHints = _NO_HINTS) -> None:
        self.screen = Screen.resolve(screen)
        self.scenario = load_scenario(scenario) if isinstance(scenario, str) else scenario
        self.now_s = 0.0
        self.ended = False
        self._phases = (cycle if self.scenario.loop else iter)(self.scenario.phases)
        self._phase = self.scenario.phases[0]
        self._phase_end_s = 0.0
        self._overrides: dict[str, Any] = {}
        self._layouts: dict[str, dict[str, Rectangle]] = {OWNER: self.scenario.regions}
        self._lock = threading.Lock()
        self._person: Person | None = None
        self._applied: Condition | None = None

    @property
    def condition(self) -> Condition:
        return self._with(self._overrides)

    @property
    def held(self) -> list[str]:
        """The fields of `Condition` that `control` has taken from the scenario."""
        return list(self._overrides)

    def control(self, **changes: Any) -> None:
        """Hold fields of `Condition` at these values; None hands one back to the scenario."""
        with self._lock:
            overrides = {k: v for k, v in (self._overrides | changes).items() if v is not None}
            try:
                self._with(overrides)
            except ValidationError as error:
                raise ScenarioError(first_problem(error)) from error
            if (name := changes.get("region")) and name not in (known := self._regions()):
                choice = ", ".join(map(repr, list(known)[:10])) or "none yet"
                raise ScenarioError(f"There is no region {name[:50]!r}. There are: {choice}.")
            self._overrides = overrides

    def see(self, item: Item) -> None:
        """Take note of an application's `Regions`, to look at them. Other items are passed over."""
        if isinstance(item, Regions):  # replaced whole, because other threads read it
            layouts = self._layouts | {item.owner: item.rectangles}
            self._layouts = {owner: layout for owner, layout in layouts.items() if layout}

    def step(self, duration_s: float) -> list[Item]:
        """The items of the next `duration_s` seconds; fewer or none once the scenario ends."""
        items: list[Item] = []
        until_s = round(self.now_s + duration_s, 9)
        while self.now_s < until_s and not self.ended:
            if self.now_s < self._phase_end_s:
                items += self._run(min(until_s, self._phase_end_s))
            elif phase := next(self._phases, None):
                self._phase = phase
                self._phase_end_s = round(self.now_s + phase.duration_s, 9)
                if phase.name and not self._overrides:  # it would name what is not happening
                    items.append(Marker(self.now_s, phase.name))
            else:
                self.ended = True
        return items

    def items(self, step_s: float) -> Iterator[Item]:
        while not self.ended:
            yield from self.step(step_s)

    def _with(self, overrides: dict[str, Any]) -> Condition:
        scripted = {name: getattr(self._phase, name) for name in Condition.model_fields}
        return Condition(**(scripted | overrides))

    def _regions(self) -> dict[str, Rectangle]:
        return {name: each for layout in self._layouts.values() for name, each in layout.items()}

    def _area(self, condition: Condition) -> Area:
        if condition.off_screen:
            return Area((self._to_deg(1, 0.5)[0] + BESIDE_DEG, 0), BESIDE_REACH_DEG)
        if condition.point:
            return Area(self._to_deg(*condition.point), (0, 0))
        if condition.region and (rectangle := self._regions().get(condition.region)):
            left, top, width, height = rectangle
            corners = np.array([self._to_deg(left, top), self._to_deg(left + width, top + height)])
            x, y = corners.mean(axis=0).tolist()
            reach_x, reach_y = (INNER_SHARE * np.ptp(corners, axis=0) / 2).tolist()
            return Area((x, y), (reach_x, reach_y))
        return ANYWHERE

    def _to_deg(self, x: float, y: float) -> Point:
        return screen_deg(self.screen, x, y, self.screen.distance_mm)

    def _run(self, until_s: float) -> Iterator[Item]:
        condition, before = self.condition, self._applied
        self._applied = condition
        self._person = self._person or Person(self.scenario, condition)
        self._person.change(self.now_s, condition, self._area(condition))
        if before is None and self.scenario.regions:
            yield Regions(self.now_s, self.scenario.regions, OWNER)
        relit = before is None or before.luminance_cd_m2 != condition.luminance_cd_m2
        if relit and self.scenario.report_luminance:
            yield Luminance(self.now_s, condition.luminance_cd_m2)
        rate_hz = self.scenario.rate_hz
        t = np.arange(math.floor(self.now_s * rate_hz), math.ceil(until_s * rate_hz) + 1) / rate_hz
        t = t[(t >= self.now_s) & (t < until_s)]
        self.now_s = until_s
        if len(t):
            yield self._person.track(t)


def simulate(scenario: Scenario | str = "") -> Iterator[Item]:
    """A scenario's items, as fast as they are taken. One that loops never ends."""
    return Simulation(scenario).items(step_s=10.0)


class Simulator(Replay):
    """A simulation as a `Source`, in real time or `speed` times faster."""

    def __init__(
        self,
        scenario: Scenario | str = "",
        speed: float = 1.0,
        loop: bool = False,
        screen: ScreenHints = _NO_HINTS,
    ) -> None:
        script = load_scenario(scenario) if isinstance(scenario, str) else scenario
        script = script.model_copy(update={"loop": loop or script.loop})
        self._simulation = simulation = Simulation(script, screen)
        self.control, self.see = simulation.control, simulation.see
        step_s = LIVE_STEP_S * max(1.0, speed / 10)
        recording = Recording(
            Path(), "Simulator", lambda: simulation.items(step_s), simulation.screen
        )
        super().__init__(recording, speed)
        self.status.name = f"sim:{scenario if isinstance(scenario, str) else ''}"
        self.status.simulated = True

    @property
    def condition(self) -> Condition:
        return self._simulation.condition

    @property
    def held(self) -> list[str]:
        return self._simulation.held
