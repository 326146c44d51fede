"""Recordings through the engine, unpaced, into messages, a table or a report.

What only a table, a folder or trials need is imported there, since start-up is most of a short run.
"""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self, TypeVar, get_args

from gazestate import model_choice, writing
from gazestate.config import Config
from gazestate.offline import keywords
from gazestate.offline.replay import Rerun
from gazestate.offline.study.plan import Measuring, Plan
from gazestate.trial_options import People
from gazestate_drivers.errors import GazestateError, RecordingError
from gazestate_drivers.readers import find_recordings
from gazestate_models.messages import Message

if TYPE_CHECKING:
    import polars as pl

    from gazestate_models.engine.offline import Hindsight
    from gazestate_models.sittings.labelling import Labelling
    from gazestate_models.sittings.people import Attribution
    from gazestate_models.sittings.rest import RestBlock

Format = Literal["jsonl", "csv", "parquet"]
Result = TypeVar("Result")


class Analysis:
    """A row for each state or, with `trials`, for each trial. -1 `jobs` means every core."""

    def __init__(
        self,
        path: Path,
        config: Config,
        sets: Iterable[str] = (),
        trials: "Labelling | None" = None,
        reference: "RestBlock | None" = None,
        measuring: Measuring | None = None,
        person: str | None = None,
        jobs: int = 1,
    ) -> None:
        self._root, self._config, self._sets = path, config, model_choice.feature_sets(sets)
        self._trials, self._reference, self._measuring = trials, reference, measuring or Measuring()
        self._person, self._jobs = person, jobs
        if not (paths := find_recordings(path, config.screen())):
            raise GazestateError(f"{path} holds no recordings. Name a file or a folder of them.")
        self._is_folder = paths != [path]
        if not trials and (self._measuring != Measuring() or (person and not self._is_folder)):
            raise GazestateError("--person and the flags that measure trials need --by-marker.")
        if trials or self._is_folder:
            model_choice.ModelLayers(config)  # a bad model fails before any work

    @classmethod
    def of(
        cls,
        path: Path,
        features: keywords.Names = None,
        by_marker: bool = False,
        start_marker: str | None = None,
        end_marker: str | None = None,
        jobs: int | None = None,
        **options: Any,
    ) -> Self:
        """From the options of `gazestate analyze`, by their names."""
        people, measuring = keywords.take(People, options), keywords.take(Measuring, options)
        config, trials = keywords.config_of(options, "engine", "files"), None
        if by_marker or start_marker or end_marker:
            from gazestate_models.sittings.labelling import Labelling

            trials = Labelling("", start_marker=start_marker or "*", end_marker=end_marker)
        sets, reference = (
            keywords.listed(features),
            people.rest() if people.reference is not None else None,
        )
        return cls(path, config, sets, trials, reference, measuring, people.person, jobs or -1)

    def table(self) -> "pl.DataFrame":
        import polars as pl

        from gazestate.offline.tables import state_table

        if self._trials:
            return self._trial_table(self._trials)
        if self._is_folder:
            return pl.concat(self._each_file(_file_table), how="diagonal")
        with self._messages() as messages:
            return state_table(messages)

    def write(self, out: Path | None, output_format: Format | None, report: Path | None) -> None:
        """With a `report` and no other wish, the states are not written."""
        if report and self._is_folder:
            raise GazestateError("A report shows one recording. Name a file, not a folder.")
        wants_states = bool(out or output_format or not report)
        output_format = _choose_format(out, output_format)
        with ExitStack() as stack:
            file = stack.enter_context(writing.output(out, "analysis"))
            page = stack.enter_context(writing.output(report, "report")) if report else None
            if self._trials or (self._is_folder and output_format != "jsonl"):
                writing.write_table(self.table(), file, output_format)
            elif self._is_folder:
                file.writelines(self._each_file(_file_lines))
            elif wants_states:
                with self._messages(page, is_seen=out is None and sys.stdout.isatty()) as messages:
                    _write_states(messages, file, output_format)
                return
            if page:
                with self._messages(page) as messages:
                    for _ in messages:
                        pass

    @contextmanager
    def _messages(
        self, page: BinaryIO | None = None, is_seen: bool = False
    ) -> Iterator[Iterable[Message]]:
        """Those of the one recording. Its notes and its report follow once they are used up."""
        hindsight = _hindsight([self._root], self._config, self._reference)
        replay = Rerun(self._root, self._config, self._sets, hindsight)
        if page:
            from gazestate.offline.report import Report

            report = Report(replay, self._root, self._config.screen())
        messages = report.messages() if page else replay.messages()
        if sys.stderr.isatty() and not is_seen:
            with _progress(messages, self._root.name) as shown:
                yield shown
        else:
            yield messages
        _say(replay.notes())
        if page:
            page.write(report.html().encode())

    def _people(self) -> "dict[str, list[Attribution]]":
        from gazestate_models.sittings.people import Roster

        roster = Roster.find([self._root], self._person, self._config.screen(), guess=True)
        _say(each.reason for each in roster.omissions)
        return roster.by_person

    def _each_file(self, make: Callable[[Rerun, str, str], Result]) -> Iterator[Result]:
        from gazestate_models.parallel import run_each

        calls = [
            (make, own, self._config, self._sets, self._reference)
            for own in self._people().values()
        ]
        for results, notes in run_each(_replay_person, calls, "Analysing", self._jobs):
            _say(notes)
            yield from results

    def _trial_table(self, labelling: "Labelling") -> "pl.DataFrame":
        """As `study` measures them. A file without trials is passed over."""
        import polars as pl

        from gazestate.offline.study.participant import measure_participant
        from gazestate_models.parallel import run_each

        plan = Plan(
            self._config, labelling, self._reference, self._measuring, feature_sets=self._sets
        )
        calls = [(own, plan, "analyze") for own in self._people().values()]
        tables = []
        for each in run_each(measure_participant, calls, "Measuring", self._jobs):
            if failures := [exclusion for exclusion in each.exclusions if exclusion.is_failure]:
                raise GazestateError(failures[0].reason)
            if len(each.trials) or self._is_folder:
                _say(f"{each.name}: {note}" for note in dict.fromkeys(each.notes))
                _say(exclusion.reason for exclusion in each.exclusions)
            if len(each.trials):
                first: dict[str, pl.Expr | pl.Series] = {
                    "participant": pl.col("participant"),
                    "trial": pl.int_range(1, pl.len() + 1),
                    "marker": pl.Series(
                        [own.get("marker") for own in each.carried], dtype=pl.String
                    ),
                    "start_s": pl.col("start_s"),
                    "duration_s": pl.col("duration_s"),
                }
                others = each.trials.drop(*first, "order", strict=False)
                table = each.trials.select(**first).hstack(others)
                tables.append(table.with_columns(made_by=pl.lit(each.made_by)))
        if not tables:
            raise GazestateError(
                f"{self._root}: no marker matches {labelling.start_marker!r}, so there are no "
                "trials. Check --start-marker. For label columns or a log, use `gazestate study`."
            )
        return pl.concat(tables, how="diagonal").select(pl.exclude("made_by"), "made_by")


