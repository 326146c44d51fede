"""Which recordings there are, and whose each one is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from os.path import commonpath
from pathlib import Path
from typing import Literal, Self
from unicodedata import normalize

from gazestate_drivers import readers
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers.contents import stem_of
from gazestate_models.sittings.copies import Opening, passed_over, refuse_converted_copies
from gazestate_models.sittings.trials import AmbiguityError, Omission, Trial

PREFIX = r"(?:participant|subject|subj|sub|vp|pp|p)[-_ ]?"
CODE = re.compile(rf"{PREFIX}\d+(?=$|[-_ .#])", re.IGNORECASE)  # as in p01_easy.csv or P3/gaze.csv
NUMBERED = re.compile(rf"(?:{PREFIX})?0*(\d+)(?:\.0+)?")


@dataclass(frozen=True, slots=True)
class Attribution:
    """A recording, and who it is taken to be of."""

    path: Path
    study: str
    person: str
    source: Literal["--person", "file", "path"]  # what says so


@dataclass(frozen=True, slots=True)
class Roster:
    """The recordings that count, and the files that are nobody's: copies and empty ones."""

    recordings: list[Attribution]
    omissions: list[Omission]

    @classmethod
    def find(
        cls,
        paths: Sequence[Path],
        pattern: str | None = None,
        screen: ScreenHints = readers.NO_HINTS,
        skip: Iterable[Path | None] = (),
        guess: bool = False,
    ) -> Self:
        """A recording's person: by `pattern` in its path, else as the file says, else by its path.

        Each folder is a study, and so are the files given from one folder. Where paths leave open
        who is who, `guess` takes each file for a person instead of refusing.
        """
        studies = _studies(paths, screen, {path.resolve() for path in skip if path})
        openings = {path: Opening.of(path, screen) for _, own in studies.values() for path in own}
        omissions = passed_over(openings)
        openings = {path: each for path, each in openings.items() if path not in omissions}
        if not openings:
            reasons = (each.reason for each in omissions.values())
            raise GazestateError(" ".join([*reasons, "So there are no recordings."]))
        if not guess:
            refuse_converted_copies(openings, screen)

        found: dict[Path, Attribution] = {}
        for study, (folder, files) in studies.items():
            unnamed = []
            for path in filter(openings.__contains__, files):
                if pattern is not None:
                    found[path] = Attribution(path, study, _matched(pattern, path), "--person")
                elif person := openings[path].person:
                    found[path] = Attribution(path, study, person, "file")
                else:
                    unnamed.append(path)
            root = folder.parent if len(studies) > 1 else folder
            names = _from_paths([_file(p).absolute().relative_to(root) for p in unnamed], guess)
            for path, name in zip(unnamed, names, strict=True):
                found[path] = Attribution(path, study, name, "path")

        recordings = [found[path] for path in openings]
        if pattern is None:
            recordings = _across_studies(_spelt_alike(recordings))
        return cls(recordings, list(omissions.values()))

    @property
    def by_person(self) -> dict[str, list[Attribution]]:
        people = defaultdict(list)
        for each in self.recordings:
            people[each.person].append(each)
        return dict(people)


def check_namesakes(recordings: Iterable[tuple[Attribution, Sequence[Trial]]]) -> None:
    """Refuse one person's recordings if they may be of two, as `young/p01` and `old/p01` are.

    In `easy/p01` and `hard/p01`, each folder has conditions of its own, so they are of one.
    """
    conditions: dict[Path, set[tuple[str, ...]]] = defaultdict(set)
    codes = {}
    for who, trials in recordings:
        parts = _file(who.path).absolute().parts
        for depth, code in enumerate(map(CODE.match, parts)):
            if who.source != "--person" and code and plain_name(code[0]) == plain_name(who.person):
                folder = Path(*parts[:depth])
                conditions[folder] |= {(t.label, *t.levels.values()) for t in trials}
                codes[folder] = code[0]
                break
    for (one, ones), (other, others) in combinations(conditions.items(), 2):
        if ones and others and (ones <= others or others <= ones):
            shared = Path(commonpath((one, other)))
            first, second = (folder.relative_to(shared) / codes[folder] for folder in (one, other))
            code_pattern = re.sub(r"\d+", r"\\d+", codes[one])
            folders_pattern = "[^/]+/" * (max(len(first.parts), len(second.parts)) - 1)
            raise AmbiguityError(
                f"{first.as_posix()} and {second.as_posix()} have the same conditions, so they may "
                f'be two people. If they are, add --person ".*/({folders_pattern}{code_pattern})". '
                f'If they are one, add --person ".*/({code_pattern})".'
            )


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
    name = normalize("NFKC", name).strip().casefold()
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
    raise AmbiguityError(
        f"Paths such as {first} and {second} leave open who is who. Say it with --person: "
        '"([^/]+)/[^/]+$" takes the folder, and "([^/]+)[.][^.]+$" the file\'s name.'
    )
