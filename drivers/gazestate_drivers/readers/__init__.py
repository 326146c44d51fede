"""Recordings of any known format.

`FILE#NAME` chooses among several people or streams in one, and `FILE?MAP` gives a column map.
The readers are imported when a file is opened, because a live daemon does without polars.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gazestate_drivers.column_map.roles import ColumnError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Item
from gazestate_drivers.readers.contents import Contents, Request, Rows
from gazestate_drivers.readers.text.keys import key_of
from gazestate_drivers.readers.timeline import as_items, in_order
from gazestate_drivers.recording import Recording
from gazestate_drivers.stale import StaleEyes

if TYPE_CHECKING:
    from gazestate_drivers.readers.text.cell_values import Piece

NO_HINTS = ScreenHints()


def read_recording(path: str | Path, screen: ScreenHints = NO_HINTS) -> Recording:
    """Open a file or a device's folder.

    What is wrong with its beginning is raised here, and what is wrong further on by `items`.
    """
    from gazestate_drivers.readers.registry import recognise

    request = _request(path, screen)
    with _explained(request):
        contents = recognise(request)

    def items() -> Iterator[Item]:
        request.dropped.clear()
        with _explained(request):
            yield from contents.items() if contents.items else as_items(_ordered(contents, request))

    next(items(), None)
    return Recording(
        request.path,
        contents.format,
        items,
        contents.screen,
        (*contents.notes, *(contents.screen.notes if contents.screen else ())),
        contents.settings,
        request.dropped,
        contents.person,
        contents.events,
        contents.values,
        contents.states_scale,
    )


def read_rows(
    path: str | Path,
    screen: ScreenHints = NO_HINTS,
    dropped: Counter[str] | None = None,
    only: Collection[str] | None = None,
) -> Iterator[Rows]:
    """The samples of `read_recording`, each with its other columns, such as labels and trial.

    Naming the `only` columns that are needed spares a wide table's others.
    """
    from gazestate_drivers.readers.registry import recognise

    keys = None if only is None else frozenset(map(key_of, only))
    request = replace(_request(path, screen), columns=True, only=keys)
    if dropped is not None:
        dropped.clear()
        request = replace(request, dropped=dropped)
    with _explained(request):
        yield from _ordered(recognise(request), request)


def find_recordings(path: Path, screen: ScreenHints = NO_HINTS) -> list[Path]:
    """The recordings in a folder and below it. A file, or a device's own folder, is one.

    A table of several people gives `FILE#NAME` for each.
    With `FOLDER?MAP`, the tables' paths carry the map.
    """
    from gazestate_drivers.readers.finding import people_in, recordings_in
    from gazestate_drivers.readers.registry import device_files

    request = Request.of(path, screen)
    with _explained(request):
        if not request.path.is_dir():
            return people_in(path, request)
        return [path] if device_files(request.path) else recordings_in(request)


def read_table(path: str | Path, is_header: Callable[[set[str]], bool]) -> "Piece | None":
    """All of a small table, such as a trial log; None if no row's keys pass for its header."""
    from gazestate_drivers.readers.recognition import File

    request = Request.of(path, NO_HINTS)
    with _explained(request):
        sheet = File.of(request).chosen(lambda file: file.sheet(is_header)).sheet(is_header)
        return sheet.whole() if sheet else None


def plain_path(path: str | Path) -> Path:
    """The file or folder itself, without `#NAME` and `?MAP`."""
    return Request.of(path, NO_HINTS).path


def _request(path: str | Path, screen: ScreenHints) -> Request:
    """A folder that holds just one recording stands for it."""
    request = Request.of(path, screen)
    found = find_recordings(Path(path), screen) if request.path.is_dir() else []
    if len({*map(plain_path, found)}) == 1:
        return replace(Request.of(found[0], screen), choice=request.choice)
    return request


def _ordered(contents: Contents, request: Request) -> Iterator[Rows]:
    if contents.items:
        return contents.rows()
    blank = StaleEyes().blank
    return (replace(rows, block=blank(rows.block)) for rows in in_order(contents.rows(), request))


@contextmanager
def _explained(request: Request) -> Iterator[None]:
    try:
        yield
    except ColumnError as error:
        request.refuse(str(error))
    except FileNotFoundError:
        request.refuse("there is no such file. Check the path.")
    except OSError as error:
        request.refuse(f"it cannot be read: {error.strerror or error}.")
