"""A profile is a folder of one person's model files, one for each state."""

import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from gazestate.writing import output
from gazestate_drivers.errors import GazestateError
from gazestate_models.model_file import SUFFIX, Model, load_model

# What every file system takes as the name of one folder.
NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)$)\w([\w '’-]{0,48}\w)?")  # noqa: RUF001
SPACES = re.compile(r"\s+")
JOINERS = "\u200c\u200d"  # part of the spelling in Persian and in Indic scripts


def stored_name(data_dir: Path, name: str) -> str:
    """The spelling that a profile is kept under. Case and spacing make no other profile."""
    tidy = unicodedata.normalize("NFC", SPACES.sub(" ", name))
    if not _is_name(tidy):
        raise GazestateError(
            f"{name[:60]!r} cannot name a profile. Use up to 50 letters and digits, "
            "with spaces, hyphens or apostrophes between them."
        )
    same = [other for other in profile_names(data_dir) if _folded(other) == _folded(name)]
    return name if name in same else next(iter(same), tidy)


def profile_folder(data_dir: Path, name: str) -> Path:
    return data_dir / "profiles" / stored_name(data_dir, name)


def saved_states(data_dir: Path, name: str) -> list[str]:
    """The states that a profile has a model for; none if there is no such profile."""
    return [path.stem for path in _files(data_dir, name)]


def profile_names(data_dir: Path) -> list[str]:
    names = {path.parent.name for path in (data_dir / "profiles").glob(f"*/*{SUFFIX}")}
    return sorted(filter(_is_name, names), key=lambda name: (_folded(name), name))


def load_profile(data_dir: Path, name: str) -> list[Model]:
    return [load_model(path) for path in _existing_files(data_dir, name)]


def save_model(data_dir: Path, name: str, model: Model) -> None:
    """The profile's old model of that state stays until the new one is complete."""
    folder = profile_folder(data_dir, name)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with output(folder / f"{model.card.state}{SUFFIX}", "model", remember=False) as file:
            file.write(model.archive)
    except OSError as error:
        raise GazestateError(
            f"Cannot write to {folder}: {error.strerror}. Make room or allow it, then save again."
        ) from error


def delete_profile(data_dir: Path, name: str) -> None:
    folder = profile_folder(data_dir, name)
    for path in _existing_files(data_dir, name):
        try:
            path.unlink()
        except OSError as error:
            raise GazestateError(f"Cannot delete {path}: {error.strerror}.") from error
    with suppress(OSError):  # the user keeps other files there
        folder.rmdir()


def _is_name(name: str) -> bool:
    """Many scripts write vowels as marks on a letter, and `\\w` does not match those."""
    rest = ("x" if unicodedata.category(c)[0] == "M" or c in JOINERS else c for c in name[1:])
    return bool(NAME.fullmatch(name[:1] + "".join(rest)))


def _folded(name: str) -> str:
    """Phones and word processors curl an apostrophe unasked."""
    straight = SPACES.sub(" ", name).replace("\u2019", "'")
    return unicodedata.normalize("NFD", straight).casefold()


def _files(data_dir: Path, name: str) -> list[Path]:
    return sorted(profile_folder(data_dir, name).glob(f"*{SUFFIX}"))


def _existing_files(data_dir: Path, name: str) -> list[Path]:
    if files := _files(data_dir, name):
        return files
    names = profile_names(data_dir)
    remedy = f"Choose from: {', '.join(names)}." if names else "Make one at /calibrate."
    raise GazestateError(f"There is no profile {name!r} in {data_dir}. {remedy}")
