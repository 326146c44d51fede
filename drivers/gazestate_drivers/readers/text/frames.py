"""Tables that are no text, such as Parquet files, as a `Sheet`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from gazestate_drivers.readers.contents import Request
from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.named_columns import Sheet

PIECE_ROWS = 1 << 14  # few enough for a replaying daemon
TABLE_PIECES = 4  # times as many for a whole table, as each call to polars costs
TICKS_PER_S = {"ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass(frozen=True)
class FrameSheet(Sheet):
    frame: pl.LazyFrame = field(default_factory=pl.LazyFrame)

    @classmethod
    def of_frame(cls, request: Request, frame: pl.DataFrame | pl.LazyFrame) -> Self:
        with _explained(request):
            return cls(request, frame.collect_schema().names(), "", frame=frame.lazy())

    def _pieces(self, wanted: Mapping[str, int]) -> Iterator[Piece]:
        step = PIECE_ROWS * (TABLE_PIECES if self.request.columns else 1)
        with _explained(self.request):
            for start in range(0, self.frame.select(pl.len()).collect().item(), step):
                # A column at a time, because polars holds whole row groups of what it reads.
                rows = self.frame.slice(start, step)
                cells = {
                    key: _cells(rows.select(pl.nth(index).alias("")).collect().to_series())
                    for key, index in wanted.items()
                }
                count = max(map(len, cells.values()), default=0)
                yield Piece(self.request, cells, np.arange(start, start + count) + 1)


def _cells(column: pl.Series) -> pl.Series:
    kind = column.dtype
    if isinstance(kind, pl.Datetime | pl.Duration):
        return column.to_physical() / TICKS_PER_S[kind.time_unit or "us"]
    if kind.is_numeric() or kind == pl.String:
        return column
    return pl.Series([None if value is None else str(value) for value in column], dtype=pl.String)


@contextmanager
def _explained(request: Request) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        request.refuse("this Parquet file is damaged or cut short. Write or copy it again.")
