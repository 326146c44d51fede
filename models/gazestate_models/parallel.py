"""Runs independent jobs on several cores, with a progress bar where there is a terminal."""

import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

T = TypeVar("T")

WORKERS_START_S = 4.0  # twice what one takes to import scikit-learn


def progress(steps: Iterable[T], what: str, total: int) -> Iterable[T]:
    console = Console(stderr=True)
    return track(
        steps, what, total, console=console, transient=True, disable=not console.is_terminal
    )


def run_each(
    function: Callable[..., T], calls: list[tuple[Any, ...]], what: str, jobs: int
) -> Iterable[T]:
    """The result for each tuple of arguments, in order and as they come. -1 jobs: every core."""
    pool = Parallel(jobs if len(calls) > 1 else 1, return_as="generator")
    return progress(pool(delayed(function)(*call) for call in calls), what, len(calls))


def run_all(
    function: Callable[..., T], calls: list[tuple[Any, ...]], what: str, jobs: int
) -> list[T]:
    return list(run_each(function, calls, what, jobs))


def run_all_unless_quick(
    function: Callable[..., T], calls: list[tuple[Any, ...]], what: str, jobs: int
) -> list[T]:
    """For calls that may take no time. The first is made here, and shows if workers would pay."""
    started_s = time.perf_counter()
    first = function(*calls[0])
    left_s = (time.perf_counter() - started_s) * (len(calls) - 1)
    return [first, *run_all(function, calls[1:], what, jobs if left_s > WORKERS_START_S else 1)]
