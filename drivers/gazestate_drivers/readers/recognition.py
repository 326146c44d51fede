"""The ways in which a format knows its files. Each looks only at a file's beginning."""

import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import polars as pl

from gazestate_drivers.readers import workbook
from gazestate_drivers.readers.contents import Contents, Request
from gazestate_drivers.readers.people import names_in
from gazestate_drivers.readers.text.frames import FrameSheet
from gazestate_drivers.readers.text.lines import first_lines
from gazestate_drivers.readers.text.named_columns import Sheet

Reader = Callable[[Request], Contents]


class Found(NamedTuple):
    """The calls that read a file, and that name the people in a table."""

    read: Callable[[], Contents]
    people: Callable[[], list[str]] = list


Format = Callable[["File"], Found | None]  # None for a file of another format


@dataclass(frozen=True)
class File:
    """A file's first bytes, and its first lines as text."""

    request: Request
    head: bytes

    @classmethod
    def of(cls, request: Request) -> Self:
        if not stat.S_ISREG(request.path.stat().st_mode):
            request.refuse("it is not a regular file. Save the data to a file first.")
        with request.path.open("rb") as file:
            head = file.read(4096) or request.refuse("the file is empty.")
        return cls(request, head)

    @cached_property
    def lines(self) -> Sequence[str]:
        return [""] if self.is_parquet else first_lines(self.request)

    def chosen(self, fits: Callable[[Self], object]) -> Self:
        """The file itself, or of a workbook the sheet that `#NAME` names or that alone fits."""
        request = self.request
        if not workbook.is_workbook(request.path, self.head):
            return self
        texts = workbook.sheets(request)
        if request.choice in texts and len(texts) > 1:
            return type(self)(replace(request, choice=None, worksheet=texts[request.choice]), b"")
        sheets = {name: type(self)(replace(request, worksheet=texts[name]), b"") for name in texts}
        names = [name for name, sheet in sheets.items() if fits(sheet)]
        if len(names) > 1:
            request.refuse(
                f"several sheets could be meant: {', '.join(names)}. "
                f'Choose one, as in "{request.path.name}#{names[0]}".'
            )
        return sheets[names[0] if names else max(texts, key=lambda name: len(texts[name]))]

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
    return lambda file: Found(partial(read, file.request)) if file.head.startswith(start) else None


def by_name(glob: str, read: Reader) -> Format:
    return lambda file: (
        Found(partial(read, file.request)) if file.request.path.match(glob) else None
    )


def by_lines(fits: Callable[[Sequence[str]], bool], read: Reader) -> Format:
    return lambda file: Found(partial(read, file.request)) if fits(file.lines) else None


def by_header(
    fits: Callable[[set[str]], bool],
    read: Callable[[Sheet], Contents],
    people: Sequence[str] = (),
    strict: bool = True,
) -> Format:
    """`people` are the keys of the columns that name them."""

    def found(file: File) -> Found | None:
        if not (sheet := file.sheet(fits)):
            return None
        sheet = replace(sheet, strict=strict)
        return Found(partial(read, sheet), partial(names_in, sheet, people))

    return found
