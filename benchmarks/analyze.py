"""`analyze`: its speed, how time and memory grow with the length, and its lead over 0.2.0."""

import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from benchmarks.figures import Figure
from benchmarks.processes import best_cpu_s, cpu_s, released_environment, timed
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_models.model_file import DEFAULT_NAMES
from tests.daemon import COMMAND
from tests.tracker import simulated_block, table_columns

RATE_HZ = 500
PIECE_S = 360  # simulated once, then repeated


def run(quick: bool) -> list[Figure]:
    short_h, long_h = (0.3, 1) if quick else (1, 10)
    writers = {"Parquet table": _write_parquet, "SMI text export": _write_smi}
    # Side by side, to halve the wait. That can only make either look slower.
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        short, long = (
            list(pool.map(_analyze, [w(Path(folder), h) for w in writers.values()], repeat(h)))
            for h in (short_h, long_h)
        )
    figures = []
    for name, (short_s, short_mib), (long_s, long_mib) in zip(writers, short, long, strict=True):
        linearity = (long_s / long_h) / (short_s / short_h)
        figures += [
            Figure(f"{name}, {short_h} h", 3600 * short_h / short_s, "x real time", at_least=200),
            Figure(f"{name}, {long_h} h", 3600 * long_h / long_s, "x real time", at_least=200),
            Figure(f"{name}: time for an hour, long over short", linearity, "x", at_most=1.25),
            Figure(f"{name}, {short_h} h: peak memory", short_mib, "MiB"),
            Figure(
                f"{name}, {long_h} h: peak memory", long_mib, "MiB", at_most=round(1.15 * short_mib)
            ),
        ]
    return [*figures, _one_long_trial(), _beside_the_release(1 if quick else 3)]


def _beside_the_release(hours: float) -> Figure:
    with tempfile.TemporaryDirectory() as folder, released_environment() as released:
        path = _write_parquet(Path(folder), hours, rate_hz=60)
        # The same job for both: 0.2.0 would pass over the eyelids.
        pl.read_parquet(path).drop("left_eyelid", "right_eyelid").write_parquet(path)
        command = (*COMMAND, "analyze", path, "--out")
        before_s, now_s = best_cpu_s(
            lambda: cpu_s(*command, Path(folder, "before.csv"), env=released),
            lambda: cpu_s(*command, Path(folder, "now.csv")),
        )
        labels = pl.read_csv(Path(folder, "now.csv"))["workload.label"]
        assert labels.count() > 0.9 * 4 * 3600 * hours, "workload did not answer"
    name = f"{hours} h at 60 Hz and the default hop: 0.2.0's CPU time over ours"
    return Figure(name, before_s / now_s, "x", at_least=3)


def _analyze(path: Path, hours: float) -> tuple[float, float]:
    out = path.with_name(f"{path.name}.jsonl")
    measured = timed("analyze", path, "--hop", "1", "--out", out)
    with out.open() as lines:
        states = [message["states"] for message in map(json.loads, lines) if "states" in message]
    answers = sum(each[name]["reason"] is None for each in states for name in DEFAULT_NAMES)
    assert answers > 0.9 * len(DEFAULT_NAMES) * 3600 * hours, "the models did not answer"
    return measured


def _one_long_trial() -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        path, out = _write_parquet(Path(folder), 0.7), Path(folder, "trials.csv")
        pl.read_parquet(path).with_columns(marker=pl.when(t=0).then(pl.lit("task"))).write_parquet(
            path
        )
        _, mib = timed("analyze", path, "--by-marker", "--features", "summary", "--out", out)
        assert pl.read_csv(out)["duration_s"].item() > 2400
    return Figure("--by-marker, one trial of 42 minutes: peak memory", mib, "MiB", at_most=350)


def _pieces(
    columns: dict[str, np.ndarray], time_name: str, per_s: int, hours: float
) -> Iterator[pl.DataFrame]:
    piece = pl.DataFrame(columns)
    for index in range(round(hours * 3600 / PIECE_S)):
        yield piece.with_columns(pl.col(time_name) + index * PIECE_S * per_s)


def _write_parquet(folder: Path, hours: float, rate_hz: int = RATE_HZ) -> Path:
    block, path = simulated_block(PIECE_S, rate_hz), folder / "samples.parquet"
    pieces = [piece.to_arrow() for piece in _pieces(table_columns(block), "t", 1, hours)]
    with pq.ParquetWriter(path, pieces[0].schema, use_dictionary=False) as writer:
        for piece in pieces:
            writer.write_table(piece)
    return path


def _write_smi(folder: Path, hours: float) -> Path:
    block, path = simulated_block(PIECE_S, RATE_HZ), folder / "samples.txt"
    gaze_px = np.nan_to_num(Screen.resolve(ScreenHints()).to_px(block.gaze_deg))
    columns = {"Time": (1e6 * block.t).round().astype(int), "Type": np.full(len(block), "SMP")}
    for index, eye in enumerate("LR"):
        columns[f"{eye} Mapped Diameter [mm]"] = np.nan_to_num(block.pupil[:, index])
        columns[f"{eye} POR X [px]"], columns[f"{eye} POR Y [px]"] = gaze_px[:, index].T
    with path.open("wb") as file:
        for index, piece in enumerate(_pieces(columns, "Time", 10**6, hours)):
            piece.write_csv(file, separator="\t", include_header=not index, float_precision=2)
    return path
