from pathlib import Path
from typing import Annotated, Literal

import typer

from gazestate.cli import labelled
from gazestate.cli.options import configure, given, shares, use_one_blas_thread
from gazestate.offline.study.plan import Measuring
from gazestate_drivers.errors import GazestateError


@shares(labelled.People, Measuring, "engine", "files")
def analyze(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording, or a folder of them.")],
    output_format: Annotated[
        Literal["jsonl", "csv", "parquet"] | None,
        typer.Option("--format", help="By default as --out ends, else jsonl."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="SET", help="Add marshall, summary, events, pupil or state."),
    ] = None,
    by_marker: Annotated[
        bool, typer.Option("--by-marker", help="One row for each participant and trial.")
    ] = False,
    start_marker: Annotated[
        str | None, typer.Option(metavar="GLOB", help="Markers that start a trial (all).")
    ] = None,
    end_marker: Annotated[
        str | None, typer.Option(metavar="GLOB", help="Markers that end one (the next start).")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page of plots.")
    ] = None,
    jobs: labelled.Jobs = None,
) -> None:
    """Give the messages that serving a file would send, as fast as possible."""
    use_one_blas_thread()
    from gazestate.offline.analysis import Analysis
    from gazestate_models.sittings.labelling import Labelling

    trials, people = None, given(context, labelled.People)
    if by_marker or start_marker or end_marker:
        trials = Labelling("", start_marker=start_marker or "*", end_marker=end_marker)
    elif people.person or given(context, Measuring) != Measuring():
        raise GazestateError("--person and the flags that measure trials need --by-marker.")
    analysis = Analysis(
        file,
        configure(context),
        features or [],
        trials,
        people.rest(),
        given(context, Measuring),
        people.person,
        jobs or -1,
    )
    analysis.write(out, output_format, report)
