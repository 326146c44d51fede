"""`evaluate` and `train` on the n-back corpus, in CPU time, beside release 0.2.0."""

import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.figures import Figure
from tests.conftest import SHARED
from tests.daemon import COMMAND, environment

NBACK = SHARED / "corpora/nback"
RELEASE = "4e98e02"  # 0.2.0
PACKAGES = ("drivers", "models", "service")


def run(quick: bool) -> list[Figure]:
    paths = sorted(NBACK.glob("*.parquet"))[: 6 if quick else None]
    if not paths:
        print(f"  Skipped: there are no recordings in {NBACK}.")
        return []
    figures = []
    with released_environment() as released, tempfile.TemporaryDirectory() as folder:
        for command, *options in (["evaluate"], ["train", "--out", Path(folder, "model.gsm")]):
            args = (command, *paths, "--state", "workload", *options)
            before_s, now_s = cpu_s(*args, env=released), cpu_s(*args)
            figures += [
                Figure(f"{command}, {len(paths)} people: CPU time", now_s, "s"),
                Figure(f"{command}: share of 0.2.0's", now_s / before_s, "x", at_most=0.5),
            ]
    return figures


@contextmanager
def released_environment() -> Iterator[dict[str, str]]:
    """The variables with which the command runs the release's source, taken from Git."""
    root = Path(__file__).parents[1]
    archive = subprocess.check_output(["git", "archive", RELEASE, *PACKAGES, "examples"], cwd=root)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        yield {"PYTHONPATH": os.pathsep.join(str(Path(folder, name)) for name in PACKAGES)}


def cpu_s(*args: object, env: dict[str, str] | None = None) -> float:
    """Of `gazestate ARGS`, in one process, since no system counts every worker's time."""
    command = [*COMMAND, *map(str, args), "--jobs", "1"]
    before = os.times()
    subprocess.run(command, env=environment(env), capture_output=True, check=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])
