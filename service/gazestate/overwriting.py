"""Which files a result may replace: those that gazestate wrote and nobody has changed since.

A checksum tells. A study keeps those of its files in its folder. That of a single result is in
the user's cache, so that nothing else appears beside it. A file with no checksum, such as one
that 0.2.0 wrote, must look like a result and have no column that we did not give it.
"""

import csv
import filecmp
import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.results import Kind, column_names, result_kind

CHECKSUMS = ".sha256"  # in a study's folder, as `sha256sum` writes and checks them
# Those of 0.2.0's tables, but for the user's own, which it carried along into `trials.csv`.
COLUMNS_0_2_0 = re.compile(
    r"participant|person|study|trials?|condition|files?|marker|label|order|excluded|kept|made_by"
    r"|t|seq|valid|rate_hz|light|(start|duration|time)_s|baseline|measured|protocol|method|fold"
    r"|pupil(_(valid|unit|reference|relative|baseline|(change|peak)(_share)?|peak_latency_s))?"
    r"|ipa|lhipa|ripa2|blink_rate_per_min|fixation_duration_s|luminance_cd_m2"
    r"|((gaze|from|to|saccade)_)?(x|y|amplitude|eccentricity)_deg"
    r"|measure|column|a|b|n|r|df|dz|p(_.+)?|difference|differs|ci_(low|high)|mean(_a|_b)?|unit"
    r"|people_(higher|lower)|relative_to|what|rule|reason"
    r"|.+\.(label|score|reason|abstained|p_.+)|(marshall|summary|events|pupil|state)\..+"
)


def check(path: Path, kind: Kind, checksum: str | None, successor: Path | None = None) -> None:
    """Refuse to lose this file. With no `successor` yet, an older table's columns must wait."""
    if not path.is_file() or not path.stat().st_size:
        return
    if checksum and checksum == checksum_of(path):
        return
    if successor and filecmp.cmp(successor, path, shallow=False):
        return
    if result_kind(path) != kind:
        why = "is not an earlier result of this kind"
    elif checksum or (kind == "study" and _has_unsigned_rows(path)):
        why = "has been changed since gazestate wrote it"
    elif successor and (added := _added_columns(path, successor)):
        why = f"has a column `{added[0]}` that the new result lacks"
    else:
        return
    raise GazestateError(
        f"{path} exists, and {why}, so it is kept. Choose another name, or delete it yourself."
    )


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def recall(path: Path, kind: Kind) -> str | None:
    """The checksum of the last result of this kind that was written to this path."""
    with suppress(OSError):
        return _cache_file(path, kind).read_text("ascii", errors="replace")
    return None


def remember(path: Path, kind: Kind) -> None:
    cache_file = _cache_file(path, kind)
    with suppress(OSError):  # a home that is read-only costs no result
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        cache_file.write_text(checksum_of(path), "ascii")


def read_checksums(folder: Path) -> dict[str, str]:
    if not (folder / CHECKSUMS).is_file():
        return {}
    text = (folder / CHECKSUMS).read_text("utf-8", errors="replace")
    return {name: checksum for checksum, name in re.findall(r"(\w{64})  (.+)", text)}


def as_text(checksums: Mapping[str, str]) -> bytes:
    return "".join(f"{checksum}  {name}\n" for name, checksum in checksums.items()).encode()


def _cache_file(path: Path, kind: Kind) -> Path:
    name = hashlib.sha256(os.fsencode(path.resolve()) + kind.encode()).hexdigest()
    return user_cache_path("gazestate", appauthor=False) / "written" / name


def _added_columns(path: Path, successor: Path) -> list[str]:
    kept = {"_".join(name.lower().split()) for name in column_names(successor)}
    return [
        name
        for name in column_names(path)
        if kept.isdisjoint((name, name.removeprefix("own_"))) and not COLUMNS_0_2_0.fullmatch(name)
    ]


def _has_unsigned_rows(path: Path) -> bool:
    """Each row of a study's table ends with how it was made."""
    if path.suffix != ".csv":
        return False
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        rows = csv.reader(file)
        width = len(next(rows))
        return any(len(row) != width or not row[-1].startswith("gazestate ") for row in rows)
