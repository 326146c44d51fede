"""Some rows of a table, and the one place where cells become numbers and text."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazestate_drivers.readers.contents import Request
from gazestate_drivers.readers.text.keys import FORMULA_GUARD, key_of
from gazestate_drivers.samples import Floats, Mask

# As R, pandas, Excel, Data Viewer and databases write it. `none` and `-` can be conditions.
NO_TEXT = ["", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"]
NO_NUMBER = r"(?i)^(|[-.]|#?n/?a|<na>|null|none|\\n|-?nan\(ind\)|-?1\.#(ind|qnan)\d*)$"
UNTIDY = rf"^[\s']|\s$|^({'|'.join(map(re.escape, NO_TEXT))})$"
THOUSANDS = r"^ *-?[1-9]\d{0,2}[.,]\d{3} *$"


class _Marks(NamedTuple):
    """What some columns show of the marks in their numbers."""

    has_points: bool
    are_decimal: bool  # a cell such as 0,5 cannot be a group of thousands


def _marks(columns: Sequence[pl.Series]) -> _Marks:
    fractions = (each.str.contains(r"\d[.,]\d") & ~each.str.contains(THOUSANDS) for each in columns)
    points = (each.str.contains(r"\d\.\d") for each in columns)
    return _Marks(any(map(pl.Series.any, points)), any(map(pl.Series.any, fractions)))


def run_values(cells: pl.Series) -> pl.Series:
    """One cell of each run. Labels stay the same for many rows."""
    return cells.rle().struct["value"]


def _tidy(cells: pl.Series, distinct: pl.Series) -> pl.Series:
    """A look at the few `distinct` ones mostly spares the work."""
    if not distinct.str.contains(UNTIDY).any():
        return cells
    return cells.str.strip_chars().str.replace(FORMULA_GUARD, "$1").replace(NO_TEXT, None)


@dataclass(frozen=True, slots=True)
class Piece:
    """A column that the table lacks reads as empty."""

    request: Request
    cells: Mapping[str, pl.Series]  # by key; text, or numbers where the file stores them
    lines: NDArray[np.intp]  # where each row is in the file
    separator: str = ""
    messages: Sequence[Sequence[str]] = ()  # the cells of lines between the rows

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def keys(self) -> list[str]:
        return [*self.cells]

    def where(self, keep: Mask) -> Self:
        if keep.all():
            return self
        mask = pl.Series(keep)
        cells = {key: column.filter(mask) for key, column in self.cells.items()}
        return replace(self, cells=cells, lines=self.lines[keep])

    def text(self, key: str) -> pl.Series:
        """A column's cells without padding, and null where they are missing."""
        cells = self._strings(key)
        return _tidy(cells, run_values(cells))

    def objects(self, key: str, keeps_numbers: bool) -> NDArray[Any]:
        """Flags or markers for NumPy, with None where missing, also as `-` or Python's `None`."""
        if keeps_numbers and self.cells[key].dtype.is_numeric():
            return self.cells[key].to_numpy()
        lengths, values = self._strings(key).rle().struct.unnest()
        texts = [
            None if text in ("-", "None") else text for text in _tidy(values, values).to_list()
        ]
        return np.array(texts, object).repeat(lengths.to_numpy())

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame({key: self.text(key) for key in self.cells})

    def filled(self, key: str) -> Mask:
        return self.text(key).is_not_null().to_numpy()

    def distinct(self, key: str) -> dict[str, None]:
        texts = run_values(self.text(key)).drop_nulls()
        return dict.fromkeys(text for text in texts.to_list() if text != "-")

    def unrounded(self, *keys: str) -> str:
        """The first of these columns of times that no spreadsheet has cut down to 4.12E+12."""
        counts = [self._strings(key).n_unique() if keys[1:] else 1 for key in keys]
        return next(key for key, n in zip(keys, counts, strict=True) if 10 * n >= max(counts))

    def among(self, key: str, words: Collection[str]) -> Mask:
        """Which cells hold one of these lower-case words."""
        pattern = rf"(?i)^\s*({'|'.join(words)})\s*$"
        return self._strings(key).str.contains(pattern).fill_null(False).to_numpy()

    def numbers(self, *keys: str) -> Floats:
        """(rows, keys), NaN where missing. Anything else but a number is refused."""
        marks = cache(lambda: _marks([*map(self._strings, keys)]))
        values = np.empty((len(keys), len(self)))
        for row, key in zip(values, keys, strict=True):
            if (column := self.cells.get(key)) is None:
                row[:] = np.nan
            else:
                numbers = column.cast(pl.Float64, strict=False)
                has_others = numbers.null_count() > column.null_count()
                # Those who put semicolons between cells may group thousands with a point.
                if has_others or (self.separator == ";" and not marks().are_decimal):
                    numbers = self._as_people_write(key, marks)
                row[:] = numbers.to_numpy()
        values[np.isinf(values)] = np.nan
        return values.T

    def _as_people_write(self, key: str, marks: Callable[[], _Marks]) -> pl.Series:
        cells = self._strings(key)
        texts = cells.str.strip_chars().str.replace("\N{MINUS SIGN}", "-", literal=True)
        has_commas = texts.str.contains(",", literal=True).any()
        if has_commas and not marks().has_points:  # beside those, a comma groups thousands
            texts = texts.str.replace(",", ".", literal=True)
        numbers = texts.cast(pl.Float64, strict=False)
        is_wrong = numbers.is_null() & ~texts.str.contains(NO_NUMBER)
        is_open = (has_commas or self.separator == ";") and not marks().are_decimal
        if is_open and (self.separator == "," or texts.str.contains(r"^[1-9]\d*$").any()):
            is_wrong |= texts.str.contains(THOUSANDS)  # as in 900 and 1,050
        for row in is_wrong.arg_true().head(1):
            if key_of(cells[row]) == key:
                self.request.refuse(
                    f"line {self.lines[row]} repeats the header, as in joined files and PyGaze's "
                    "Tobii logs. Save each block as a file of its own."
                )
            self.request.refuse(
                f"line {self.lines[row]} has {cells[row][:40]!r} in `{key}`, which is not a plain "
                "number. Write it as in 1234.5, or empty that cell."
            )
        return numbers

    def _strings(self, key: str) -> pl.Series:
        column = self.cells.get(key)
        return (
            pl.Series(dtype=pl.String).clear(len(self))
            if column is None
            else column.cast(pl.String)
        )
