"""`convert` of a large CSV table and of a workbook, beside their libraries alone."""

import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.figures import Figure
from benchmarks.processes import best_cpu_s, cpu_s
from tests.daemon import COMMAND
from tests.tracker import simulated_block, table_columns

RATE_HZ = 500
PIECE_S = 120  # simulated once, then repeated
ALONE = "import sys, polars as pl; pl.{read}(sys.argv[1]).write_{kind}(sys.argv[2])"


def run(quick: bool) -> list[Figure]:
    size_mb, most = (25, None) if quick else (250, 2)
    with tempfile.TemporaryDirectory() as folder:
        table, workbook = Path(folder, "table.csv"), Path(folder, "table.xlsx")
        piece = _piece()
        piece.write_excel(workbook)
        with table.open("wb") as file:
            start_s = 0
            while file.tell() < size_mb * 1e6:
                later = piece.with_columns(pl.col("t") + start_s, trial=start_s // PIECE_S)
                later.write_csv(file, include_header=not start_s, float_precision=4)
                start_s += PIECE_S
        return [
            *(
                Figure(
                    f"{size_mb} MB of CSV to {kind}: CPU time over polars' alone",
                    _ratio(table, "read_csv", kind),
                    "x",
                    at_most=most,
                )
                for kind in ("parquet", "csv")
            ),
            Figure(
                f"A workbook of {len(piece)} rows: CPU time over fastexcel's alone",
                _ratio(workbook, "read_excel", "parquet"),
                "x",
            ),
        ]


def _piece() -> pl.DataFrame:
    columns = table_columns(simulated_block(PIECE_S, RATE_HZ))
    label = pl.when(pl.col("t") < PIECE_S / 2).then(pl.lit("low")).otherwise(pl.lit("high"))
    marker = pl.when(pl.col("t") % 10 < 0.01).then(pl.lit("stimulus"))
    return pl.DataFrame(columns, nan_to_null=True).with_columns(workload=label, marker=marker)


def _ratio(path: Path, read: str, kind: str) -> float:
    ours, theirs = (path.with_name(f"{name}{path.suffix}.{kind}") for name in ("ours", "theirs"))

    def convert_s() -> float:
        ours.unlink(missing_ok=True)
        return cpu_s(*COMMAND, "convert", path, ours)

    ours_s, theirs_s = best_cpu_s(
        convert_s,
        lambda: cpu_s(sys.executable, "-c", ALONE.format(read=read, kind=kind), path, theirs),
    )
    counts = {
        getattr(pl, f"scan_{kind}")(out).select(pl.len()).collect().item() for out in (ours, theirs)
    }
    assert len(counts) == 1, "rows were lost"
    return ours_s / theirs_s
