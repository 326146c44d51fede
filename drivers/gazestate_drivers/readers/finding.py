"""Tells a folder's recordings from the results, trial logs and notes that lie among them."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, urlencode

from gazestate_drivers.column_map.roles import has_signal
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers import bids_layout, gazestate_xdf, mapped, registry
from gazestate_drivers.readers.binary import hdf5
from gazestate_drivers.readers.contents import Request, stem_of
from gazestate_drivers.readers.recognition import File
from gazestate_drivers.results import result_kind

log = logging.getLogger(__name__)

DATA = re.compile(  # but not hidden, nor the lock of an open workbook
    r"(?![.~]).+\.(parquet|xdf|edf|h5|hdf5|xls[xmb]?|ods|(csv|tsv|txt|asc|gazedata)(\.gz)?)|livedata\.json\.gz",
    re.IGNORECASE,
)
# Of files with one name, these come last: an ASC stands for its EDF, and that for ioHub's copy.
ORIGINALS = {".edf": 1, ".h5": 2, ".hdf5": 2}
NOTES = re.compile(r"(readme|notes?|licen[cs]e|changes)\.txt", re.IGNORECASE)
LOG_COLUMN = re.compile(r"trial|onset|start|condition|participant|subject|person|label")


def recordings_in(request: Request) -> list[Path]:
    """Whatever may be a recording is among them, so that a damaged one is never overlooked."""
    # A folder's map is for the tables that it fits, like the configuration's.
    screen = replace(request.screen, column_map=request.column_map or request.screen.column_map)
    found: list[Path] = []
    logs: list[Path] = []
    for path in _candidates(request.path):
        kind, names = ("known", []) if path.is_dir() else _look_into(Request(path, screen))
        path_and_map = path if kind == "known" else _with_map(path, request.column_map)
        (logs if kind == "log" else found).extend(_for_each(path_and_map, names))
    for path in logs if found else ():
        log.warning("Passed over %s, which has no column of gaze or pupil size.", path)
    return _without_originals(found) or logs


def _without_originals(paths: list[Path]) -> list[Path]:
    """A recording counts once, even if it lies beside what it was converted from."""
    ranks = [ORIGINALS.get(path.suffix.lower(), 0) for path in paths]
    names = [(path.parent, stem_of(path).removesuffix("_gaze").lower()) for path in paths]
    best = dict(sorted(zip(names, ranks, strict=True), reverse=True))
    return [
        path for path, name, rank in zip(paths, names, ranks, strict=True) if rank == best[name]
    ]


def people_in(path: Path, request: Request) -> list[Path]:
    """A file's path, or one for each person if it is a table of several."""
    return _for_each(path, [] if request.choice else _look_into(request)[1])


def _for_each(path: Path, names: list[str]) -> list[Path]:
    return [Path(f"{path}#{name}") for name in names] if len(names) > 1 else [path]


def _look_into(request: Request) -> tuple[Literal["known", "log", "other"], list[str]]:
    """What kind of file it is, and the people that it names."""
    try:
        file = File.of(request).chosen(registry.reader_of)
        if found := registry.reader_of(file):
            takes_map = file.head.startswith((gazestate_xdf.MAGIC, hdf5.MAGIC)) or mapped.by_map(
                file
            )
            return "other" if takes_map else "known", found.people()
        sheet = mapped.any_sheet(file)
        if sheet and any(map(LOG_COLUMN.search, sheet.keys)):
            return "other" if has_signal(mapped.suggested_map(sheet)) else "log", []
    except (GazestateError, OSError):
        pass  # reading it will say why
    return "other", []


def _with_map(path: Path, column_map: str) -> Path:
    """Written with no dot and no slash, so that the path keeps its stem and its folder."""
    query = urlencode(parse_qsl(column_map, keep_blank_values=True)).replace(".", "%2E")
    return path.with_name(f"{path.name}?{query}") if query else path


def _candidates(folder: Path) -> Iterator[Path]:
    if runs := bids_layout.runs(folder):
        yield from runs
        return
    for entry in sorted(folder.iterdir()):
        if entry.is_dir() and not entry.name.startswith("."):
            yield from [entry] if registry.device_files(entry) else _candidates(entry)
        elif DATA.fullmatch(entry.name) and not NOTES.fullmatch(entry.name):
            is_companion = any(test(entry) for test in registry.COMPANIONS)
            if not is_companion and not (entry.is_file() and result_kind(entry)):
                yield entry
