"""Recordings through the engine, unpaced, into a table or a report."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from gazestate import model_choice, writing
from gazestate.config import Config
from gazestate.offline.study.plan import Measuring, Plan
from gazestate.offline.tables import state_rows
from gazestate_drivers.errors import GazestateError, RecordingError
from gazestate_drivers.inputs import Item
from gazestate_drivers.readers import find_recordings, plain_path, read_recording
from gazestate_drivers.readers.contents import stem_of
from gazestate_drivers.recording import Recording
from gazestate_models.engine import Engine
from gazestate_models.engine.offline import with_reference
from gazestate_models.messages import Message
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.rest import Reference
from gazestate_models.sittings.survey import Survey

if TYPE_CHECKING:
    from gazestate.offline.report import Report

Rows = Iterator[Mapping[str, Any]]


class Analysis:
    """A row for each state or, with `trials`, for each trial. -1 `jobs` means every core."""

    def __init__(
        self,
        path: Path,
        config: Config,
        sets: Iterable[str] = (),
        trials: Labelling | None = None,
        reference: Reference | None = None,
        measuring: Measuring | None = None,
        person: str | None = None,
        jobs: int = 1,
    ) -> None:
        self._plan = Plan(
            config,
            trials or Labelling(""),
            reference,
            measuring or Measuring(),
            feature_sets=model_choice.feature_sets(sets),
        )
        model_choice.ModelLayers(config)  # a bad model fails before any work
        self._root, self._by_trial, self._person, self._jobs = path, bool(trials), person, jobs
        self._paths = find_recordings(path, config.screen())
        if not self._paths:
            raise GazestateError(f"{path} holds no recordings. Name a file or a folder of them.")
        self._is_folder = self._paths != [path]

    def write(self, out: Path | None, output_format: str | None, report: Path | None) -> None:
        """With a `report` and no other wish, the states are not written."""
        if report and self._is_folder:
            raise GazestateError("A report shows one recording. Name a file, not a folder.")
        wants_states = not self._by_trial and bool(out or output_format or not report)
        output_format = _choose_format(out, output_format)
        with ExitStack() as stack:
            file = stack.enter_context(writing.output(out, "analysis"))
            page_file = report and stack.enter_context(writing.output(report, "report"))

            def write(rows: Any) -> None:
                writing.WRITERS[output_format](stack.enter_context(closing(rows)), file)

            if self._by_trial:
                write(self._trial_rows())
            elif self._is_folder:
                write(self._folder_rows(output_format))
            if report or not (self._by_trial or self._is_folder):
                replay = _Replay(self._root, self._plan, bool(report))
                with _progress(out) as progress:
                    rows = replay.rows(output_format, progress)
                    write(rows) if wants_states else sum(1 for _ in rows)
                _say(replay.notes())
                if page_file and replay.page:
                    page_file.write(replay.page.html().encode())

    def _folder_rows(self, output_format: str) -> Rows:
        from gazestate_models.training.parallel import run_each

        stems = Counter(stem_of(plain_path(path)) for path in self._paths)
        with TemporaryDirectory(prefix="gazestate-") as folder:
            spools = [Path(folder, str(index)) for index in range(len(self._paths))]
            calls = [
                (path, self._plan, output_format, spool)
                for path, spool in zip(self._paths, spools, strict=True)
            ]
            for notes in run_each(_spool, calls, "Analysing", self._jobs):
                _say(notes)
            for path, spool in zip(map(plain_path, self._paths), spools, strict=True):
                # The file's name, with its folders if that alone would merge two people.
                within = path.relative_to(plain_path(self._root)).as_posix()
                participant = {"participant": within if stems[stem_of(path)] > 1 else stem_of(path)}
                with spool.open("rb") as lines:
                    yield from (participant | from_json(line) for line in lines)

    def _trial_rows(self) -> Rows:
        """As `study` measures them. A file without trials is passed over."""
        from gazestate.offline.study.person import by_person, measure_person
        from gazestate_models.sittings.people import find_people
        from gazestate_models.training.parallel import run_each

        plan, count = self._plan, 0
        files = by_person(find_people([self._root], self._person, plan.config.screen(), guess=True))
        calls = [(name, paths, plan, "analyze") for name, paths in files.items()]
        for person in run_each(measure_person, calls, "Measuring", self._jobs):
            for failure in (each for each in person.exclusions if each.is_failure):
                raise GazestateError(failure.reason)
            if person.rows or self._is_folder:
                _say(f"{person.name}: {note}" for note in dict.fromkeys(person.notes))
                _say(each.reason for each in person.exclusions)
            for number, (row, own) in enumerate(zip(person.rows, person.carried, strict=True), 1):
                count += 1
                first = {"participant": person.name, "trial": number, "marker": own.get("marker")}
                first |= {name: row[name] for name in ("start_s", "duration_s")}
                rest = {n: row[n] for n in row if n not in (*first, "condition", "order")}
                yield first | rest | {"made_by": person.made_by}
        if not count:
            raise GazestateError(
                f"{self._root}: no marker matches {plan.labelling.start_marker!r}, so there are no "
                "trials. Check --start-marker. For label columns or a log, use `gazestate study`."
            )


class _Replay:
    """One recording through the engine."""

    def __init__(self, path: Path, plan: Plan, with_report: bool = False) -> None:
        models = model_choice.ModelLayers(plan.config)
        self._path, self._plan, self._pinned = path, plan, models.pinned
        self._recording = read_recording(path, plan.config.screen())
        settings = model_choice.recorded_settings(plan.config, self._recording, self._pinned)
        self._engine = Engine(models.served.values(), settings, plan.feature_sets)
        self._survey = None
        if plan.reference or with_report:
            self._survey = Survey.read(path, plan.config.screen(), held_samples=0)
        self.page: Report | None = None
        if with_report:
            from gazestate.offline import report

            self.page = report.Report(self._recording, self._engine, self._survey)

    def rows(self, output_format: str, progress: Callable[[str], None] = lambda _: None) -> Rows:
        messages = self._messages(progress)
        yield from messages if output_format == "jsonl" else state_rows(messages)

    def notes(self) -> list[str]:
        lines = (*self._recording.notes, _summary(self._engine, self._recording))
        return [f"{self._recording.path.name}: {line}" for line in lines]

    def _messages(self, progress: Callable[[str], None]) -> Iterator[Message]:
        for item in model_choice.without_swaps(self._items(), self._pinned):
            messages = self._engine.push(item)
            if self.page:
                self.page.add(item, messages)
            if messages:
                progress(f"{self._path.name}: {messages[-1]['t'] / 60:.1f} min")
            yield from messages

    def _items(self) -> Iterator[Item]:
        if not (self._plan.reference and self._survey):
            yield from self._recording.items()
            return
        try:
            yield from with_reference(
                self._recording.items, self._plan.reference.span(self._survey)
            )
        except RecordingError:
            raise
        except GazestateError as error:  # in a folder, the user must learn which file is at fault
            raise GazestateError(f"{self._path}: {error}") from error


def _spool(path: Path, plan: Plan, output_format: str, spool: Path) -> list[str]:
    """A worker's job: the rows to a file, and back only what there is to say."""
    replay = _Replay(path, plan)
    with spool.open("wb") as file:
        writing.write_jsonl(replay.rows(output_format), file)
    return replay.notes()


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def _choose_format(out: Path | None, asked: str | None) -> str:
    ending = out.suffix.lower().removeprefix(".") if out else ""
    if asked == "parquet" and out is None and sys.stdout.isatty():
        raise GazestateError("Parquet is not text. Add --out FILE.parquet.")
    return asked or (ending if ending in writing.WRITERS else "jsonl")


def _summary(engine: Engine, recording: Recording) -> str:
    dropped = engine.dropped + sum(recording.dropped.values())
    problems = {"samples dropped": dropped, "model errors": engine.model_errors}
    counts = [f"{engine.seq} states", *(f"{n} {name}" for name, n in problems.items() if n)]
    return ", ".join(counts) + "."


@contextmanager
def _progress(out: Path | None) -> Iterator[Callable[[str], None]]:
    """A live line, on a terminal that the results do not go to."""
    if not sys.stderr.isatty() or (out is None and sys.stdout.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Reading")
        yield lambda text: progress.update(task, description=text)
