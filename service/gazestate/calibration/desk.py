"""The one calibration or check that a station runs at a time."""

import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Annotated, TypeVar

from fastapi import Depends, FastAPI, HTTPException, Request

from gazestate.calibration.calibration import Calibration
from gazestate.calibration.check import Check

Run = TypeVar("Run", Calibration, Check)


class Desk:
    """Ids keep a forgotten tab away from a newer run."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._run: Calibration | Check | None = None

    @contextmanager
    def begin(self, start: Callable[[], Run], take_over: bool) -> Iterator[Run]:
        with self._lock:
            if not take_over and self._run and (other := self._run.unfinished):
                raise HTTPException(423, f"{other} is not finished.")
            self.clear()
            self._run = run = start()
            yield run

    @contextmanager
    def take(self, kind: type[Run], run_id: str) -> Iterator[Run]:
        with self._lock:
            if not isinstance(self._run, kind) or self._run.id != run_id:
                name = kind.__name__.lower()
                raise HTTPException(
                    404, f"This {name} is over: another began, or the daemon restarted."
                )
            yield self._run

    def clear(self) -> None:
        if self._run:
            self._run.close()
        self._run = None


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    desk = app.state.desk = Desk()
    yield
    desk.clear()


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


DeskDep = Annotated[Desk, Depends(_desk)]
