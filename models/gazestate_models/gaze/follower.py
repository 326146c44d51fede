"""The engine's one door to fixations, regions, presence and drowsiness."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Rectangle
from gazestate_drivers.samples import Block
from gazestate_models.features.detector import MAX_BLINK_S, Detector, Event, Finding
from gazestate_models.features.window import Window
from gazestate_models.gaze import drowsiness, presence
from gazestate_models.gaze.drowsiness import Eyelids
from gazestate_models.gaze.presence import LOOK_STEP_S, Whereabouts
from gazestate_models.gaze.visits import Look, Visits
from gazestate_models.messages import (
    BlinkMessage,
    Estimate,
    FixationMessage,
    GazeMessage,
    GazePlace,
    Reason,
    RegionStatistics,
)

STEP_S = LOOK_STEP_S / 4  # between judgements of the region; it adds half of itself to the latency
HELD_S = MAX_BLINK_S + 0.3  # a place outlasts the longest blink, with the lid's drag around it
SHARE_DECIMALS, DEG_DECIMALS, TIME_DECIMALS = 4, 2, 6

Place = tuple[GazePlace | None, Reason | None]  # a state message's `gaze` and `gaze_reason`


@dataclass
class Rule:
    """A state that needs no model file."""

    labels: Sequence[str]
    window_s: float
    estimate: Callable[[Window], Estimate]


@dataclass
class GazeFollower:
    """Takes each block before the times in it, and tells at a time what was known before it.

    Its steps lie on a grid of their own, so neither the blocks nor the hop change a result.
    """

    screen: Screen | None = None
    detector: Detector = field(default_factory=Detector)
    visits: Visits = field(default_factory=Visits)
    whereabouts: Whereabouts = field(default_factory=Whereabouts)
    eyelids: Eyelids = field(default_factory=Eyelids)
    fixation: Finding | None = None  # the latest that is known
    look: Look | None = None  # at `now_t`
    now_t: float = 0.0

    def take(self, block: Block) -> None:
        """Samples in range. `advance` must have reached the last sample before them."""
        self.detector.push(block)
        self.eyelids.take(block)

    def due_t(self, events: bool) -> float:
        """When to `advance` next, so that messages come promptly; infinite if none are wanted."""
        return _next_on_grid(self.now_t, STEP_S) if events or self.visits.owners else math.inf

    def advance(self, t: float, events: bool) -> list[GazeMessage]:
        """The messages up to `t`. Those of fixations and blinks are made only for `events`."""
        messages: list[GazeMessage] = []
        if t <= self.now_t:
            return messages
        self.detector.advance(t)
        screen, found = self.screen, self.detector.found
        step_s = STEP_S if self.visits.owners else LOOK_STEP_S
        while self.now_t < t:
            step_t = _next_on_grid(self.now_t, step_s)
            if not (self.look or self.visits.present):  # a gap of any length takes one step
                idle_until_t = found[0].known_t if found else t
                step_t = max(step_t, idle_until_t // step_s * step_s)
            self.now_t = now_t = min(step_t, t)
            self._learn(now_t, messages if events else None)
            self.look = look = self._look(now_t) if screen else None
            if screen and look and not now_t % LOOK_STEP_S:
                self.whereabouts.see(now_t, look.at_deg, screen)
            if self.visits.owners and not now_t % STEP_S:
                messages += self.visits.judge(now_t, look, self._error_deg)
        return messages

    def place(self, window: Window) -> Place:
        """For the window that ends now."""
        if window.disconnected:
            return None, "disconnected"
        if not self.screen:
            return None, "no_screen"
        if not self.look:
            return None, self._why_no_look()
        x, y = self._shares(self.screen, self.look.at_deg)
        region, by_owner = self.visits.looked_at()
        return {"x": x, "y": y, "region": region, "region_by_owner": by_owner}, None

    def rules(self) -> dict[str, Rule]:
        """The states that are told from here. They stay good when the person is forgotten."""
        return {
            "presence": Rule(presence.LABELS, presence.AWAY_S, self._presence),
            "drowsiness": Rule(drowsiness.LABELS, presence.AWAY_S, self._drowsiness),
        }

    def credit(self, t: float, states: Mapping[str, Estimate]) -> None:
        """Count the states at `t` towards the regions' mean scores."""
        if self.visits.owners or self.visits.recent:
            scores = {name: each["score"] for name, each in states.items() if name != "presence"}
            self.visits.credit(t, scores)

    def statistics(self, states: Iterable[str], owner: str | None) -> dict[str, RegionStatistics]:
        return self.visits.statistics([name for name in states if name != "presence"], owner)

    def set_regions(self, owner: str, rectangles: Mapping[str, Rectangle]) -> list[GazeMessage]:
        return [*self.visits.show(self.now_t, owner, rectangles, self.screen)]

    def set_screen(self, screen: Screen | None) -> None:
        self.screen = screen
        self.visits.use_screen(screen)

    def forget_person(self) -> list[GazeMessage]:
        """Start afresh, with the same screen and regions."""
        messages = self.visits.forget(self.now_t)
        self.detector, self.whereabouts, self.eyelids = Detector(), Whereabouts(), Eyelids()
        self.fixation = self.look = None
        return [*messages]

    def _presence(self, window: Window) -> Estimate:
        lacking = self._why_no_look() if self.screen else "no_screen"
        return self.whereabouts.estimate(window, self.eyelids.last_open_t(window.end_t), lacking)

    def _drowsiness(self, window: Window) -> Estimate:
        return self.eyelids.estimate(window)

    def _learn(self, t: float, messages: list[GazeMessage] | None) -> None:
        found, count = self.detector.found, 0
        for finding in found:
            if finding.known_t >= t:
                break
            count += 1
            if finding.kind is Event.FIXATION and self.detector.has_gaze(finding.start_t):
                self.fixation = finding
                if messages is not None:
                    messages.append(self._fixation_message(finding))
            elif finding.kind is Event.BLINK and messages is not None:
                messages.append(_blink_message(finding))
        del found[:count]

    def _look(self, t: float) -> Look | None:
        if not (fixation := self.fixation):
            return None
        if fixation.end_t is None:
            track = self.detector.track
            return Look(track.mean_deg(*track.latest(fixation.start_t, t)), fixation.start_t, t)
        if t - fixation.end_t > HELD_S:
            return None
        return Look(fixation.to_deg, fixation.start_t, fixation.end_t)

    def _error_deg(self, look: Look) -> float:
        track = self.detector.track
        return track.standard_error_deg(*track.latest(look.start_t, look.last_t))

    def _why_no_look(self) -> Reason:
        return "eyes_lost" if self.fixation else "no_gaze"

    def _fixation_message(self, fixation: Finding) -> FixationMessage:
        at_deg, end_t = fixation.at_deg, fixation.end_t
        x, y = self._shares(self.screen, at_deg) if self.screen else (None, None)
        return FixationMessage(
            type="fixation",
            event="start" if end_t is None else "end",
            t=round(fixation.known_t, TIME_DECIMALS),
            start_t=round(fixation.start_t, TIME_DECIMALS),
            duration_s=None if end_t is None else round(end_t - fixation.start_t, TIME_DECIMALS),
            x=x,
            y=y,
            x_deg=round(at_deg.real, DEG_DECIMALS),
            y_deg=round(at_deg.imag, DEG_DECIMALS),
        )

    @staticmethod
    def _shares(screen: Screen, at_deg: complex) -> tuple[float, float]:
        x, y = screen.to_shares(at_deg.real, at_deg.imag)
        return round(x, SHARE_DECIMALS), round(y, SHARE_DECIMALS)


def _blink_message(blink: Finding) -> BlinkMessage:
    assert blink.end_t is not None
    return BlinkMessage(
        type="blink",
        t=round(blink.known_t, TIME_DECIMALS),
        start_t=round(blink.start_t, TIME_DECIMALS),
        duration_s=round(blink.end_t - blink.start_t, TIME_DECIMALS),
    )


def _next_on_grid(t: float, step_s: float) -> float:
    """Exact, as the steps are powers of two."""
    return (t // step_s + 1) * step_s
