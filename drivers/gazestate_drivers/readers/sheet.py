"""Rows and columns from delimited text or Parquet, a bounded piece at a time."""

import csv
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from io import StringIO
from itertools import chain, islice
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.rows import Request
from gazestate_drivers.readers.text import first_lines as first_lines
from gazestate_drivers.readers.text import whole_lines
from gazestate_drivers.samples import Floats, Mask

PIECE_ROWS = 1 << 15
SEPARATORS = "\t;,|"
SAFE_SEPARATOR = "\x1f"  # ASCII's own, which no cell holds
MISSING = ["", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"]
LINE = " line"  # no column's key starts with a blank
SURPLUS = " surplus"


def key_of(name: str) -> str:
    """A column's name, regardless of letter case and spacing."""
    return "_".join(name.strip("# \t").lower().split())


@dataclass(frozen=True, slots=True)
class Piece:
    """Consecutive rows, with columns named by their keys."""

    sheet: "Sheet"
    frame: pl.DataFrame
    source: str = ""  # the lines that it was parsed from, with SAFE_SEPARATOR between cells

    def __len__(self) -> int:
        return self.frame.height

    def where(self, keep: Mask) -> Self:
        return self if keep.all() else replace(self, frame=self.frame.filter(keep))

    def text(self, key: str) -> NDArray[Any]:
        """A column's cells without padding; None for empty ones, and all if there is no column."""
        if key not in self.frame or self.frame[key].dtype.is_nested():
            return np.full(len(self), None)
        cells = self.frame[key].cast(pl.String).str.strip_chars()
        # An apostrophe keeps a spreadsheet from taking text for a formula; it is not part of it.
        return cells.str.replace(r"^'([=+@-])", "$1").replace("", None).to_numpy()

    def distinct(self, key: str) -> dict[str, None]:
        cells = self.frame[key].unique(maintain_order=True).cast(pl.String)
        texts = (cell.strip() for cell in cells if cell)
        return dict.fromkeys(text for text in texts if text.lower() not in MISSING)

    def among(self, key: str, words: Collection[str]) -> Mask:
        """Which cells hold one of these lower-case words."""
        if key not in self.frame:
            return np.zeros(len(self), bool)
        cells = self.frame[key].str.strip_chars().str.to_lowercase()
        return cells.is_in(list(words)).fill_null(False).to_numpy()

    def numbers(self, *keys: str) -> Floats:
        """(rows, keys), NaN for a missing cell or column. Anything else but a number is refused."""
        values = np.full((len(self), len(keys)), np.nan)
        for index, key in enumerate(keys):
            if key in self.frame:
                values[:, index] = self._parse(key, keys).to_numpy()
        values[np.isinf(values)] = np.nan
        return values

    def _parse(self, key: str, neighbours: Sequence[str]) -> pl.Series:
        cells = self.frame[key]
        if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Null)):
            self.sheet.request.refuse(
                f"`{self.sheet.name(key)}` holds {cells.dtype} values. Store it as numbers."
            )
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count():
            return numbers
        cells = cells.cast(pl.String).str.strip_chars().str.replace("\N{MINUS SIGN}", "-")
        numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        wrong = numbers.is_null() & ~cells.str.to_lowercase().is_in(MISSING)
        commas = cells.str.contains(",", literal=True)
        if commas.any() and any(
            self.frame[other].str.contains(r"\d\.\d").any()
            for other in neighbours
            if other in self.frame and self.frame[other].dtype == pl.String
        ):
            wrong |= commas  # beside decimal points, a comma may as well group thousands
        for row in wrong.arg_true():
            self.sheet.request.refuse(
                f"line {self.frame[LINE][row]} has {cells[row][:40]!r} in `{self.sheet.name(key)}`,"
                " which is not a plain number. Correct or empty that cell."
            )
        return numbers


