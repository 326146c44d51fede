"""`evaluate` and `train` on the n-back corpus, in CPU time, beside release 0.2.0."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.processes import best_cpu_s, cpu_s, released_environment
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
        model = Path(folder, "model.gsm")

        def spent_s(args: Sequence[object], env: dict[str, str] | None) -> float:
            model.unlink(missing_ok=True)
            # In one process, since no system counts every worker's time.
            return cpu_s(*COMMAND, *args, *paths, "--state", "workload", "--jobs", 1, env=env)

        for args in (["evaluate"], ["train", "--out", model]):
            command, jobs = args[0], (partial(spent_s, args, env) for env in (released, None))
            before_s, now_s = best_cpu_s(*jobs, rounds=2)
            figures += [
                Figure(f"{command}, {len(paths)} people: CPU time", now_s, "s"),
                Figure(f"{command}: share of 0.2.0's", now_s / before_s, "x", at_most=0.5),
            ]
    return figures
