"""The options that find trials, people and rest blocks, as flags and as keywords in Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gazestate_drivers.errors import GazestateError

if TYPE_CHECKING:
    from gazestate_models.sittings.labelling import Labelling
    from gazestate_models.sittings.rest import RestBlock


def flag(metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False, **limits)


@dataclass(frozen=True)
class Trials:
    """Where the trials are, if not in a column or in markers NAME=LABEL."""

    marker: Annotated[
        list[str] | None, flag("LABEL=GLOB", "Markers that start this label. Repeatable.")
    ] = None
    start_marker: Annotated[str | None, flag("GLOB", "Markers that start any trial.")] = None
    end_marker: Annotated[
        str | None,
        flag("GLOB", "Markers that end one (the next start, or a clear end)."),
    ] = None
    trials: Annotated[
        Path | None, flag("FILE.csv", "A trial log, with start and end times or trial names.")
    ] = None
    trials_clock: Annotated[
        Literal["first-sample", "recording"] | None,
        flag("first-sample|recording", "What the log's times count from (whichever fits)."),
    ] = None
    people: Annotated[
        Path | None,
        flag("FILE.csv", "A row for each person, with their group (participants.tsv if near)."),
    ] = None

    def labelling(
        self,
        name: str,
        column: str | None = None,
        more_factors: Sequence[str] = (),
        between: Sequence[str] = (),
    ) -> "Labelling":
        from gazestate_models.sittings.labelling import Labelling
        from gazestate_models.sittings.people_table import PeopleTable
        from gazestate_models.sittings.trial_log import TrialLog

        if self.marker and (column or self.trials or self.start_marker):
            raise GazestateError(
                "Labels have one source. --marker excludes --column, --trials and --start-marker."
            )
        return Labelling(
            name,
            column,
            dict(map(_glob_and_label, self.marker or [])),
            self.start_marker,
            self.end_marker,
            TrialLog.read(Path(self.trials), self.trials_clock) if self.trials else None,
            tuple(more_factors),
            tuple(between),
            PeopleTable.read(Path(self.people)) if self.people else None,
        )


@dataclass(frozen=True)
class People:
    """Whose a recording is, and when they were at rest."""

    person: Annotated[
        str | None, flag("REGEX", "Finds the person in a path (as the file says, else its name).")
    ] = None
    reference: Annotated[
        str | None,
        flag(
            "BLOCK",
            "Take a rest block as the pupil's reference: a label, COLUMN=VALUE, a marker, or "
            "seconds as in 30-90. `sitting` takes the whole recording.",
        ),
    ] = None

    def rest(self) -> "RestBlock | None":
        from gazestate_models.sittings.rest import RestBlock

        return None if self.reference is None else RestBlock.parse(self.reference)


def _glob_and_label(rule: str) -> tuple[str, str]:
    label, _, glob = rule.partition("=")
    if not label or not glob:
        raise GazestateError(f"--marker {rule!r} is not LABEL=GLOB. Write as in high='hard*'.")
    return glob, label
