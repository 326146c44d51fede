"""Every application's regions: when the gaze enters and leaves them, and what adds up meanwhile."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Rectangle
from gazestate_models.features.velocity import Point
from gazestate_models.gaze.regions import MIN_LOOK_S, PUPIL_LAG_S, TOLERANCE_DEG, RegionLayout
from gazestate_models.messages import RegionMessage, RegionStatistics

STANDARD_ERRORS = 2.0  # of the gaze's place, by which it must be clear of the region that it leaves
MAX_TALLIES = 20_000  # about 10 MB; beyond it, the regions that were looked at longest ago go
DECIMALS = 4


@dataclass(slots=True)
class Look:
    """The latest fixation."""

    at_deg: Point
    start_t: float
    last_t: float  # the present, unless it is over


@dataclass(slots=True)
class Visit:
    owner: str
    region: str
    start_t: float
    last_t: float


@dataclass(slots=True)
class ScoreSum:
    total: float = 0.0
    count: int = 0


@dataclass(slots=True)
class Tally:
    """One owner's region, from its first visit on."""

    owner: str
    region: str
    first_look_t: float
    last_look_t: float
    visits: int = 0
    dwell_s: float = 0.0  # of the visits that are over
    scores: dict[str, ScoreSum] = field(default_factory=dict)


@dataclass(frozen=True)
class Shown:
    """One owner's regions."""

    names: list[str]
    rectangles: list[Rectangle]
    screen: Screen | None

    @cached_property
    def by_name(self) -> dict[str, Rectangle]:
        return dict(zip(self.names, self.rectangles, strict=True))

    @cached_property
    def layout(self) -> RegionLayout | None:
        return RegionLayout(self.by_name, self.screen) if self.screen else None


@dataclass
class Visits:
    """Owners are independent: each has at most one region that is being looked at."""

    owners: dict[str, Shown] = field(default_factory=dict)
    present: dict[str, Visit] = field(default_factory=dict)  # by owner
    recent: list[Visit] = field(default_factory=list)  # over, but the pupil still answers them
    tallies: dict[str, Tally] = field(default_factory=dict)  # by `_key`, the latest visited last
    judged_t: float = 0.0  # no visit that is still to begin began before it

    def show(
        self, t: float, owner: str, rectangles: Mapping[str, Rectangle], screen: Screen | None
    ) -> list[RegionMessage]:
        if not self.owners:
            self.judged_t = t
        if rectangles:
            self.owners[owner] = Shown([*rectangles], [*rectangles.values()], screen)
        else:
            self.owners.pop(owner, None)
        visit = self.present.get(owner)
        return [self._leave(t, visit)] if visit and visit.region not in rectangles else []

    def use_screen(self, screen: Screen | None) -> None:
        for owner, shown in self.owners.items():
            self.owners[owner] = Shown(shown.names, shown.rectangles, screen)

    def forget(self, t: float) -> list[RegionMessage]:
        messages = [self._leave(t, visit) for visit in [*self.present.values()]]
        self.recent, self.tallies = [], {}
        return messages

    def judge(
        self, t: float, look: Look | None, error_deg: Callable[[Look], float]
    ) -> list[RegionMessage]:
        messages = []
        for owner, shown in self.owners.items():
            visit, region = self.present.get(owner), None
            if look and shown.layout:
                if look.last_t > self.judged_t:
                    region = _choose(shown.layout, look, visit, error_deg)
                elif visit:  # a saccade or blink is under way
                    region = visit.region
            if visit and visit.region != region:
                messages.append(self._leave(t, visit))
                visit = None
            if look and visit:
                visit.last_t = max(look.last_t, visit.start_t)
            elif look and region is not None:
                start_t = max(look.start_t, self.judged_t)
                messages.append(self._enter(t, Visit(owner, region, start_t, look.last_t)))
        if look:
            self.judged_t = max(self.judged_t, look.last_t)
        return messages

    def looked_at(self) -> tuple[str | None, dict[str, str]]:
        """The smallest region that is being looked at, and each owner's."""
        if not self.present:
            return None, {}
        by_owner = {owner: visit.region for owner, visit in self.present.items()}
        return min(self.present.values(), key=self._area).region, by_owner

    def credit(self, t: float, scores: Mapping[str, float | None]) -> None:
        """These scores are the eyes' answer to what was looked at a moment before `t`."""
        seen_t = t - PUPIL_LAG_S
        self.recent = [visit for visit in self.recent if visit.last_t > seen_t]
        for visit in (*self.recent, *self.present.values()):
            long_enough = visit.last_t - visit.start_t >= MIN_LOOK_S
            if long_enough and visit.start_t <= seen_t < visit.last_t:
                sums = self.tallies[_key(visit)].scores
                for state, score in scores.items():
                    if score is not None:
                        each = sums.setdefault(state, ScoreSum())
                        each.total, each.count = each.total + score, each.count + 1

    def statistics(self, states: list[str], owner: str | None) -> dict[str, RegionStatistics]:
        """Of the regions that are shown or were looked at. Without an owner, names are pooled."""
        shown = dict.fromkeys(
            name for who, each in self.owners.items() if owner in (None, who) for name in each.names
        )
        tallies: dict[str, list[Tally]] = {name: [] for name in shown}
        for tally in self.tallies.values():
            if owner in (None, tally.owner):
                tallies.setdefault(tally.region, []).append(self._so_far(tally))
        return {name: _pooled(each, states, name in shown) for name, each in tallies.items()}

    def _so_far(self, tally: Tally) -> Tally:
        visit = self.present.get(tally.owner)
        return _with_visit(tally, visit) if visit and visit.region == tally.region else tally

    def _area(self, visit: Visit) -> float:
        _, _, width, height = self.owners[visit.owner].by_name[visit.region]
        return width * height

    def _enter(self, t: float, visit: Visit) -> RegionMessage:
        self.present[visit.owner] = visit
        fresh = Tally(visit.owner, visit.region, visit.start_t, visit.start_t)
        tally = self.tallies[_key(visit)] = self.tallies.pop(_key(visit), fresh)
        tally.visits += 1
        if len(self.tallies) > MAX_TALLIES:
            in_use = {_key(each) for each in (*self.recent, *self.present.values())}
            del self.tallies[next(key for key in self.tallies if key not in in_use)]
        return _message(t, visit, None)

    def _leave(self, t: float, visit: Visit) -> RegionMessage:
        del self.present[visit.owner]
        self.tallies[_key(visit)] = _with_visit(self.tallies[_key(visit)], visit)
        if visit.last_t - visit.start_t >= MIN_LOOK_S:
            self.recent.append(visit)
        return _message(t, visit, round(visit.last_t - visit.start_t, DECIMALS))


