"""A row for each trial and region, from a recording's own regions or from a table of them."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from gazestate.offline.study.columns import OF_REGIONS
from gazestate.offline.study.measures import Measured, Row
from gazestate.offline.study.rectangles import RegionTable
from gazestate.offline.study.scores import mean
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Rectangle, Regions
from gazestate_models.features.detector import Event
from gazestate_models.gaze.regions import MIN_LOOK_S, PUPIL_LAG_S, RegionLayout
from gazestate_models.sittings.sitting import Part, Sitting

MAX_UNSEEN_S = 1.0  # between two fixations of one visit, which is longer than a blink
SCHEMA = {"row": int, "region": str} | {
    name: int if name in ("visits", "fixations") else float for name in OF_REGIONS
}


class _Shown(NamedTuple):
    """One application's regions from a time in the trial on."""

    from_s: float
    rectangles: Mapping[str, Rectangle]


def region_table(
    sitting: Sitting,
    trials: Sequence[Measured],
    columns: Sequence[Mapping[str, str]],
    table: RegionTable | None,
) -> pl.DataFrame:
    """`row` is the trial's place in `trials`. A `table` takes the place of recorded regions."""
    rows = []
    recorded = {id(part): _by_owner(part) for part in sitting.parts}
    for number, (each, own) in enumerate(zip(trials, columns, strict=True)):
        part = sitting.part_at(each.trial.start_s)
        if not (table or recorded[id(part)]) or not len(each.events[Event.FIXATION].start_t):
            continue
        if not (screen := part.survey.recording.screen):
            raise GazestateError(
                "its gaze is not on a known screen, so it has no regions. If it was on one, give "
                "--screen-mm and --distance-mm."
            )
        if table:
            owners = [[_Shown(0.0, table.rectangles(own, screen))]]
        else:
            start_s, end_s = each.trial.start_s - part.offset_s, each.trial.end_s - part.offset_s
            owners = [_during(changes, start_s, end_s) for changes in recorded[id(part)]]
        rows += [{"row": number} | row for row in _trial_rows(each, owners, screen)]
    return pl.DataFrame(rows, SCHEMA).fill_nan(None)


def _by_owner(part: Part) -> list[list[Regions]]:
    changes = defaultdict(list)
    for each in part.survey.inputs:
        if isinstance(each, Regions):
            changes[each.owner].append(each)
    return list(changes.values())


def _during(changes: Sequence[Regions], start_s: float, end_s: float) -> list[_Shown]:
    first, stop = (bisect_right(changes, t, key=lambda each: each.t) for t in (start_s, end_s))
    own = changes[max(first - 1, 0) : stop]
    return [_Shown(each.t - start_s, each.rectangles) for each in own if each.t < end_s]


def _trial_rows(trial: Measured, owners: Sequence[list[_Shown]], screen: Screen) -> Iterator[Row]:
    """A region that was shown and never looked at has a row too."""
    visits: dict[str, list[tuple[float, float, int]]] = {}
    for shown in owners:
        for each in shown:
            visits = {name: [] for name in each.rectangles} | visits
        for name, *visit in _visits(trial, shown, screen):
            visits[name].append(tuple(visit))  # type: ignore[arg-type]
    for name, own in sorted(visits.items()):
        starts_s, ends_s, counts = np.reshape(own, (-1, 3)).T
        long = ends_s - starts_s >= MIN_LOOK_S
        seen_s = trial.time_s[:, None] - PUPIL_LAG_S
        pupil = mean(
            trial.epoch.pupil[((seen_s >= starts_s[long]) & (seen_s < ends_s[long])).any(1)]
        )
        yield {
            "region": name,
            "dwell_s": float((ends_s - starts_s).sum()),
            "visits": len(own),
            "fixations": int(counts.sum()),
            "first_look_s": float(starts_s.min()) if own else math.nan,
            "pupil": pupil,
            "pupil_relative": pupil / trial.row["pupil_reference"] - 1,
        }


def _visits(
    trial: Measured, shown: list[_Shown], screen: Screen
) -> Iterator[tuple[str, float, float, int]]:
    """Each unbroken run of fixations in one region: its name, start, end and count."""
    fixations, looks = trial.events[Event.FIXATION], []
    ends_s = [*(each.from_s for each in shown[1:]), math.inf]
    for each, until_s in zip(shown, ends_s, strict=False):
        first = fixations.end_t.searchsorted(each.from_s, "right")
        layout = RegionLayout(dict(each.rectangles), screen)
        for index in range(first, fixations.start_t.searchsorted(until_s)):
            start_s, end_s = fixations.start_t[index], fixations.end_t[index]
            name = layout.region_at(*fixations.at_deg[index])
            looks.append((name, max(start_s, each.from_s), min(end_s, until_s), index))
    for name, run in groupby(looks, lambda look: look[0]):
        if name is None:
            continue
        starts_s, stops_s, indices = np.array([look[1:] for look in run]).T
        breaks = np.flatnonzero(starts_s[1:] - stops_s[:-1] > MAX_UNSEEN_S) + 1
        for rows in np.split(np.arange(len(indices)), breaks):
            yield name, starts_s[rows[0]], stops_s[rows[-1]], len(set(indices[rows]))
