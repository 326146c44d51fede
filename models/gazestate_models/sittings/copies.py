"""Files that look like one more recording and are none: empty ones, and copies."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gazestate_drivers import readers
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers import gazestate_xdf
from gazestate_drivers.readers.contents import stem_of
from gazestate_drivers.recording import Recording
from gazestate_drivers.samples import Block
from gazestate_models.sittings.trials import AmbiguityError, Omission

COMPARED_SAMPLES = 200  # two recordings' noise never agrees for so long
SAME_PUPIL = 1e-3  # as a share; what an export's rounding leaves


class Opening(NamedTuple):
    """What the beginning of a recording shows."""

    is_empty: bool
    person: str | None = None

    @classmethod
    def of(cls, path: Path, screen: ScreenHints) -> Self:
        try:
            recording = readers.read_recording(path, screen)
            # The readers of other formats refuse a file without samples.
            is_empty = recording.format == gazestate_xdf.FORMAT and not _first_block(recording)
        except GazestateError:  # whoever reads it for good will report that
            return cls(is_empty=readers.plain_path(path).is_file() and not _size(path))
        return cls(is_empty, recording.person)


def shown(path: Path) -> str:
    """Without its column map. A file's name need not be valid Unicode."""
    return readers.plain_path(path).as_posix().encode(errors="replace").decode()


def passed_over(openings: Mapping[Path, Opening]) -> dict[Path, Omission]:
    """Of identical files, the one with the shortest path is taken for the original."""
    omissions = {}
    alike = defaultdict(list)
    for path in sorted(openings, key=lambda path: len(str(path))):
        file = shown(path)
        if openings[path].is_empty:
            reason = f"{file} holds no samples, and is left out."
            omissions[path] = Omission("file", "empty", reason, file)
        else:
            choice = str(path).removeprefix(str(readers.plain_path(path)))  # `#NAME` and `?MAP`
            alike[openings[path].person, choice, _size(path)].append(path)
    for paths in alike.values():
        if len(paths) == 1:
            continue
        originals: dict[tuple[bytes, ...], Path] = {}
        for path in paths:
            if (original := originals.setdefault(_checksums(path), path)) != path:
                reason = f"{shown(path)} is a copy of {shown(original)}, and is left out."
                omissions[path] = Omission("file", "copy", reason, shown(path))
    return omissions


def refuse_converted_copies(paths: Iterable[Path], screen: ScreenHints) -> None:
    """Such as `p01.edf` beside `p01.asc`. Either may be the one that has the labels."""
    namesakes: dict[Path, dict[Path, Path]] = defaultdict(dict)
    for path in paths:
        plain = readers.plain_path(path)
        namesakes[plain.parent / stem_of(plain)].setdefault(plain, path)
    for files in namesakes.values():
        for one, other in combinations(files, 2):
            if _begin_alike(files[one], files[other], screen):
                raise AmbiguityError(
                    f"{one} and {other.name} are one recording in two formats. Name only one kind "
                    f"of file, as in {one.parent / '*'}{one.suffix}, or move the others away."
                )


def _first_block(recording: Recording) -> Block | None:
    return next((item for item in recording.items() if isinstance(item, Block) and len(item)), None)


def _begin_alike(one: Path, other: Path, screen: ScreenHints) -> bool:
    try:
        first, second = (_first_block(readers.read_recording(p, screen)) for p in (one, other))
    except GazestateError:
        return False
    if not first or not second:
        return False
    count = min(len(first), len(second), COMPARED_SAMPLES)
    ratios = first.pupil[:count] / second.pupil[:count]
    ratios = ratios[np.isfinite(ratios)]
    return len(ratios) > 0 and np.allclose(ratios, 1, rtol=SAME_PUPIL)


def _files(path: Path) -> list[Path]:
    """A device's folder is one recording."""
    plain = readers.plain_path(path)
    return sorted(filter(Path.is_file, plain.rglob("*") if plain.is_dir() else [plain]))


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in _files(path))


def _checksums(path: Path) -> tuple[bytes, ...]:
    checksums = []
    for each in _files(path):
        with each.open("rb") as file:
            checksums.append(hashlib.file_digest(file, "sha256").digest())
    return tuple(checksums)
