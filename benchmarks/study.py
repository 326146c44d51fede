"""`study` beside MNE, with a luminance in every row, and with ten times the people."""

import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.figures import Figure
from benchmarks.processes import best_cpu_s, cpu_s, timed
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_models.features.cleaning import runs
from tests.conftest import SHARED
from tests.daemon import COMMAND
from tests.tracker import simulated_block, table_columns

NBACK = SHARED / "corpora/nback"
TRIAL_S, EVERY_S = 8, 10
PIECE_S = 200  # simulated once, then repeated
MNE = f"""
import sys, mne
mne.set_log_level("error")
raw = mne.io.read_raw_eyelink(sys.argv[1])
mne.preprocessing.eyetracking.interpolate_blinks(raw, buffer=(0.05, 0.1))
events, _ = mne.events_from_annotations(raw, {{"load=easy": 1, "load=hard": 2}})
epochs = mne.Epochs(raw, events, tmin=-1, tmax={TRIAL_S}, reject_by_annotation=False)
assert len(epochs.get_data()) == len(events) > 1
"""


def run(quick: bool) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        figures = [_beside_mne(Path(folder), 600 if quick else 1800)]
        figures += [_with_light(Path(folder), trials) for trials in ((80,) if quick else (80, 800))]
    return figures + _more_people(quick)


def _study_cpu_s(path: Path, trials: int) -> float:
    out = path.with_name(f"{path.stem}-results")
    spent_s = cpu_s(*COMMAND, "study", path, "--condition", "load", "--out", out)
    assert pl.read_csv(out / "trials.csv")["pupil"].count() == trials
    return spent_s


def _beside_mne(folder: Path, duration_s: int) -> Figure:
    path = write_eyelink(folder / "p01.asc", duration_s)
    theirs_s, ours_s = best_cpu_s(
        lambda: cpu_s(sys.executable, "-c", MNE, path),
        lambda: _study_cpu_s(path, duration_s // EVERY_S),
    )
    name = f"{duration_s // 60} minutes of EyeLink at 1000 Hz: MNE's CPU time over ours"
    return Figure(name, theirs_s / ours_s, "x", at_least=2.5)


def _with_light(folder: Path, trials: int) -> Figure:
    piece = pl.DataFrame(table_columns(simulated_block(PIECE_S, 60)))
    starts_s = range(0, trials * EVERY_S, PIECE_S)
    table = pl.concat(piece.with_columns(pl.col("t") + start_s) for start_s in starts_s)
    load = pl.when(pl.col("t") // EVERY_S % 2 == 0).then(pl.lit("easy")).otherwise(pl.lit("hard"))
    table = table.with_columns(load=pl.when(pl.col("t") % EVERY_S >= EVERY_S - TRIAL_S).then(load))
    light = np.random.default_rng(0).normal(100, 2, len(table))
    table.write_csv(plain := folder / "plain.csv")
    table.with_columns(luminance_cd_m2=light).write_csv(lit := folder / "lit.csv")
    lit_s, plain_s = best_cpu_s(
        lambda: _study_cpu_s(lit, trials), lambda: _study_cpu_s(plain, trials)
    )
    name = f"{trials} trials: CPU time with a luminance in every row"
    return Figure(name, lit_s / plain_s, "x", at_most=1.5)


def write_eyelink(path: Path, duration_s: int) -> Path:
    """Both eyes, with the tracker's own blink events, which MNE needs."""
    block = simulated_block(PIECE_S, 1000)
    gaze_px = Screen.resolve(ScreenHints()).to_px(block.gaze_deg)
    lost = np.isnan(block.pupil).any(axis=1)
    cells = [
        np.char.mod("%.1f", each)
        for eye in (0, 1)
        for each in (*gaze_px[:, eye].T, 1000 * block.pupil[:, eye])
    ]
    samples = ["\t".join(row) + "\t....." for row in zip(*cells, strict=True)]
    for row in np.flatnonzero(lost):
        samples[row] = ".\t.\t0.0\t.\t.\t0.0\t....."
    blinks = {int(stop - 1): int(stop - first) for first, stop in zip(*runs(lost), strict=True)}
    header = [
        "** CONVERTED FROM p01.edf",
        "** DATE: Wed Mar  8 09:25:20 2023",
        "** VERSION: EYELINK II 1",
        "MSG\t900 GAZE_COORDS 0.00 0.00 1919.00 1079.00",
        "MSG\t900 RECCFG CR 1000 2 1 LR",
        "START\t1000 \tLEFT\tRIGHT\tSAMPLES\tEVENTS",
        "PUPIL\tDIAMETER",
        *(
            f"{kind}\tGAZE\tLEFT\tRIGHT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2"
            for kind in ("EVENTS", "SAMPLES")
        ),
    ]
    with path.open("w") as file:
        print(*header, sep="\n", file=file)
        for row in range(1000 * duration_s):
            ms, (trial, into_ms) = 1000 + row, divmod(row, 1000 * EVERY_S)
            if into_ms == 1500:
                file.write(f"MSG\t{ms} load={('easy', 'hard')[trial % 2]}\n")
            elif into_ms == 1500 + 1000 * TRIAL_S:
                file.write(f"MSG\t{ms} load=\n")
            file.write(f"{ms}\t{samples[row % len(samples)]}\n")
            if length := blinks.get(row % len(samples)):
                file.writelines(f"EBLINK {eye} {ms - length + 1}\t{ms}\t{length}\n" for eye in "LR")
        file.write(f"END\t{ms + 1} \tSAMPLES\tEVENTS\tRES\t45.0\t45.0\n")
    return path


def _more_people(quick: bool) -> list[Figure]:
    paths = sorted(NBACK.glob("*.parquet"))
    if not paths:
        print(f"  Skipped: there are no recordings in {NBACK}.")
        return []
    few = 2 if quick else len(paths)
    few_s, few_mib = _study(paths[:few])
    many_s, many_mib = _study(list(islice(cycle(paths[:few]), 10 * few)))
    return [
        Figure(f"{few} people on two cores", few_s, "s", at_most=30),
        Figure(f"{few} people: peak memory of a process", few_mib, "MiB", at_most=500),
        Figure("Ten times the people: time", many_s / few_s, "x", at_most=11),
        Figure("Ten times the people: memory", many_mib / few_mib, "x", at_most=1.25),
    ]


def _study(paths: list[Path]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(paths):
            pupils = pl.col("^.*_pupil_px$") * (1 + number / 1000)  # since a copy is nobody
            table = pl.read_parquet(path).with_columns(pupils)
            table.write_parquet(Path(folder, f"p{number}.parquet"))
        out = Path(folder, "results")
        measured = timed("study", folder, "--condition", "workload", "--out", out, "--jobs", 2)
        assert pl.read_csv(out / "trials.csv")["participant"].n_unique() == len(paths)
    return measured