@dataclass(frozen=True, slots=True)
class Sheet:
    request: Request
    names: Sequence[str]  # as in the file
    separator: str | None = None  # None for Parquet
    title: Sequence[str] = ()  # the lines above the header
    strict: bool = True  # False for devices whose messages may hold separators

    @classmethod
    def parquet(cls, request: Request) -> Self:
        with _parquet_explained(request):
            return cls(request, pl.scan_parquet(request.path, glob=False).collect_schema().names())

    @classmethod
    def of(cls, request: Request, is_header: Callable[[set[str]], bool]) -> Self:
        sheet = cls.find(request, first_lines(request), is_header)
        return sheet or request.refuse("it lacks the columns of such a file. Export it again.")

    @classmethod
    def find(
        cls, request: Request, lines: Sequence[str], is_header: Callable[[set[str]], bool]
    ) -> Self | None:
        """The sheet under the first of these lines whose keys pass for a header."""
        for number, line in enumerate(lines):
            for separator in filter(line.__contains__, SEPARATORS):
                names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if is_header({key_of(name) for name in names}):
                    return cls(request, names, separator, lines[:number])
        return None

    @property
    def keys(self) -> list[str]:
        return [key_of(name) for name in self.names]

    def name(self, key: str) -> str:
        return self.names[self.keys.index(key)].strip()

    def first_of(self, *keys: str) -> str:
        """The first of these columns that exists, or a key that no column has."""
        return next((key for key in keys if key in self.keys), " none")

    def pieces(self, keys: Iterable[str]) -> Iterator[Piece]:
        """Those of these columns that exist. Rows in which they are all empty are left out."""
        present = self.keys
        wanted = {key: present.index(key) for key in keys if key in present}
        for key in wanted:
            if present.count(key) > 1:
                self.request.refuse(f"two columns are named `{self.name(key)}`. Remove one.")
        if self.separator is None:
            return self._parquet_pieces(wanted)
        return self._text_pieces(wanted, self.separator)

    def _parquet_pieces(self, wanted: dict[str, int]) -> Iterator[Piece]:
        table = pl.scan_parquet(self.request.path, glob=False)
        table = table.select(pl.nth(index).alias(key) for key, index in wanted.items())
        with _parquet_explained(self.request):
            for start in range(0, table.select(pl.len()).collect().item(), PIECE_ROWS):
                frame = table.slice(start, PIECE_ROWS).collect()
                yield Piece(self, frame.with_row_index(LINE, start + 1))

    def _text_pieces(self, wanted: dict[str, int], separator: str) -> Iterator[Piece]:
        keys = {index: key for key, index in wanted.items()} | {len(self.names): SURPLUS}
        header = SAFE_SEPARATOR.join(map(str, range(len(self.names) + 1))) + "\n"
        line = len(self.title) + 2
        for source in whole_lines(self.request, skip=line - 1, quoted=True):
            plain = (
                self._unquoted(source, line)
                if '"' in source
                else source.replace(separator, SAFE_SEPARATOR)
            )
            frame = pl.read_csv(
                (header + plain).encode(),
                separator=SAFE_SEPARATOR,
                quote_char=None,
                columns=[str(index) for index in sorted(keys)],
                infer_schema=False,
                truncate_ragged_lines=True,
            )
            frame.columns = [keys[int(index)] for index in frame.columns]
            blank = np.all([cells.is_null().to_numpy() for cells in frame], axis=0)
            piece = Piece(self, frame.with_row_index(LINE, line), plain).where(~blank)
            if self.strict:
                self._refuse_surplus(piece)
            yield piece
            line += source.count("\n")

    def _unquoted(self, source: str, line: int) -> str:
        """The csv module reads quotes, because polars lets a stray one swallow rows."""
        separator = self.separator or ","
        dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True, "strict": True}
        if not self.strict:
            return "\n".join(_lone_line(text, dialect) for text in source.split("\n"))
        rows = csv.reader(StringIO(source), **dialect)
        try:
            return "\n".join(SAFE_SEPARATOR.join(row).replace("\n", " ") for row in rows)
        except csv.Error:
            self.request.refuse(
                f'a quote (") at or before line {line + rows.line_num - 1} is not closed '
                "at the end of its cell. Remove or double it."
            )

    def _refuse_surplus(self, piece: Piece) -> None:
        cells = piece.frame[SURPLUS]
        if cells.null_count() < len(cells):
            for row in (cells.str.strip_chars() != "").arg_true():
                self.request.refuse(
                    f"line {piece.frame[LINE][row]} has more cells than the header has names. "
                    f"Name every column, and quote cells that hold {self.separator!r}."
                )


def _lone_line(text: str, dialect: dict[str, Any]) -> str:
    """Devices write messages as they came, so a quote that makes no cell is part of the text."""
    if '"' in text:
        with suppress(csv.Error):
            return SAFE_SEPARATOR.join(next(csv.reader([text], **dialect)))
    return text.replace(dialect["delimiter"], SAFE_SEPARATOR)


@contextmanager
def _parquet_explained(request: Request) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        request.refuse("this Parquet file is damaged or cut short. Write or copy it again.")


def one_person(sheet: Sheet, keys: Iterable[str], naming: Sequence[str]) -> Iterator[Piece]:
    """The pieces of the chosen person, or of the only one. Two people never pass for one."""
    request = sheet.request
    seen: dict[str, dict[str, None]] = {key: {} for key in naming if key in sheet.keys}
    chosen: dict[str, dict[str, None]] = {key: {} for key in seen}
    for piece in sheet.pieces([*keys, *seen]):
        if request.choice is not None:
            for key in seen:
                seen[key] |= piece.distinct(key)
            matches = [piece.text(key) == request.choice for key in seen]
            piece = piece.where(np.any([np.zeros(len(piece), bool), *matches], axis=0))
        for key, names in chosen.items():
            names |= piece.distinct(key)
            if len(names) > 1:
                first, second, *_ = names
                request.refuse(
                    f"`{sheet.name(key)}` names several, such as {first!r} and {second!r}. "
                    f'Choose one, as in "{request.path.name}#{first}".'
                )
        yield piece
    if request.choice is not None and not any(chosen.values()):
        known = ", ".join(islice(chain(*seen.values()), 20)) or "nobody"
        request.refuse(f"it has no {request.choice!r}. It names {known}.")


def markers_beside(
    sheet: Sheet, file_name: str, time: str, text: str, ticks_per_s: float = 1
) -> list[Marker]:
    """The markers of an export that keeps them in a file of their own."""
    path = sheet.request.path.with_name(file_name)
    if not path.is_file():
        return []
    request = sheet.request.at(path)
    events = Sheet.find(request, first_lines(request), {time, text}.issubset)
    return [
        Marker(float(ticks) / ticks_per_s, label)
        for piece in (events.pieces([time, text]) if events else ())
        for (ticks,), label in zip(piece.numbers(time), piece.text(text), strict=True)
        if label
    ]
