"""Lets the live drivers' parsers, which work a reading at a time, read files."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import count, groupby
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
import polars as pl

from gazestate_drivers.driver import Reading, Sample, to_blocks
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.contents import UNIT_COLUMN, Rows
from gazestate_drivers.readers.timeline import REORDER_S
from gazestate_drivers.samples import Block

REORDER_READINGS = 1000  # a second of the busiest device
BATCH_READINGS = 2000

R = TypeVar("R", bound=Reading)


def reordered(readings: Iterable[R]) -> Iterator[R]:
    """Sorts readings that are only a little out of order, without holding them all.

    A clock that is set back stays in its place, for `timeline` to judge.
    """
    heap: list[tuple[float, int, R]] = []
    last_t = -np.inf
    for order, reading in zip(count(), readings):
        if reading[0] < last_t - REORDER_S:
            yield from (reading for *_, reading in sorted(heap))
            heap.clear()
        last_t = reading[0]
        heapq.heappush(heap, (reading[0], order, reading))
        if len(heap) > REORDER_READINGS:
            yield heapq.heappop(heap)[-1]
    yield from (reading for *_, reading in sorted(heap))


def assembled(
    readings: Iterable[Reading],
    assemble: Callable[[list[Any]], list[Sample]],
    markers: Iterable[Marker] = (),
) -> Iterator[Rows]:
    """Readings of the same time reach `assemble` together."""
    yield Rows(Block.missing(np.empty(0)), {UNIT_COLUMN: pl.Series(dtype=pl.String)}, list(markers))
    batch: list[Reading] = []
    for _, simultaneous in groupby(readings, itemgetter(0)):
        batch += simultaneous
        if len(batch) >= BATCH_READINGS:
            yield from _as_rows(assemble(batch))
            batch = []
    yield from _as_rows(assemble(batch))


def _as_rows(samples: list[Sample]) -> Iterator[Rows]:
    for block in to_blocks(samples):
        yield Rows(block, {UNIT_COLUMN: pl.repeat(block.pupil_unit, len(block), eager=True)})
