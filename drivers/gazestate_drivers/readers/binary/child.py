"""Runs a native library in a process of its own, so that its crash costs only the file."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from gazestate_drivers import native
from gazestate_drivers.readers.contents import Request

PATIENCE_S = 20.0
SLOWEST_BYTES_PER_S = 1e6  # a tenth of the pace of EDF, which is the slowest

T = TypeVar("T")


def in_child(request: Request, load: Callable[[Path], T], damaged: str) -> T:
    """What `load` returns for the file. If it fails, crashes or hangs, `damaged` is the refusal.

    The last result is kept, since a command opens a file several times. Do not change it.
    """
    stat = request.path.stat()
    timeout_s = PATIENCE_S + stat.st_size / SLOWEST_BYTES_PER_S
    try:
        result = _run(load, request.path.absolute(), stat.st_mtime_ns, timeout_s)
    except subprocess.TimeoutExpired:
        request.refuse(f"{damaged} (Its library did not finish in {timeout_s:.0f} s.)")
    except subprocess.CalledProcessError as failure:
        said = failure.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        said = said.partition(": ")[2][:200] or said[:200]  # without the exception's type
        request.refuse(f"{damaged} ({said if failure.returncode == 1 else 'Its library crashed.'})")
    if isinstance(result, native.UnreadableError):
        request.refuse(str(result))
    return cast(T, result)


@lru_cache(maxsize=1)
def _run(load: Callable[[Path], Any], path: Path, _modified_ns: int, timeout_s: float) -> Any:
    # Not multiprocessing, which would run a user's script again unless it has a main guard.
    done = subprocess.run(
        [sys.executable, "-P", "-m", native.__name__],
        input=pickle.dumps((load, path)),
        capture_output=True,
        timeout=timeout_s,
        check=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
    )
    return pickle.loads(done.stdout)
