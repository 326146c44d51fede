import sys
from pathlib import Path
from typing import Annotated

import typer

from gazestate import notebook
from gazestate.cli import labelled
from gazestate.cli.options import shares, use_one_blas_thread
from gazestate.offline.study.plan import EXPORTS, Comparing, Measuring, Rules
from gazestate.trial_options import People, Trials, flag

INCOMPLETE = 3  # the exit status when results were written, but data could not be used


@shares(Trials, People, Measuring, Rules, Comparing, "files")
def study(
    context: typer.Context,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Recordings, or folders of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    condition: Annotated[
        list[str] | None,
        flag("NAME", "A factor within people: a column of the recordings or the log. Repeatable."),
    ] = None,
    between: Annotated[
        list[str] | None, flag("NAME", "A factor between people, such as a group. Repeatable.")
    ] = None,
    regions: Annotated[
        Path | None, flag("FILE.csv", "Rectangles for each stimulus (the recordings' own).")
    ] = None,
    features: Annotated[
        list[str] | None, flag("SET", "Add marshall, summary, events, pupil or state.")
    ] = None,
    export: Annotated[list[str] | None, flag("WHAT", f"Also write {', '.join(EXPORTS)}.")] = None,
    model: Annotated[
        list[str] | None, flag("FILE", "A model file or a pretrained model's name. Repeatable.")
    ] = None,
    jobs: labelled.Jobs = None,
) -> None:
    """Compare a study's conditions and groups: tables, figures and a report."""
    use_one_blas_thread()
    options = {name: value for group in context.meta.values() for name, value in group.items()}
    options |= {"regions": regions, "features": features, "export": export, "model": model}
    result = notebook.study(paths, condition, between=between, out=out, jobs=jobs, **options)
    for line in result.notes:
        print(line, file=sys.stderr)
    print(f"{result} See {out / 'report.html'}.")
    if not result.is_complete:
        raise typer.Exit(INCOMPLETE)
