"""The offline commands as functions that give polars frames. Options are named as their flags."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from gazestate.offline.conversion import RecordingFrames
    from gazestate.offline.keywords import Names
    from gazestate.offline.study.result import Study


def read(path: str | Path, **options: Any) -> "RecordingFrames":
    """A recording in any known format, with `.samples` and `.markers` in the table format.

    `options` are those of `gazestate convert`, such as `screen_mm=(531, 299)` or `columns`.
    """
    from gazestate.offline import conversion, keywords

    return conversion.read(Path(path), keywords.config_of(options, "files").screen())


def analyze(
    path: str | Path,
    *,
    out: str | Path | None = None,
    report: str | Path | None = None,
    **options: Any,
) -> "pl.DataFrame":
    """The table of `gazestate analyze`, for a recording or a folder: a row for each state.

    `options` are the command's, such as `hop=1`, `features="pupil"` or `by_marker=True`.
    Nothing is written unless `out` or `report` names a file.
    """
    from gazestate.offline.analysis import Analysis

    output_format = options.pop("format", None)
    analysis = Analysis.of(Path(path), **options)
    if out or report:
        files = (Path(each) if each else None for each in (out, report))
        analysis.write(next(files), output_format if out else None, next(files))
    return analysis.table()


def study(
    path: str | Path | Sequence[str | Path],
    condition: "Names" = None,
    *,
    between: "Names" = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    **options: Any,
) -> "Study":
    """Compare conditions within people and groups `between` them, as `gazestate study` does.

    `options` are the command's, such as `trials="log.csv"` or `measure=["pupil", "ipa"]`.
    Nothing is written until the result is saved, or unless `out` names a folder.
    """
    from gazestate.offline.study.plan import Plan
    from gazestate.offline.study.result import open_folder, run_study

    plan = Plan.of(condition, between, **options)
    paths = [Path(path)] if isinstance(path, str | Path) else [Path(each) for each in path]
    with open_folder(Path(out), plan) if out else nullcontext() as file:
        result = run_study(paths, plan, jobs or -1, lambda text: print(text, file=sys.stderr))
        if file:
            result.write(file)
    return result
