"""What is known of each person, such as their group: BIDS's `participants.tsv`, or the like."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers import plain_path
from gazestate_drivers.readers.table import PERSON
from gazestate_models.sittings.people import plain_name
from gazestate_models.sittings.side_tables import Row, read_side_table, rows_of
from gazestate_models.sittings.trials import AmbiguityError

NAME_COLUMNS = (*PERSON, "id", "name")
USUAL_FILES = ("participants.tsv", "participants.csv", "participants.xlsx")
FOLDERS_ABOVE = 4  # BIDS keeps it that far up from sub-01/ses-1/beh/FILE


@dataclass(frozen=True, slots=True)
class PeopleTable:
    path: Path
    rows: dict[str, Row]  # by plain name

    @classmethod
    def read(cls, path: Path) -> Self:
        table = read_side_table(path, _is_header, "a `participant`")
        name_key = next(key for key in NAME_COLUMNS if key in table.keys)
        rows: dict[str, Row] = {}
        for row in rows_of(table):
            if (name := row.pop(name_key, None)) and rows.setdefault(plain_name(name), row) != row:
                raise AmbiguityError(f"{path} has two rows for {name} that differ. Keep one.")
        if not rows:
            raise GazestateError(f"{path} names nobody. Give each person a row.")
        return cls(path, rows)

    @classmethod
    def near(cls, recording: Path) -> Self | None:
        """The one in the recording's folder, or else in the nearest above."""
        folders = plain_path(recording).absolute().parents[:FOLDERS_ABOVE]
        paths = (folder / name for folder in folders for name in USUAL_FILES)
        return next(map(cls.read, filter(Path.is_file, paths)), None)

    def columns_of(self, person: str) -> Row:
        """A person may be named with their folder, as in `young/p01`, or without."""
        names = map(plain_name, (person, person.rpartition("/")[2]))
        return next((self.rows[name] for name in names if name in self.rows), {})


def _is_header(keys: set[str]) -> bool:
    return len(keys) > 1 and not keys.isdisjoint(NAME_COLUMNS)
