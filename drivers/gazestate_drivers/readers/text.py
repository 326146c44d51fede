"""Text files, a bounded piece at a time."""

from collections.abc import Iterator
from itertools import islice
from typing import TextIO

from gazestate_drivers.readers.rows import Request

PIECE_CHARS = 1 << 18
LONGEST_LINE_CHARS = 1 << 16
HEADER_WITHIN_LINES = 300


def first_lines(request: Request) -> list[str]:
    with _open(request) as file:
        lines = iter(lambda: file.readline(LONGEST_LINE_CHARS), "")
        return [line.rstrip("\n") for line in islice(lines, HEADER_WITHIN_LINES)]


def whole_lines(request: Request, skip: int = 0, quoted: bool = False) -> Iterator[str]:
    """Pieces that end with a line, and if `quoted` not inside a quoted cell."""
    with _open(request) as file:
        for _ in range(skip):
            file.readline(LONGEST_LINE_CHARS)
        while source := file.read(PIECE_CHARS) + file.readline(LONGEST_LINE_CHARS):
            is_open = quoted and source.count('"') % 2 == 1
            while is_open and len(source) < PIECE_CHARS + LONGEST_LINE_CHARS:
                source += (more := file.readline(LONGEST_LINE_CHARS))
                is_open = bool(more) and more.count('"') % 2 == 0
            yield source


def _open(request: Request) -> TextIO:
    return request.path.open(encoding="utf-8-sig", errors="replace")
