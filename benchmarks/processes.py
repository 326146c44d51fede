"""What a command costs, and the same command as release 0.2.0 had it."""

import io
import os
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.figures import MIB
from tests.daemon import COMMAND, environment

RELEASE = "4e98e02"  # 0.2.0
PACKAGES = ("drivers", "models", "service")


def cpu_s(*command: object, env: dict[str, str] | None = None) -> float:
    """User and system time, with the imports and with the processes that it waits for."""
    before = os.times()
    subprocess.run([*map(str, command)], env=environment(env), capture_output=True, check=True)
    after = os.times()
    user_s = after.children_user - before.children_user
    return user_s + after.children_system - before.children_system


def best_cpu_s(*jobs: Callable[[], float], rounds: int = 3) -> list[float]:
    """The least time of each. They take turns, because a shared machine's pace drifts."""
    times_s = [[job() for job in jobs] for _ in range(rounds)]
    return [min(each) for each in zip(*times_s, strict=True)]


def timed(*args: object) -> tuple[float, float]:
    """Seconds from launch to exit of `gazestate ARGS`, and the peak resident MiB of any process."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started_s, peak_bytes = time.perf_counter(), 0
    with psutil.Popen([*COMMAND, *map(str, args)], env=environment(), **quiet) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                sizes = [each.memory_info().rss for each in (process, *process.children())]
                peak_bytes = max(peak_bytes, *sizes)
            time.sleep(0.05)
    assert process.returncode == 0, f"gazestate {args[0]} failed"
    return time.perf_counter() - started_s, peak_bytes / MIB


@contextmanager
def released_environment() -> Iterator[dict[str, str]]:
    """The variables with which the command runs the release's source, taken from Git."""
    root = Path(__file__).parents[1]
    archive = subprocess.check_output(["git", "archive", RELEASE, *PACKAGES, "examples"], cwd=root)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        yield {"PYTHONPATH": os.pathsep.join(str(Path(folder, name)) for name in PACKAGES)}
