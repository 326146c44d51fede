"""Rows and columns from delimited text or Parquet, a bounded piece at a time."""

import csv
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self, TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazestate_drivers.readers.rows import Request
from gazestate_drivers.samples import Floats, Mask

PIECE_CHARS = 1 << 19
PIECE_ROWS = 1 << 16
LONGEST_LINE_CHARS = 1 << 16
HEADER_WITHIN_LINES = 300
SEPARATORS = "\t;,|"
MISSING = ["", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"]
LINE = " line"  # no column's key starts with a blank
SURPLUS = " surplus"


def open_text(request: Request) -> TextIO:
    return request.path.open(encoding="utf-8-sig", errors="replace")


def first_lines(request: Request) -> list[str]:
    with open_text(request) as file:
        lines = iter(lambda: file.readline(LONGEST_LINE_CHARS), "")
        return [line.rstrip("\n") for line in islice(lines, HEADER_WITHIN_LINES)]


def key_of(name: str) -> str:
    """A column's name, regardless of letter case and spacing."""
    return "_".join(name.strip("# \t").lower().split())


@dataclass(frozen=True, slots=True)
class Piece:
    """Consecutive rows, with columns named by their keys."""

    sheet: "Sheet"
    frame: pl.DataFrame
    source: str = ""  # the lines that it was parsed from

    def __len__(self) -> int:
        return self.frame.height

    def where(self, keep: Mask) -> Self:
        return self if keep.all() else replace(self, frame=self.frame.filter(keep))

    def text(self, key: str) -> NDArray[Any]:
        """A column's cells without padding; None for empty ones, and all if there is no column."""
        if key not in self.frame:
            return np.full(len(self), None)
        cells = self.frame[key].cast(pl.String).str.strip_chars().to_numpy()
        return np.where(cells == "", np.array(None), cells)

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

    @classmethod
    def parquet(cls, request: Request) -> Self:
        with request.path.open("rb") as file:
            return cls(request, list(pl.read_parquet_schema(file)))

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

    def pieces(self, keys: Iterable[str], *, quoted: bool = True) -> Iterator[Piece]:
        """Those of these columns that exist. Rows in which they are all empty are left out."""
        present = self.keys
        wanted = {key: present.index(key) for key in keys if key in present}
        for key in wanted:
            if present.count(key) > 1:
                self.request.refuse(f"two columns are named `{self.name(key)}`. Remove one.")
        if self.separator is None:
            return self._parquet_pieces(wanted)
        return self._text_pieces(wanted, self.separator, quoted)

    def _parquet_pieces(self, wanted: dict[str, int]) -> Iterator[Piece]:
        table = pl.scan_parquet(self.request.path, glob=False)
        table = table.select(pl.nth(index).alias(key) for key, index in wanted.items())
        for start in range(0, table.select(pl.len()).collect().item(), PIECE_ROWS):
            frame = table.slice(start, PIECE_ROWS).collect()
            yield Piece(self, frame.with_row_index(LINE, start + 1))

    def _text_pieces(self, wanted: dict[str, int], separator: str, quoted: bool) -> Iterator[Piece]:
        wanted = wanted | {SURPLUS: len(self.names)}
        names = {index: key for key, index in wanted.items()}
        header = separator.join(map(str, range(len(self.names) + 1))) + "\n"
        line = len(self.title) + 2
        for source in self._whole_lines(quoted):
            frame = pl.read_csv(
                (header + source).encode(),
                separator=separator,
                quote_char='"' if quoted else None,
                columns=[str(index) for index in sorted(names)],
                infer_schema=False,
                truncate_ragged_lines=True,
            )
            frame.columns = [names[int(index)] for index in frame.columns]
            blank = np.all([cells.is_null().to_numpy() for cells in frame], axis=0)
            piece = Piece(self, frame.with_row_index(LINE, line), source).where(~blank)
            if quoted:
                self._refuse_surplus(piece)
            yield piece
            line += source.count("\n")

    def _whole_lines(self, quoted: bool) -> Iterator[str]:
        with open_text(self.request) as file:
            for _ in range(len(self.title) + 1):
                file.readline(LONGEST_LINE_CHARS)
            while source := file.read(PIECE_CHARS) + file.readline(LONGEST_LINE_CHARS):
                is_open = quoted and source.count('"') % 2
                while is_open:  # a quoted cell may hold line ends
                    more = file.readline(LONGEST_LINE_CHARS)
                    if not more or len(source) > 2 * PIECE_CHARS:
                        self.request.refuse('a quote (") is never closed. Remove or double it.')
                    source += more
                    is_open = not more.count('"') % 2
                yield source

    def _refuse_surplus(self, piece: Piece) -> None:
        cells = piece.frame[SURPLUS]
        if cells.null_count() < len(cells):
            for row in (cells.str.strip_chars() != "").arg_true():
                self.request.refuse(
                    f"line {piece.frame[LINE][row]} has more cells than the header has names. "
                    f"Name every column, and quote cells that hold {self.separator!r}."
                )


def one_person(pieces: Iterable[Piece], key: str, request: Request) -> Iterator[Piece]:
    """The rows of the chosen person, or of the only one. Two people never pass for one."""
    seen: dict[str, None] = {}
    for piece in pieces:
        if key in piece.frame:
            people = piece.text(key)
            seen |= dict.fromkeys(filter(None, people))
            if request.choice is not None:
                piece = piece.where(people == request.choice)
            elif len(seen) > 1:
                first, second, *_ = seen
                request.refuse(
                    f"`{piece.sheet.name(key)}` names several, such as {first!r} and {second!r}. "
                    f'Choose one as in "{request.path.name}#{first}".'
                )
        yield piece
    if request.choice is not None and request.choice not in seen:
        request.refuse(f"it has no {request.choice!r}. Choose from: {', '.join(islice(seen, 20))}.")
