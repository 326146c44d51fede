"""Which recordings there are, and whose each one is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from gazestate_drivers import readers
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers.contents import stem_of

PREFIX = r"(?:participant|subject|subj|sub|vp|pp|p)[-_ ]?"
CODE = re.compile(rf"{PREFIX}\d+(?=$|[-_ .#])", re.IGNORECASE)  # as in p01_easy.csv or P3/gaze.csv
NUMBERED = re.compile(rf"(?:{PREFIX})?0*(\d+)(?:\.0)?")


@dataclass(frozen=True, slots=True)
class Attribution:
    """A recording, and who it is taken to be of."""

    path: Path
    study: str
    person: str
    source: Literal["--person", "file", "path"]  # what says so


def find_people(
    paths: Sequence[Path],
    pattern: str | None = None,
    screen: ScreenHints = readers.NO_HINTS,
    skip: Iterable[Path | None] = (),
    guess: bool = False,
) -> list[Attribution]:
    """Each recording's person: by `pattern` in its path, else as the file says, else by its path.

    Each folder is a study, and so are the files given from one folder. Where paths leave open
    who is who, `guess` takes each file for a person instead of refusing.
    """
    studies = _studies(paths, screen, {path.resolve() for path in skip if path})
    found: dict[Path, Attribution] = {}
    for study, (folder, files) in studies.items():
        for path in files:
            if pattern is not None:
                found[path] = Attribution(path, study, _matched(pattern, path), "--person")
            elif person := _said(path, screen):
                found[path] = Attribution(path, study, person, "file")
        unnamed = [path for path in files if path not in found]
        root = folder.parent if len(studies) > 1 else folder
        names = _from_paths([_file(path).absolute().relative_to(root) for path in unnamed], guess)
        for path, name in zip(unnamed, names, strict=True):
            found[path] = Attribution(path, study, name, "path")

    ordered = [found[path] for _, files in studies.values() for path in files]
    return ordered if pattern is not None else _across_studies(_spelt_alike(ordered))


def describe(recordings: Sequence[Attribution]) -> list[str]:
    """Who was taken for whom, in lines to print."""
    by_person = defaultdict(list)
    for each in recordings:
        by_person[each.person].append(_file(each.path))
    words = {"--person": "by --person", "file": "as the files say", "path": "by the files' paths"}
    how = " or ".join(dict.fromkeys(words[each.source] for each in recordings))
    count = f"{len(by_person)} {'person' if len(by_person) == 1 else 'people'}, {how}"
    if all([*map(stem_of, paths)] == [person] for person, paths in by_person.items()):
        return [f"{count}, with one file each: {', '.join(by_person)}."]
    names = Counter(_file(each.path).name for each in recordings)
    return [f"{count}:"] + [
        f"  {person}: " + ", ".join(p.name if names[p.name] == 1 else p.as_posix() for p in paths)
        for person, paths in by_person.items()
    ]


def plain_name(name: str) -> str:
    """The same for `P01`, `sub-1` and the `1` that a spreadsheet leaves of `01`."""
    name = name.strip().casefold()
    return match[1] if (match := NUMBERED.fullmatch(name)) else name.removeprefix("sub-")


def _studies(
    paths: Sequence[Path], screen: ScreenHints, skip: set[Path]
) -> dict[str, tuple[Path, list[Path]]]:
    """Each study's folder and recordings. One that is given twice counts once."""
    folders: dict[Path, list[Path]] = defaultdict(list)
    for given in paths:
        found = readers.find_recordings(given, screen)
        plain = readers.plain_path(given).absolute()
        folder = plain.parent if found == [given] else plain
        if not found:
            raise GazestateError(f"{given} holds no recordings. Give files or folders of them.")
        for path in found:
            if path.resolve() not in skip:
                skip.add(path.resolve())
                folders[folder].append(path)
    names = Counter(folder.resolve().name for folder in folders)
    return {
        "/".join(folder.resolve().parts[-min(names[folder.resolve().name], 2) :]): (folder, files)
        for folder, files in folders.items()
    }


def _spelt_alike(found: list[Attribution]) -> list[Attribution]:
    first: dict[str, str] = {}
    return [replace(a, person=first.setdefault(plain_name(a.person), a.person)) for a in found]


def _across_studies(found: list[Attribution]) -> list[Attribution]:
    """Two studies may each have a p01. Only the files or --person can say that they are one."""
    places = Counter(name for name, _ in {(each.person, each.study) for each in found})
    guessed = [each for each in found if each.source == "path"]
    if not any(places[each.person] > 1 for each in guessed):
        return found
    # As given by */gaze.csv, each person is a study of one file.
    if places[guessed[0].person] == len(found) and not CODE.match(guessed[0].person):
        return [replace(each, person=each.study) for each in found]
    return [replace(a, person=f"{a.study}/{a.person}") if a in guessed else a for a in found]


def _file(path: Path) -> Path:
    """Without a column map, but with a `#NAME`, which may be all that tells two apart."""
    plain = str(readers.plain_path(path))
    return Path(plain + str(path).removeprefix(plain).partition("?")[0])


def _matched(pattern: str, path: Path) -> str:
    try:
        found = re.search(pattern, _file(path).as_posix())
    except re.error as error:
        raise GazestateError(f"--person is no regular expression: {error}.") from error
    if found is None:
        raise GazestateError(f"--person matches nothing in {path}. Change the pattern.")
    return found[found.lastindex or 0]


def _said(path: Path, screen: ScreenHints) -> str | None:
    with suppress(GazestateError):  # whoever reads the file will report it
        return readers.read_recording(path, screen).person
    return None


def _from_paths(paths: list[Path], guess: bool) -> list[str]:
    """A code such as p01, else the file's name, else its folder: whichever tells people apart."""
    codes = [[m[0] for m in map(CODE.match, path.parts) if m] for path in paths]
    if all(codes):
        return [each[-1] for each in codes]
    stems = [stem_of(path) + "".join(path.suffix.partition("#")[1:]) for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    if len({path.parent for path in paths}) == len(paths) and len(set(stems)) == 1:
        return [path.parent.as_posix() for path in paths]
    if guess:
        return [path.as_posix() for path in paths]
    first, second, *_ = (p for p, s in zip(paths, stems, strict=True) if stems.count(s) > 1)
    raise GazestateError(
        f"Paths such as {first} and {second} leave open who is who. Say it with --person: "
        '"([^/]+)/[^/]+$" takes the folder, and "([^/]+)[.][^.]+$" the file\'s name.'
    )
