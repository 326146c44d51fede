"""Puts a file's rows in rising time, and refuses times that cannot be trusted."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazestate_drivers.inputs import Item, Marker
from gazestate_drivers.readers.rows import Request, Rows
from gazestate_drivers.samples import MAX_RATE_HZ, Floats

REORDER_S = 1.0  # rows out of order by less than this are sorted
LONGEST_GLITCH = 10  # rows in a row whose time may be wild
LONGEST_GAP_S = 24 * 3600
RATE_TOLERANCE = 1.05


def in_order(chunks: Iterable[Rows], request: Request, dropped: Counter[str]) -> Iterator[Rows]:
    """The rows in strictly rising time. `dropped` counts, by cause, those left out."""
    kept = 0
    for rows in _sorted(_without_glitches(chunks, dropped), request):
        is_new = np.diff(rows.block.t, prepend=-np.inf) > 0
        if repeats := int((~is_new).sum()):
            dropped["a repeated time"] += repeats
            rows = rows.take(is_new, rows.markers)
        kept += len(rows.block)
        if dropped["a repeated time"] > max(0.6 * kept, 20):
            request.refuse(
                "many rows share their time with another. "
                "Give each sample one row, and save the times with all their digits."
            )
        if len(rows.block) > 20 and 1 / typical_step_s(rows.block.t) > MAX_RATE_HZ * RATE_TOLERANCE:
            request.refuse(
                f"its rate is {1 / typical_step_s(rows.block.t):.0f} Hz, over the limit of "
                f"{MAX_RATE_HZ} Hz. Check that time is in seconds, or downsample it."
            )
        yield rows
    if not kept:
        request.refuse("it holds no samples. Export the raw gaze and pupil samples.")


def typical_step_s(t: Floats) -> float:
    """The time between two or more samples, unmoved by gaps and by stamps that come in bursts."""
    lag = min(max(len(t) // 4, 1), 20)
    return float(np.median(np.abs(t[lag:] - t[:-lag]))) / lag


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
        dropped["a time far from its neighbours'"] += int(wild.sum())
        return rows.take(~wild, rows.markers)

    for chunk in chunks:
        timed = np.isfinite(chunk.block.t)
        dropped["no time"] += int((~timed).sum())
        held = (chunk if timed.all() else chunk.take(timed, chunk.markers)).after(held)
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
    if held:
        yield held


def _refuse_jumps(t: Floats, request: Request) -> None:
    latest = np.maximum.accumulate(t)[:-1]
    for row in np.flatnonzero((t[1:] < latest - REORDER_S) | (t[1:] > latest + LONGEST_GAP_S)):
        jump = f"from {latest[row]:.3f} s to {t[row + 1]:.3f} s"
        request.refuse(
            f"time goes back {jump}. Sort the rows by time, or give each recording its own file."
            if t[row + 1] < latest[row]
            else f"time jumps by more than a day, {jump}. Give each recording its own file."
        )


def as_items(chunks: Iterable[Rows]) -> Iterator[Item]:
    """Blocks, cut so that each marker comes before the first sample that is not earlier."""
    waiting: list[tuple[float, int, Marker]] = []
    order = count()
    for rows in chunks:
        for marker in rows.markers:
            if np.isfinite(marker.t):
                heapq.heappush(waiting, (marker.t, next(order), marker))
        block = rows.block
        while waiting and len(block) and waiting[0][0] <= block.t[-1]:
            marker = heapq.heappop(waiting)[-1]
            if cut := int(np.searchsorted(block.t, marker.t)):
                yield block[:cut]
                block = block[cut:]
            yield marker
        if len(block):
            yield block
    yield from (marker for *_, marker in sorted(waiting))
