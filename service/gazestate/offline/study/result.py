"""Runs a study, and gives its tables, its report and the folder that holds both."""

import html
import json
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import polars as pl

from gazestate import writing
from gazestate.model_choice import ModelLayers
from gazestate.offline.study import columns, curves, numerals, tables, words
from gazestate.offline.study.findings import HALF, Findings
from gazestate.offline.study.methods import methods
from gazestate.offline.study.participant import Exclusion, Participant, measure_participant
from gazestate.offline.study.plan import EXPORTS, Plan
from gazestate.web.assets import render
from gazestate_drivers.errors import GazestateError
from gazestate_models.parallel import run_each
from gazestate_models.sittings.people import Roster, describe

if TYPE_CHECKING:
    from gazestate.offline.study.figures import Picture

# These have the short `made_by`, which settings.json explains.
LONG_TABLES = ("curves", "regions", *EXPORTS)
TESTS = ("effects", "comparisons", "correlations", "clusters", "checks")
TABLES = ("trials", "conditions", "people", "exclusions", *TESTS, *LONG_TABLES)
FIGURES = ("course", "people", "interaction", "effects", "correlations", "quality")
FILES = (
    "report.html",
    "settings.json",
    *(f"{name}.csv" for name in TABLES),
    *(f"figures/{name}.{kind}" for name in FIGURES for kind in ("svg", "pdf")),
)


class Study:
    """What `gazestate study` finds. Each table of its folder is a polars frame of that name.

    A notebook shows the report, and `print` the result. Nothing is written until `save`.
    """

    trials: pl.DataFrame
    conditions: pl.DataFrame
    people: pl.DataFrame
    effects: pl.DataFrame
    comparisons: pl.DataFrame
    correlations: pl.DataFrame
    clusters: pl.DataFrame
    checks: pl.DataFrame
    exclusions: pl.DataFrame
    curves: pl.DataFrame
    regions: pl.DataFrame | None  # if there are any
    epochs: pl.DataFrame | None  # these if `export` names them
    fixations: pl.DataFrame | None
    saccades: pl.DataFrame | None
    blinks: pl.DataFrame | None
    markers: pl.DataFrame | None

    def __init__(self, findings: Findings, record: dict[str, Any]) -> None:
        self._findings, self.settings = findings, record
        found = _tables(findings)
        for name in TABLES:
            made_by = pl.lit(record["stamp" if name in LONG_TABLES else "made_by"])
            table = (
                columns.rounded(found[name]).with_columns(made_by=made_by)
                if name in found
                else None
            )
            setattr(self, name, table)

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the result, and each file that could not be used."""
        lost = (e for e in self._findings.exclusions if e.what in ("file", "log") or e.is_failure)
        return [*words.notes(self._findings), *(each.reason for each in lost)]

    @property
    def is_complete(self) -> bool:
        """All data could be read, and the rules left something to test."""
        has_failures = any(each.is_failure for each in self._findings.exclusions)
        return not has_failures and not self._findings.used.is_empty()

    @property
    def methods(self) -> str:
        """A paragraph for a paper, on what this run did."""
        return methods(self._findings, self.settings)[0]

    @cached_property
    def report(self) -> str:
        """A page of HTML that stands alone."""
        pictures = self._pictures.items()
        return render(
            "study.html",
            study=self,
            findings=self._findings,
            words=words,
            numerals=numerals,
            regions=None if self.regions is None else tables.region_summary(self.regions),
            measure=columns.measure,
            works=methods(self._findings, self.settings)[1],
            pictures={n: (p.caption, b64encode(p.files["svg"]).decode()) for n, p in pictures},
        )

    def save(self, folder: str | Path) -> None:
        """Writes every file or none. It replaces an earlier study there, and nothing else."""
        with open_folder(Path(folder), self._findings.plan) as file:
            self.write(file)

    def write(self, file: Callable[[str], BinaryIO]) -> None:
        """Into the files that `file` opens by name."""
        for name in TABLES:
            if (table := getattr(self, name)) is not None:
                writing.write_table(table, file(f"{name}.csv"), "csv")
        file("settings.json").write(json.dumps(self.settings, indent=1).encode())
        for name, picture in self._pictures.items():
            for kind, content in picture.files.items():
                file(f"figures/{name}.{kind}").write(content)
        file("report.html").write(self.report.encode(errors="replace"))

    def __repr__(self) -> str:
        findings = self._findings
        lines = (
            *words.summary(findings),
            *words.cautions(findings),
            f"Used {words.used(findings)}.",
        )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        """In a frame, so that its styles and the notebook's keep apart."""
        style = "width: 100%; height: 720px; border: 0; resize: vertical; background: #fff"
        page = html.escape(self.report)
        return (
            f'<iframe title="The study\'s report" style="{style}" sandbox srcdoc="{page}"></iframe>'
        )

    @cached_property
    def _pictures(self) -> "dict[str, Picture]":
        from gazestate.offline.study import figures  # and matplotlib, which tables can spare

        return figures.draw(self._findings, self.settings["made_by"])


