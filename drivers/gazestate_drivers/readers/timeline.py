"""Puts a file's rows in rising time, and refuses times that cannot be trusted."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazestate_drivers.driver import MAX_TIME_S
from gazestate_drivers.inputs import Input, Item
from gazestate_drivers.readers.contents import UNIT_COLUMN, Request, Rows
from gazestate_drivers.samples import MAX_RATE_HZ, Floats, Mask, PupilUnit

REORDER_S = 1.0  # rows out of order by less than this are sorted
LONGEST_GLITCH = 10  # rows in a row whose time may be wild
LONGEST_GAP_S = 24 * 3600
RATE_TOLERANCE = 1.05
SETTING_UP_S = 5.0  # programs mark their start and end about this far from the samples
OTHER_CLOCK_S = 3600  # a calibration may be marked minutes before them, but nothing this far
REPEATED, UNTIMED, WILD = "a repeated time", "a missing time", "a wild time"


def in_order(chunks: Iterable[Rows], request: Request) -> Iterator[Rows]:
    """The rows in strictly rising time. Those left out are counted in `request.dropped`."""
    kept = 0
    for rows in _sorted(_without_glitches(chunks, request.dropped), request):
        rows = _keep(rows, np.diff(rows.block.t, prepend=-np.inf) > 0, REPEATED, request.dropped)
        kept += len(rows.block)
        _refuse_losses(kept, request)
        step_s = typical_step_s(rows.block.t) if len(rows.block) > 20 else np.inf
        if step_s * MAX_RATE_HZ * RATE_TOLERANCE < 1:
            request.refuse(
                f"its rate is {1 / step_s:.0f} Hz, over the limit of {MAX_RATE_HZ} Hz. "
                "Check the unit of its times, or downsample it."
            )
        yield from _by_unit(rows)
    _refuse_losses(kept, request)
    if not kept:
        request.refuse("it holds no samples. Export the raw gaze and pupil samples.")


def _keep(rows: Rows, good: Mask, cause: str, dropped: Counter[str]) -> Rows:
    if good.all():
        return rows
    dropped[cause] += int((~good).sum())
    return rows.take(good, rows.markers)


def _refuse_losses(kept: int, request: Request) -> None:
    repeated = request.dropped[REPEATED]
    if repeated > max(0.6 * kept, 20):
        request.refuse(
            "many rows share their time with another. "
            "Give each sample one row, and save the times with all their digits."
        )
    if request.dropped[UNTIMED] + request.dropped[WILD] > max(0.1 * kept, 20):
        request.refuse(
            "many rows have no time, or one far from their neighbours'. "
            "Give each row its time, and sort the rows by it."
        )


def _by_unit(rows: Rows) -> Iterator[Rows]:
    if UNIT_COLUMN not in rows.columns:
        yield rows
        return
    for (start, unit), (end, _) in pairwise([*rows.runs(UNIT_COLUMN), (len(rows.block), "")]):
        block = replace(rows.block[start:end], pupil_unit=cast(PupilUnit, unit))
        yield Rows(block, markers=() if start else rows.markers)


def typical_step_s(t: Floats) -> float:
    """The time between two or more samples, unmoved by gaps and by uneven or rounded stamps."""
    lag = min(max(len(t) // 4, 1), 20)
    spans_s = np.abs(t[lag:] - t[:-lag])
    usual_s = np.sort(spans_s)[(len(spans_s) - 1) // 2]
    return float(np.mean(spans_s[~(np.abs(spans_s - usual_s) > usual_s / 4)])) / lag


def _without_glitches(chunks: Iterable[Rows], dropped: Counter[str]) -> Iterator[Rows]:
    """Rising times equal their own running median, whatever gaps they have; a glitch does not."""
    reach = LONGEST_GLITCH
    before = np.full(reach, -np.inf)
    held = None

    def judge(rows: Rows, after: Floats) -> Rows:
        nonlocal before
        t = np.concatenate([before, rows.block.t, after])
        before = t[-2 * reach : -reach]
        if not len(rows.block) or (t[1:] >= t[:-1]).all():
            return rows
        median = np.median(sliding_window_view(t, 2 * reach + 1), axis=1)
        wild = np.abs(rows.block.t - median) > REORDER_S
        return _keep(rows, ~wild, WILD, dropped)

    for chunk in chunks:
        held = _keep(chunk, np.abs(chunk.block.t) < MAX_TIME_S, UNTIMED, dropped).after(held)
        if len(held.block) > reach:
            yield judge(held.take(slice(-reach), held.markers), held.block.t[-reach:])
            held = held.take(slice(-reach, None))
    if held:
        yield judge(held, np.full(reach, np.inf))


def _sorted(chunks: Iterable[Rows], request: Request) -> Iterator[Rows]:
    held = None
    for chunk in chunks:
        held = chunk.after(held)
        if not len(held.block):
            continue
        _refuse_jumps(held.block.t, request)
        if (np.diff(held.block.t) < 0).any():
            held = held.take(np.argsort(held.block.t, kind="stable"), held.markers)
        settled = int(np.searchsorted(held.block.t, held.block.t[-1] - REORDER_S))
        if len(held.block) - settled > 4 * MAX_RATE_HZ * REORDER_S:
            settled = len(held.block) - 1  # past every limit: have it refused without delay
        if settled:
            yield held.take(slice(settled), held.markers)
            held = held.take(slice(settled, None))
    if held and len(held.block):
        yield held


def _refuse_jumps(t: Floats, request: Request) -> None:
    latest = np.maximum.accumulate(t)[:-1]
    for row in np.flatnonzero((t[1:] < latest - REORDER_S) | (t[1:] > latest + LONGEST_GAP_S)):
        jump = f"from {latest[row]:.3f} s to {t[row + 1]:.3f} s"
        request.refuse(
            f"time goes back {jump}. If the clock was set, or recordings were joined, export "
            "each part on its own. Otherwise sort the rows by time."
            if t[row + 1] < latest[row]
            else f"time jumps by more than a day, {jump}. Give each recording its own file."
        )


def as_items(chunks: Iterable[Rows]) -> Iterator[Item]:
    """Blocks, cut so that each marker comes before the first sample that is not earlier."""
    waiting: list[tuple[float, int, Input]] = []
    order = count()
    for rows in chunks:
        for marker in rows.markers:
            if np.isfinite(marker.t):
                heapq.heappush(waiting, (marker.t, next(order), marker))
        block = rows.block
        while waiting and len(block) and waiting[0][0] <= block.t[-1]:
            due = heapq.heappop(waiting)[-1]
            if cut := int(np.searchsorted(block.t, due.t)):
                yield block[:cut]
                block = block[cut:]
            yield due
        if len(block):
            yield block
    yield from (marker for *_, marker in sorted(waiting))


def markers_outside(marker_times: Sequence[float], first_t: float, last_t: float) -> str | None:
    """Says so if markers lie where they can mark no sample, as on another clock."""
    times = np.array(marker_times, float)
    distances_s = np.maximum(first_t - times, times - last_t)
    away_s = distances_s[distances_s > SETTING_UP_S]
    if 2 * len(away_s) <= len(times) and not (away_s > OTHER_CLOCK_S).any():
        return None
    which = f"All {len(times)}" if len(away_s) == len(times) else f"{len(away_s)} of {len(times)}"
    return f"{which} markers lie outside the samples, up to {away_s.max():,.0f} s from them."
