"""Recordings of any known format, recognised by their content."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Item
from gazestate_drivers.readers.rows import Contents, Request, Rows
from gazestate_drivers.readers.timeline import as_items, in_order
from gazestate_drivers.recording import Recording

if TYPE_CHECKING:
    import polars as pl

SUFFIXES = {".parquet", ".csv", ".tsv", ".txt", ".asc", ".xdf"}
log = logging.getLogger(__name__)
NO_HINTS = ScreenHints()


def read_recording(path: str | Path, screen: ScreenHints = NO_HINTS) -> Recording:
    """Open a file or folder; `FILE#NAME` chooses among several people or streams in it.

    What is wrong with its beginning is raised here, and what is wrong further on by `items`.
    """
    request = Request(Path(path), screen)
    with _explained(request):
        contents = _contents(request)

    def items() -> Iterator[Item]:
        return as_items(_rows(contents, request))

    next(items())
    return Recording(request.path, contents.format, items, contents.screen, contents.notes)


def read_rows(path: str | Path, screen: ScreenHints = NO_HINTS) -> Iterator[Rows]:
    """The samples of `read_recording`, each with its other columns, such as labels and trial."""
    request = Request(Path(path), screen, columns=True)
    with _explained(request):
        return _rows(_contents(request), request)


def read_text_columns(path: str | Path, names: Sequence[str]) -> "pl.DataFrame":
    """`t` of every sample, and those of the named columns that exist, with "" for empty cells."""
    import polars as pl

    from gazestate_drivers.readers.sheet import key_of

    def frame(rows: Rows) -> pl.DataFrame:
        cells = [
            pl.Series(name, rows.columns[key_of(name)].tolist(), pl.String).fill_null("")
            for name in dict.fromkeys(names)
            if key_of(name) in rows.columns
        ]
        return pl.DataFrame([pl.Series("t", rows.block.t), *cells])

    return pl.concat(map(frame, read_rows(path)))


def find_recordings(path: Path) -> list[Path]:
    """The recordings in a folder and below it. A file, or a device's own folder, is one."""
    if not path.is_dir() or _is_device_folder(path):
        return [path]
    return [
        found
        for entry in sorted(path.iterdir())
        if not entry.name.startswith(".") and (entry.is_dir() or entry.suffix.lower() in SUFFIXES)
        for found in find_recordings(entry)
    ]


def _is_device_folder(path: Path) -> bool:
    return any((path / name).exists() for name in ("pupil.pldata", "gaze.csv"))


def _rows(contents: Contents, request: Request) -> Iterator[Rows]:
    with _explained(request):
        yield from in_order(contents.rows(), request, Counter())


def _contents(request: Request) -> Contents:
    from gazestate_drivers.readers import smi, table
    from gazestate_drivers.readers.sheet import Sheet, first_lines

    with request.path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return table.read(Sheet.parquet(request))
    lines = first_lines(request)
    for is_header, read in (
        (table.is_header, table.read),
        (smi.is_classic_header, smi.read_classic),
        (smi.is_flat_header, smi.read_flat),
    ):
        if sheet := Sheet.find(request, lines, is_header):
            return read(sheet)
    request.refuse("its format is not known.")


@contextmanager
def _explained(request: Request) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        request.refuse(f"{error.strerror}. Check the path.")
