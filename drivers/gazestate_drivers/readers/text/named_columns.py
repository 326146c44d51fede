"""Named columns from delimited text, a bounded piece at a time."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import polars as pl

from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.contents import Request
from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.keys import key_of
from gazestate_drivers.readers.text.lines import LONGEST_LINE_CHARS, whole_lines
from gazestate_drivers.readers.text.lines import first_lines as first_lines
from gazestate_drivers.readers.text.quoting import split, standard

SEPARATORS = "\t;,|"


@dataclass(frozen=True)
class Sheet:
    request: Request
    names: Sequence[str]  # as in the file
    separator: str
    title: Sequence[str] = ()  # the lines above the header
    strict: bool = True  # False for devices, which write messages as they came
    numeric: Collection[str] = ()  # columns that are only wanted as numbers, which is faster
    message_word: str | None = None  # lines with this cell are no rows but `Piece.messages`
    has_header: bool = True  # False where the names come from elsewhere

    @classmethod
    def find(
        cls, request: Request, lines: Sequence[str], is_header: Callable[[set[str]], bool]
    ) -> Self | None:
        """The sheet under the first of these lines whose keys pass for a header."""
        for number, line in enumerate(lines):
            for separator in filter(line.__contains__, SEPARATORS):
                names = split(line, separator)
                if is_header({key_of(name) for name in names}):
                    return cls(request, names, separator, lines[:number])
        return None

    @classmethod
    def of(cls, request: Request, is_header: Callable[[set[str]], bool]) -> Self:
        sheet = cls.find(request, first_lines(request), is_header)
        return sheet or request.refuse("it lacks the columns of such a file. Export it again.")

    @cached_property
    def keys(self) -> list[str]:
        return [key_of(name) for name in self.names]

    def name(self, key: str) -> str:
        return self.names[self.keys.index(key)].strip()

    def first_of(self, *keys: str) -> str:
        """The first of these columns that exists, or a key that no column has."""
        return next((key for key in keys if key in self.keys), " none")

    def pieces(self, keys: Iterable[str]) -> Iterator[Piece]:
        """Those of these columns that exist."""
        wanted = {key: self.keys.index(key) for key in keys if key in self.keys}
        for key in wanted:
            if self.keys.count(key) > 1:
                self.request.refuse(f"two columns are named `{self.name(key)}`. Remove one.")
        return self._pieces(wanted)

    def whole(self) -> Piece:
        keys = [key for key in self.keys if key]
        empty = Piece(self.request, dict.fromkeys(keys, pl.Series(dtype=pl.String)), np.arange(0))
        pieces = [*self.pieces(keys)] or [empty]
        cells = {key: pl.concat([piece.cells[key] for piece in pieces]) for key in keys}
        lines = np.concatenate([piece.lines for piece in pieces])
        return Piece(self.request, cells, lines, self.separator)

    def _pieces(self, wanted: Mapping[str, int]) -> Iterator[Piece]:
        spare = len(self.names)  # one more column, for cells that have slipped
        header = self.separator.join(map(str, range(spare + 1)))
        columns = sorted({0, *wanted.values(), spare})
        parse = partial(
            pl.read_csv,
            separator=self.separator,
            columns=columns,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        # Beside semicolons, 1.050 may be a thousand and fifty, which only the text shows.
        numeric = [key for key in self.numeric if key in wanted and self.separator != ";"]
        kinds = {str(wanted[key]): pl.Float64 for key in numeric}
        for first_line, text, messages in self._texts():
            source = f"{header}\n{text}".encode()
            try:
                frame = parse(source, schema_overrides=kinds)
            except pl.exceptions.ComputeError:  # `Piece.numbers` knows what else people write
                frame, kinds = parse(source), {}
            lines = np.arange(len(frame)) + first_line
            cells = {key: frame[str(index)] for key, index in wanted.items()}
            slipped = frame[str(spare)]
            if self.strict and slipped.count() and (rows := slipped.str.contains(r"\S")).any():
                self.request.refuse(
                    f"line {lines[rows.arg_true()[0]]} has more cells than the header has names. "
                    f"Name every column, and quote cells that hold {self.separator!r}."
                )
            piece = Piece(self.request, cells, lines, self.separator, messages)
            if frame["0"].has_nulls():  # as in blank rows
                piece = piece.where(
                    frame.select(pl.any_horizontal(pl.all().is_not_null())).to_numpy()[:, 0]
                )
            yield piece

    def _texts(self) -> Iterator[tuple[int, str, list[list[str]]]]:
        """The first line's number, whole rows, and the messages that were among them."""
        line, above, unclosed = 1, len(self.title) + self.has_header, ""
        for text in whole_lines(self.request):
            if line <= above:
                *skipped, text = f"{text.removesuffix(chr(10))}\n".split("\n", above + 1 - line)
                line += len(skipped)
            text, messages = self._without_messages(unclosed + text)
            if '"' in text:
                text, unclosed = standard(
                    text.removesuffix("\n") + "\n", self.separator, self.strict
                )
            yield line, text, messages
            line += text.count("\n")
            if len(unclosed) > LONGEST_LINE_CHARS:
                break
        if unclosed:
            self.request.refuse(
                f'line {line} opens a quote (") that does not close with its cell. '
                "Remove or double it."
            )

    def _without_messages(self, text: str) -> tuple[str, list[list[str]]]:
        """A message has its word in one of its first four cells. It leaves a blank line."""
        if not self.message_word or self.message_word not in text:
            return text, []
        cell, end = rf"[^\{self.separator}\n]*", rf"\{self.separator}"
        message = rf'\n((?:{cell}{end}){{0,3}}[ "]*{self.message_word}[ "]*(?:{end}.*)?)(?=\n|$)'
        parts = re.split(message, f"\n{text}")
        return "\n".join(parts[::2])[1:], [split(line, self.separator) for line in parts[1::2]]


def markers_in(request: Request, time: str, text: str, ticks_per_s: float = 1) -> Iterator[Marker]:
    """The markers of an export that keeps them in a file of their own."""
    events = Sheet.find(request, first_lines(request), {time, text}.issubset)
    for piece in events.pieces([time, text]) if events else ():
        for (ticks,), label in zip(piece.numbers(time), piece.text(text), strict=True):
            if label:
                yield Marker(float(ticks) / ticks_per_s, label)