def _hindsight(
    paths: Sequence[Path], config: Config, reference: "RestBlock | None"
) -> "Hindsight | None":
    """The named reference, which all of a person's files share."""
    if reference is None:
        return None
    from gazestate_models.sittings.sitting import Part, Sitting
    from gazestate_models.sittings.survey import Survey

    parts = [Part(Survey.read(path, config.screen(), held_samples=0)) for path in paths]
    try:
        return Sitting("", parts, reference).hindsight
    except RecordingError:
        raise
    except GazestateError as error:  # in a folder, the user must learn which file is at fault
        raise GazestateError(f"{', '.join(map(str, paths))}: {error}") from error


def _replay_person(
    make: Callable[[Rerun, str, str], Result],
    recordings: Sequence["Attribution"],
    config: Config,
    sets: Sequence[str],
    reference: "RestBlock | None",
) -> tuple[list[Result], list[str]]:
    """A worker's job: a result for each file, and what there is to say."""
    from gazestate_models.sittings.copies import shown

    hindsight = _hindsight([each.path for each in recordings], config, reference)
    results, notes = [], []
    for each in recordings:
        replay = Rerun(each.path, config, sets, hindsight)
        results.append(make(replay, each.person, shown(each.path)))
        notes += replay.notes()
    return results, notes


def _file_table(replay: Rerun, person: str, file: str) -> "pl.DataFrame":
    import polars as pl

    from gazestate.offline.tables import state_table

    table = state_table(replay.messages())
    return table.select(pl.lit(person).alias("participant"), pl.lit(file).alias("file"), pl.all())


def _file_lines(replay: Rerun, person: str, file: str) -> bytes:
    rows = ({"participant": person, **message, "file": file} for message in replay.messages())
    writing.write_jsonl(rows, lines := io.BytesIO())
    return lines.getvalue()


def _write_states(messages: Iterable[Message], file: BinaryIO, output_format: Format) -> None:
    if output_format == "jsonl":
        writing.write_jsonl(messages, file)
    else:
        from gazestate.offline.tables import state_table

        writing.write_table(state_table(messages), file, output_format)


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def _choose_format(out: Path | None, asked: Format | None) -> Format:
    if asked == "parquet" and out is None and sys.stdout.isatty():
        raise GazestateError("Parquet is not text. Add --out FILE.parquet.")
    ending: Any = out.suffix.lower().removeprefix(".") if out else ""
    return asked or (ending if ending in get_args(Format) else "jsonl")


@contextmanager
def _progress(messages: Iterable[Message], name: str) -> Iterator[Iterator[Message]]:
    """The messages, with a live line on the terminal that says how far they have come."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Reading")

        def shown() -> Iterator[Message]:
            for message in messages:
                if message["type"] == "state" and message["seq"] % 100 == 0:
                    progress.update(task, description=f"{name}: {message['t'] / 60:.1f} min")
                yield message

        yield shown()