def _choose(
    layout: RegionLayout, look: Look, visit: Visit | None, error_deg: Callable[[Look], float]
) -> str | None:
    """A visit goes on until the gaze is clearly outside its region, or in a smaller one within."""
    x_deg, y_deg = look.at_deg.real, look.at_deg.imag
    best = layout.region_at(x_deg, y_deg)
    if not visit or best == visit.region:
        return best
    outside_deg = layout.outside_deg(visit.region, x_deg, y_deg)
    if outside_deg <= 0:
        return best
    if best is None:
        margin_deg = 2 * TOLERANCE_DEG
    else:  # the middle of a narrow neighbour must be within reach
        margin_deg = min(TOLERANCE_DEG, layout.shorter_side_deg(best) / 3)
    margin_deg += STANDARD_ERRORS * error_deg(look)
    return visit.region if outside_deg < margin_deg else best


def _key(visit: Visit) -> str:
    return repr((visit.owner, visit.region))


def _with_visit(tally: Tally, visit: Visit) -> Tally:
    dwell_s = tally.dwell_s + visit.last_t - visit.start_t
    return replace(tally, last_look_t=visit.last_t, dwell_s=dwell_s)


def _pooled(tallies: list[Tally], states: list[str], shown: bool) -> RegionStatistics:
    scores: dict[str, float | None] = {}
    for state in states:
        sums = [tally.scores[state] for tally in tallies if state in tally.scores]
        count = sum(each.count for each in sums)
        scores[state] = round(sum(each.total for each in sums) / count, DECIMALS) if count else None
    return RegionStatistics(
        dwell_s=round(sum((tally.dwell_s for tally in tallies), 0.0), DECIMALS),
        visits=sum(tally.visits for tally in tallies),
        first_look_t=min((round(tally.first_look_t, DECIMALS) for tally in tallies), default=None),
        last_look_t=max((round(tally.last_look_t, DECIMALS) for tally in tallies), default=None),
        scores=scores,
        shown=shown,
    )


def _message(t: float, visit: Visit, duration_s: float | None) -> RegionMessage:
    return RegionMessage(
        type="region",
        event="enter" if duration_s is None else "leave",
        t=round(t, DECIMALS),
        region=visit.region,
        owner=visit.owner,
        start_t=round(visit.start_t, DECIMALS),
        duration_s=duration_s,
    )
