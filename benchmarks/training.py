"""`evaluate` and `train` on the n-back corpus, in CPU time, beside release 0.2.0."""

import tempfile
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.processes import cpu_s, released_environment
from tests.conftest import SHARED
from tests.daemon import COMMAND

NBACK = SHARED / "corpora/nback"


def run(quick: bool) -> list[Figure]:
    paths = sorted(NBACK.glob("*.parquet"))[: 6 if quick else None]
    if not paths:
        print(f"  Skipped: there are no recordings in {NBACK}.")
        return []
    figures = []
    with released_environment() as released, tempfile.TemporaryDirectory() as folder:
        for command, *options in (["evaluate"], ["train", "--out", Path(folder, "model.gsm")]):
            # In one process, since no system counts every worker's time.
            args = (*COMMAND, command, *paths, "--state", "workload", "--jobs", 1, *options)
            before_s, now_s = cpu_s(*args, env=released), cpu_s(*args)
            figures += [
                Figure(f"{command}, {len(paths)} people: CPU time", now_s, "s"),
                Figure(f"{command}: share of 0.2.0's", now_s / before_s, "x", at_most=0.5),
            ]
    return figures
