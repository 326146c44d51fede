"""The one way to write an output file: never half of one, and never over the user's data."""

import errno
import os
import signal
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, Any, BinaryIO

from pydantic_core import to_json

from gazestate import overwriting
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.results import Kind

if TYPE_CHECKING:
    import polars as pl

Rows = Iterable[Mapping[str, Any]]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NUMBER = r"^[-+]?\d*\.?\d+$"  # which a spreadsheet may well take for one
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_RUN = os.urandom(4).hex()


@contextmanager
def output(path: Path | None, kind: Kind, remember: bool = True) -> Iterator[BinaryIO]:
    """Standard output, or a file that takes its name only once it is complete.

    It replaces only an empty file, an unchanged result of this `kind`, or the very same bytes.
    The daemon writes nothing unasked, so it does not `remember` its files' checksums.
    Enter it before any long work, and make temporary folders inside it: a wrong path is then
    refused at once, and SIGTERM unwinds as Ctrl+C does.
    """
    with _unwinding_on_termination(), _explaining_a_full_disk(path or "the output"):
        if path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif path.is_dir():
            raise GazestateError(f"{path} is a folder. Name a file to write.")
        elif path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as file:
                yield file
        else:
            yield from _replacing(path, kind, remember)


def _replacing(path: Path, kind: Kind, remember: bool) -> Iterator[BinaryIO]:
    # A table is a recording, and may be the only copy of one, so just its own bytes replace it.
    is_result = kind != "table"
    if is_result:
        overwriting.check(path, kind, overwriting.recall(path, kind))
    with _partial(path) as file:
        yield file
        partial = _finished(file)
        overwriting.check(path, kind, overwriting.recall(path, kind), partial)
        partial.replace(path.resolve())
    if is_result and remember:
        overwriting.remember(path, kind)


def check_study_folder(folder: Path, names: Collection[str]) -> None:
    """Refuse, before any work, a folder in which a study could not write these files."""
    if folder.exists() and not folder.is_dir():
        raise GazestateError(f"{folder} is a file. Give --out a folder.")
    checksums = overwriting.read_checksums(folder)
    for name in names:
        if (folder / name).is_dir():
            raise GazestateError(f"{folder / name} is a folder. Move it, or choose another --out.")
        overwriting.check(folder / name, "study", checksums.get(name))


@contextmanager
def study_folder(folder: Path, names: Collection[str]) -> Iterator[Callable[[str], BinaryIO]]:
    """Gives the file for each of these `names`. Either all that were asked for appear, or none.

    The others, if an earlier run left them, are deleted: they would contradict the new results.
    """
    check_study_folder(folder, names)
    with _unwinding_on_termination(), _explaining_a_full_disk(folder), ExitStack() as stack:
        files: dict[str, BinaryIO] = {}

        def file(name: str) -> BinaryIO:
            if name not in files:
                _make_folders((folder / name).parent, stack)
                files[name] = stack.enter_context(_partial(folder / name))
            return files[name]

        checksums_file = file(overwriting.CHECKSUMS)  # so that a read-only folder fails at once
        yield file

        partials = {name: _finished(each) for name, each in files.items() if each != checksums_file}
        stale = [name for name in names if name not in partials]
        checksums = overwriting.read_checksums(folder)
        for name in (*partials, *stale):
            successor = partials.get(name, Path(os.devnull))
            overwriting.check(folder / name, "study", checksums.get(name), successor)
        checksums = {name: overwriting.checksum_of(path) for name, path in partials.items()}
        checksums_file.write(overwriting.as_text(checksums))
        partials[overwriting.CHECKSUMS] = _finished(checksums_file)
        for name, partial in partials.items():
            partial.replace((folder / name).resolve())
        for name in stale:
            (folder / name).unlink(missing_ok=True)


@contextmanager
def _partial(path: Path) -> Iterator[BinaryIO]:
    """A hidden file beside the target, which is deleted unless it has been renamed."""
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{_RUN}.partial")
    try:
        file = partial.open("xb")
    except FileExistsError:
        raise GazestateError(f"Two outputs are named {path}. Give each its own file.") from None
    except OSError as error:
        raise GazestateError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        with file:
            yield file
    finally:
        partial.unlink(missing_ok=True)


def _finished(file: BinaryIO) -> Path:
    file.flush()
    os.fsync(file.fileno())
    file.close()
    return Path(file.name)


def _make_folders(folder: Path, stack: ExitStack) -> None:
    """They go again when the stack closes, unless they then hold something."""
    for missing in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
        try:
            missing.mkdir()
        except OSError as error:
            raise GazestateError(f"Cannot write {missing}: {error.strerror}.") from None
        stack.callback(_remove_if_empty, missing)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """By default these signals end Python on the spot, with no `finally` run."""
    taken = [
        number
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK")
        if (number := getattr(signal, name, None)) and current_thread() is main_thread()
        if signal.getsignal(number) == signal.SIG_DFL
    ]
    statuses = []

    def stop(number: int, _: object) -> None:
        statuses.append(128 + number)
        sys.exit(statuses[0])

    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    except Exception:
        if statuses:  # a library that was being imported has made an error of the exit
            sys.exit(statuses[0])
        raise
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _explaining_a_full_disk(what: Path | str) -> Iterator[None]:
    try:
        yield
    except GazestateError:
        raise
    except Exception as error:  # polars has errors of its own, which quote the system's
        for cause in map(os.strerror, NO_ROOM):
            if cause in str(error):
                raise GazestateError(
                    f"Cannot write {what}: {cause}. Make room there and in {gettempdir()}."
                ) from None
        raise


def write_table(table: "pl.DataFrame | pl.LazyFrame", file: BinaryIO, file_format: str) -> None:
    """As `csv`, `parquet` or `jsonl`. In CSV, no text can pass for a spreadsheet's formula."""
    import polars as pl

    rows = table.lazy().with_columns(pl.col(pl.Float64, pl.Float32).fill_nan(None))
    if file_format == "parquet":
        rows.sink_parquet(file)
    elif file_format == "jsonl":
        rows.sink_ndjson(file)
    else:
        text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
        is_formula = text.str.head(1).is_in(FORMULA_STARTS) & ~text.str.contains(NUMBER)
        guarded = pl.when(is_formula).then("'" + text).otherwise(text).name.keep()
        rows.with_columns(guarded).rename(_inert).sink_csv(file)


def write_jsonl(rows: Rows, file: BinaryIO) -> None:
    for row in rows:
        file.write(to_json(row, inf_nan_mode="null") + b"\n")


def _inert(name: str) -> str:
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name
