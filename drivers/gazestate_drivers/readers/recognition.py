"""The ways in which a format knows its files. Each looks only at a file's beginning."""

import stat
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Self

import polars as pl

from gazestate_drivers.readers.contents import Contents, Request
from gazestate_drivers.readers.text.frames import FrameSheet
from gazestate_drivers.readers.text.lines import first_lines
from gazestate_drivers.readers.text.named_columns import Sheet

Reader = Callable[[Request], Contents]
# Gives the call that reads the file, or None for a file of another format.
Format = Callable[["File"], Callable[[], Contents] | None]


class File(NamedTuple):
    """A file's first bytes, and its first lines as text."""

    request: Request
    head: bytes
    lines: Sequence[str]

    @classmethod
    def of(cls, request: Request) -> Self:
        if not stat.S_ISREG(request.path.stat().st_mode):
            request.refuse("it is not a regular file. Save the data to a file first.")
        with request.path.open("rb") as file:
            head = file.read(4096) or request.refuse("the file is empty.")
        return cls(request, head, first_lines(request))

    @property
    def is_parquet(self) -> bool:
        return self.head.startswith(b"PAR1")

    @property
    def is_binary(self) -> bool:
        return any("\0" in line.rstrip("\0") for line in self.lines)

    def sheet(self, is_header: Callable[[set[str]], bool]) -> Sheet | None:
        """The file as a table, text or Parquet, if its columns' keys pass this test."""
        if not self.is_parquet:
            return Sheet.find(self.request, self.lines, is_header)
        sheet = FrameSheet.of_frame(self.request, pl.scan_parquet(self.request.path, glob=False))
        return sheet if is_header({*sheet.keys}) else None


def by_magic(start: bytes, read: Reader) -> Format:
    return lambda file: partial(read, file.request) if file.head.startswith(start) else None


def by_name(glob: str, read: Reader) -> Format:
    return lambda file: partial(read, file.request) if file.request.path.match(glob) else None


def by_lines(fits: Callable[[Sequence[str]], bool], read: Reader) -> Format:
    return lambda file: partial(read, file.request) if fits(file.lines) else None


def by_header(fits: Callable[[set[str]], bool], read: Callable[[Sheet], Contents]) -> Format:
    return lambda file: partial(read, sheet) if (sheet := file.sheet(fits)) else None
