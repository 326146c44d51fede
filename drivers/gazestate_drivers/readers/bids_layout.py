"""Which files of a BIDS dataset belong together, by the `key-value` pairs in their names."""

import json
import re
from pathlib import Path
from typing import Any

from gazestate_drivers.errors import RecordingError

ROOT_FILE = "dataset_description.json"
SAMPLES = "*_physio.tsv*"  # eye2bids names its files after the EDF file
TABLES = re.compile(
    r"(sub-.*_(events|scans|sessions|channels|electrodes|stim)|.*_physioevents)\.tsv(\.gz)?"
)
DEPTH = 4  # the root, a subject, a session and a kind of data


def runs(folder: Path) -> list[Path]:
    """One file of each run with eye tracking, if this folder is a dataset's root."""
    paths = folder.glob(f"sub-*/**/{SAMPLES}") if (folder / ROOT_FILE).is_file() else ()
    return [path for path in sorted(paths) if not is_companion(path)]


def is_companion(path: Path) -> bool:
    """Whether this is a table of BIDS other than the first eye of a run."""
    if not path.match(SAMPLES):
        return bool(TABLES.fullmatch(path.name))
    try:
        return [*eye_files(path)][:1] != [path]
    except RecordingError:  # reading it will say so
        return False


def eye_files(path: Path) -> dict[Path, dict[str, Any]]:
    """The files of this one's run that hold eye tracking, each with its sidecar."""
    found = {
        other: sidecar(other, "physio")
        for other in sorted(path.parent.glob(SAMPLES))
        if _run(other) == _run(path)
    }
    return {
        other: about
        for other, about in found.items()
        if about.get("PhysioType") == "eyetrack" or "_recording-eye" in other.name
    }


def _run(path: Path) -> list[str]:
    return [part for part in path.name.split("_")[:-1] if not part.startswith("recording-")]


def entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", path.name))


def applying(path: Path, ending: str) -> list[Path]:
    """The files named `*_ENDING` that apply to this one, from the most general on."""
    folders = path.absolute().parents[:DEPTH]
    depth = next((n for n, folder in enumerate(folders) if (folder / ROOT_FILE).is_file()), 0)
    return [
        other
        for folder in folders[depth::-1]
        for other in sorted(folder.glob(f"*{ending}"), key=lambda other: len(entities(other)))
        if other.name.rpartition("_")[2] == ending and not other.name.startswith(".")
        if {*other.name.split("_")[:-1]} <= {*path.name.split("_")}
    ]


def sidecar(path: Path, suffix: str) -> dict[str, Any]:
    """What the JSON files say of this one, the nearer overruling the more general."""
    merged: dict[str, Any] = {}
    for other in applying(path, f"{suffix}.json"):
        try:
            merged |= {**json.loads(other.read_bytes())}
        except (OSError, ValueError, TypeError, RecursionError) as error:
            raise RecordingError(f"{other}: it is no JSON object ({error}). Mend it.") from None
    return merged
