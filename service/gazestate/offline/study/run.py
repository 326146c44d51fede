"""Runs a study, and writes its folder: every file, or none."""

import json
import sys
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from gazestate import writing
from gazestate.model_choice import ModelLayers
from gazestate.offline.study import columns, figures, tables, words
from gazestate.offline.study.exclusions import Exclusion
from gazestate.offline.study.exports import EXPORTS
from gazestate.offline.study.findings import Findings
from gazestate.offline.study.measures import Row
from gazestate.offline.study.methods import methods
from gazestate.offline.study.person import Person, by_person, measure_person, rounded
from gazestate.offline.study.plan import Plan
from gazestate.web.assets import render
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.results import result_kind
from gazestate_models.sittings.people import describe, find_people
from gazestate_models.training.parallel import run_each

PAIRED = ("measure", "a", "b", "n", "difference", "ci_low", "ci_high")
# The columns that a table has even without rows.
HEADERS = {
    "trials": (),
    "conditions": ("participant", "condition", "trials"),
    "comparisons": PAIRED,
    "correlations": ("measure", "column", "n", "trials", "r", "ci_low", "ci_high"),
    "checks": PAIRED,
    "curves": ("condition", "relative_to", "time_s", "mean", "ci_low", "ci_high", "n"),
    "people": (),
    "exclusions": Exclusion._fields,
}
FILES = (
    "report.html",
    "settings.json",
    *(f"{name}.csv" for name in (*HEADERS, *EXPORTS)),
    *(f"figures/{name}.{kind}" for name in figures.FIGURES for kind in ("svg", "pdf")),
)


def run_study(
    paths: Sequence[Path], out: Path, plan: Plan, person_pattern: str | None = None, jobs: int = -1
) -> Findings:
    """Replaces an earlier study in `out`, and nothing else there."""
    if unknown := set(plan.exports) - set(EXPORTS):
        raise GazestateError(f"Cannot export {min(unknown)!r}. Choose from: {', '.join(EXPORTS)}.")
    log, record = plan.labelling.log, plan.record("study", ModelLayers(plan.config).served.values())
    log_path = log.path if log else None
    _check_folder(out, log_path)
    recordings = find_people(paths, person_pattern, plan.config.screen(), [log_path])
    files = by_person(recordings)
    if unknown := {n for n in plan.rules.exclude or () if not {n, n.split(":")[0]} & set(files)}:
        raise GazestateError(
            f"--exclude {min(unknown)} names nobody. There are: {', '.join(files)}."
        )
    unfitting = log.check(recordings) if log else []
    print(*describe(recordings), sep="\n", file=sys.stderr)

    written = set()
    with ExitStack() as stack:
        for folder in (out, out / "figures"):
            if not folder.exists():
                folder.mkdir(parents=True)
                stack.callback(_remove_if_empty, folder)

        @cache
        def file(name: str) -> BinaryIO:
            written.add(name)
            return stack.enter_context(writing.output(out / name, "study"))

        file("report.html")  # so that a folder that cannot be written to fails before the work
        calls = [(name, own, plan, "study") for name, own in files.items()]
        people = []
        for person in run_each(measure_person, calls, "Measuring", jobs):
            people.append(person)
            while person.exports:
                name, table = person.exports.popitem()
                _append(table, file(f"{name}.csv"), record["stamp"])
        _check_trials(people, plan)
        findings = Findings(people, plan)
        findings.exclusions += [
            Exclusion("log", None, None, None, str(log_path), "no_recording", note)
            for note in unfitting
        ]
        record["files"] = {person.name: person.files for person in people}
        _write(findings, record, file)
    for name in set(FILES) - written:  # of an earlier run, which these results would contradict
        if result_kind(out / name) == "study":
            (out / name).unlink()
    return findings


def _check_folder(out: Path, log: Path | None) -> None:
    if out.exists() and not out.is_dir():
        raise GazestateError(f"{out} is a file. Give --out a folder.")
    for path in (out / name for name in FILES):
        writing.check_replaceable(path, "study")
        if log and path.exists() and path.samefile(log):
            raise GazestateError(f"{path} is the trial log. Give --out another folder.")


def _check_trials(people: Sequence[Person], plan: Plan) -> None:
    names = {f"{person.name}:{row['trial']}" for person in people for row in person.rows}
    if names:
        if unknown := set(plan.rules.exclude or ()) - names - {person.name for person in people}:
            raise GazestateError(
                f"--exclude {min(unknown)} names no trial. Write as in {min(names)}."
            )
        return
    failures = [each for person in people for each in person.exclusions if each.is_failure]
    if len({each.participant for each in failures}) == len(people):
        raise GazestateError(failures[0].reason)
    name = plan.labelling.name
    raise GazestateError(
        f"No trial has a {name!r}{' in --labels' * bool(plan.comparing.labels)}. Name a column of "
        f"the recordings or of --trials FILE, send markers `{name}=LABEL`, or use --marker."
    )


def _append(table: pl.DataFrame, file: BinaryIO, stamp: str) -> None:
    signed = table.with_columns(made_by=pl.lit(stamp))
    file.write(signed.write_csv(include_header=not file.tell()).encode())


def _write(findings: Findings, record: Row, file: Callable[[str], BinaryIO]) -> None:
    people = list(tables.people_rows(findings.everybody))
    contents: dict[str, Iterable[Mapping[str, Any]]] = {
        "trials": findings.trials,
        "conditions": findings.conditions,
        "comparisons": findings.comparisons,
        "correlations": findings.correlations,
        "checks": findings.checks,
        "curves": _curve_rows(findings),
        "people": people,
        "exclusions": [each._asdict() for each in findings.exclusions],
    }
    for name, rows in contents.items():
        signed = {"made_by": record["stamp" if name == "curves" else "made_by"]}
        table = [{key: rounded(value) for key, value in row.items()} | signed for row in rows]
        writing.write_csv(table, file(f"{name}.csv"), () if table else (*HEADERS[name], *signed))
    file("settings.json").write(json.dumps(record, indent=1).encode())

    pictures = figures.draw(findings, record["made_by"])
    for name, picture in pictures.items():
        for kind, content in picture.files.items():
            file(f"figures/{name}.{kind}").write(content)
    page = render(
        "study.html",
        findings=findings,
        record=record,
        people=people,
        words=words,
        column=columns.column,
        methods=methods(findings, record),
        pictures={n: (p.caption, b64encode(p.files["svg"]).decode()) for n, p in pictures.items()},
    )
    file("report.html").write(page.encode(errors="replace"))


def _curve_rows(findings: Findings) -> Iterator[Row]:
    for curve in findings.curves:
        band = curve.mean - curve.margin, curve.mean + curve.margin
        for *values, count in zip(
            curve.time_s.round(6), curve.mean, *band, curve.people, strict=True
        ):
            row = (curve.condition, curve.level, *values, int(count))
            yield dict(zip(HEADERS["curves"], row, strict=True))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
