"""Small studies whose results are known by construction."""

import numpy as np
import polars as pl

import gazestate
from tests.constructed import as_table, blink, during, viewing

LOADS = ("easy", "hard", "hard", "easy")
FIRST_S, TRIAL_S, PAUSE_S = 24, 8, 4
STARTS_S = [FIRST_S + index * (TRIAL_S + PAUSE_S) for index in range(len(LOADS))]


def recording(seed=0, size_mm=3.0, dilation=0.1, loads=LOADS, pause_s=PAUSE_S, rate_hz=60):
    """Rest, then trials with one blink each. Under `hard` the pupil widens within half a second."""
    starts_s = FIRST_S + np.arange(len(loads)) * (TRIAL_S + pause_s)
    block = viewing(seed, starts_s[-1] + TRIAL_S + 2, rate_hz)
    loaded = np.zeros(len(block))
    labels = np.full(len(block), None, object)
    for start_s, load in zip(starts_s, loads, strict=True):
        labels[during(block, start_s, start_s + TRIAL_S)] = load
        loaded[during(block, start_s, start_s + TRIAL_S)] += load == "hard"
    following = np.convolve(loaded, np.ones(rate_hz // 2) / (rate_hz // 2))[: len(block)]
    noise = np.random.default_rng(seed).normal(0, 0.003, block.pupil.shape)
    block.pupil[:] = size_mm * (1 + dilation * following[:, None]) + noise
    for start_s in starts_s:
        blink(block, start_s + 4, start_s + 4.2)
    return as_table(block, load=pl.Series(labels.tolist(), dtype=pl.String))


def write_people(folder, count=5, change=lambda table, _: table, **options):
    folder.mkdir(exist_ok=True)
    for person in range(count):
        table = recording(person, 3 + 0.3 * person, 0.09 + 0.005 * person, **options)
        change(table, person).write_parquet(folder / f"p{person}.parquet")
    return folder


def study(path, condition="load", **options):
    return gazestate.study(path, condition, jobs=1, **options)


def measured(folder, *tables, **options):
    """The study of one person, who has these recordings."""
    paths = [folder / f"p1_{index}.parquet" for index in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        table.write_parquet(path)
    return study(paths, **options)


def column(found, name):
    return found.trials[name].to_list()


def without_eyes(table, start_s, end_s):
    lost = pl.col("t").is_between(start_s, end_s)
    return table.with_columns(pl.when(~lost).then(pl.col("^(left|right)_.*$")).name.keep())