def run_study(
    paths: Sequence[Path], plan: Plan, jobs: int = -1, say: Callable[[str], None] = lambda _: None
) -> Study:
    """`say` is told who is taken for whom, before the work."""
    record = plan.record("study", ModelLayers(plan.config).served.values())
    roster = Roster.find(paths, plan.person_pattern, plan.config.screen(), _own_tables(plan))
    files = roster.by_person
    if unknown := {n for n in plan.rules.exclude or () if not {n, n.split(":")[0]} & set(files)}:
        raise GazestateError(
            f"--exclude {min(unknown)} names nobody. There are: {', '.join(files)}."
        )
    omitted = [Exclusion.of(each) for each in roster.omissions]
    if log := plan.labelling.log:
        file = log.path.as_posix()
        notes = log.check(roster.recordings)
        omitted += [Exclusion("log", None, None, None, file, "no_recording", n) for n in notes]
    say("\n".join(describe(roster.recordings)))

    calls = [(own, plan) for own in files.values()]
    people = list(run_each(measure_participant, calls, "Measuring", jobs))
    _refuse_without_trials(people, plan)
    record["files"] = {person.name: person.files for person in people}
    return Study(Findings(people, plan, omitted), record)


def open_folder(out: Path, plan: Plan) -> AbstractContextManager[Callable[[str], BinaryIO]]:
    """Enter it before the work, so that a wrong folder is refused at once."""
    for path in (out / name for name in FILES):
        if path.exists() and any(map(path.samefile, _own_tables(plan))):
            raise GazestateError(f"{path} is one of the study's inputs. Give --out another folder.")
    return writing.study_folder(out, FILES)


def _own_tables(plan: Plan) -> list[Path]:
    """The user's, which may well lie among the recordings."""
    return [*plan.labelling.tables, *([plan.regions.path] if plan.regions else [])]


def _refuse_without_trials(people: Sequence[Participant], plan: Plan) -> None:
    if any(len(person.trials) for person in people):
        for name in plan.labelling.between:
            if not any(name in person.groups for person in people):
                raise GazestateError(
                    f"Nobody has a {name!r}. Name a column of the recordings, of --trials FILE, or "
                    "of a table of people given with --people FILE."
                )
        return
    exclusions = [each for person in people for each in person.exclusions]
    failures = [each for each in exclusions if each.is_failure]
    if len({each.participant for each in failures}) == len(people):
        raise GazestateError(failures[0].reason)
    if omitted := [each.reason for each in exclusions if each.what == "trial"]:
        names = " and ".join(map(repr, plan.conditions))
        raise GazestateError(f"No trial is whole and has {names or 'a label'}. {omitted[0]}")
    name = plan.labelling.name
    raise GazestateError(
        f"No trial has a {name!r}. Name a column of the recordings or of --trials FILE, "
        f"send markers `{name}=LABEL`, or use --marker."
    )


def _tables(findings: Findings) -> dict[str, pl.DataFrame]:
    trials, factors = findings.trials, findings.all_factors
    long = [*findings.plan.exports, *(["regions"] if findings.regions else [])]
    exclusions = pl.DataFrame(
        findings.exclusions, dict.fromkeys(Exclusion._fields, str), orient="row"
    )
    return {
        "trials": trials.drop("row"),
        "conditions": tables.condition_table(findings.kept, factors, findings.carried),
        "people": tables.people_table(findings.everybody, trials, factors),
        "effects": findings.effects,
        "comparisons": findings.comparisons,
        "correlations": findings.correlations,
        "clusters": findings.clusters,
        "checks": findings.checks.with_columns(
            pl.col("factor").replace(HALF, findings.rating or HALF)
        ),
        "exclusions": exclusions,
        "curves": curves.curve_table(findings.curves),
        **{name: tables.long_table(name, findings.people, trials, factors) for name in long},
    }
