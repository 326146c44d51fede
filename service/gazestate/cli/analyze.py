from pathlib import Path
from typing import Annotated, Literal

import typer

from gazestate.cli import labelled
from gazestate.cli.options import shares, use_one_blas_thread
from gazestate.offline.study.plan import Measuring
from gazestate.trial_options import People


@shares(People, Measuring, "engine", "files")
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

    options = {name: value for group in context.meta.values() for name, value in group.items()}
    analysis = Analysis.of(file, features, by_marker, start_marker, end_marker, jobs, **options)
    analysis.write(out, output_format, report)
