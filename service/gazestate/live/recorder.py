"""Writes all that the engine takes and says to an XDF file."""

import logging
import math
import os
import threading
import unicodedata
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from io import FileIO
from itertools import count, groupby
from pathlib import Path
from typing import Any

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import NOTE_PREFIX, Input, Item, Marker, Regions, ScreenReading
from gazestate_drivers.readers.gazestate_xdf_encoding import Encoder, headers
from gazestate_drivers.samples import Block
from gazestate_drivers.source import SourceStatus
from gazestate_models.messages import Message

log = logging.getLogger(__name__)

FLUSH_S = 0.25
MAX_WAITING_ITEMS = 100_000
NO_TIME = -math.inf  # of a live input that comes before the first sample
RECORDED_MESSAGES = ("state", "change", "region")
NAME_CHARS = 48  # of up to 4 bytes each, in a file name of at most 255
JOINERS = "\u200c\u200d"  # which Persian and Indic scripts spell with


class Recorder:
    """One new file. A thread of its own does the writing, so a slow disk delays no state."""

    def __init__(
        self,
        directory: Path,
        name: str | None,
        settings: Mapping[str, Any],
        source: SourceStatus,
        values: Mapping[str, str] | None = None,
    ) -> None:
        self.is_empty = not (name or values)  # and until it has seen an eye or a marker
        self.error: str | None = None
        self.samples = 0
        self._encoder = Encoder()
        self._waiting: deque[tuple[Item, Sequence[tuple[float, Message]]]] = deque()
        self._early: list[Input] = []  # these take the first sample's time
        self._closing = threading.Event()
        try:
            self.path, self._file = _create(directory, name)
        except OSError as error:
            raise GazestateError(
                f"Cannot record in {directory}: {error.strerror}. Choose another folder."
            ) from error
        self._append(headers(name, values or {}, settings, source))
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    @property
    def closed(self) -> bool:
        return self._closing.is_set()

    def status(self) -> dict[str, Any]:
        active = not (self.closed or self.error)
        return {
            "active": active,
            "path": str(self.path),
            "samples": self.samples,
            "error": self.error,
        }

    def write(self, item: Item, messages: Sequence[Message] = (), origin_t: float = 0.0) -> None:
        """Record what the engine took and what it answered, whose `t` counts from `origin_t`.

        Never blocks and never raises.
        """
        if len(self._waiting) >= MAX_WAITING_ITEMS:
            self._stop("the disk does not keep up")
        if self.error:
            return
        if self.is_empty and _tells_of_somebody(item):
            self.is_empty = False
        if isinstance(item, Block):
            self.samples += len(item)
            if len(item):
                self._date_early(float(item.t[0]))
        elif self._early or item.t == NO_TIME:
            if replaced := _subject(item):  # hours of them may pass before a tracker comes
                self._early = [each for each in self._early if _subject(each) != replaced]
            if len(self._early) < MAX_WAITING_ITEMS // 2:
                self._early.append(item)
            return
        said = [(origin_t + m["t"], m) for m in messages if m["type"] in RECORDED_MESSAGES]
        self._waiting.append((item, said))

    def close(self) -> None:
        """Returns once the disk has all of it, which can take seconds."""
        self._date_early(0.0)
        self._closing.set()
        self._thread.join()

    def _date_early(self, first_t: float) -> None:
        early, self._early = self._early, []
        self._waiting += [(replace(i, t=first_t) if i.t == NO_TIME else i, []) for i in early]

    def _run(self) -> None:
        try:
            with self._file:
                closing = False
                while not closing and not self.error:
                    closing = self._closing.wait(FLUSH_S)
                    if pushes := [self._waiting.popleft() for _ in range(len(self._waiting))]:
                        said = [each for _, answer in pushes for each in answer]
                        self._append(self._encoder.encode([item for item, _ in pushes], said))
                self._append(self._encoder.footers())
                os.fsync(self._file.fileno())
        except Exception as error:  # a recording must never end unnoticed
            self._stop(str(error))

    def _append(self, chunks: bytes) -> None:
        """Whole chunks or nothing, so that the file stays readable."""
        if self.error:
            return
        whole_bytes, rest = self._file.tell(), memoryview(chunks)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(whole_bytes)
            self._stop(error.strerror)

    def _stop(self, cause: str | None) -> None:
        if not self.error:
            self.error = (
                f"Recording to {self.path} has stopped: {cause}. "
                "Check the disk's free space, then start a new recording."
            )
            log.error("%s", self.error)


def _subject(item: Input) -> tuple[type, int | str] | None:
    """The same for two inputs if the later one replaces the earlier."""
    if isinstance(item, ScreenReading):
        return ScreenReading, item.screen
    return (Regions, item.owner) if isinstance(item, Regions) else None


def _tells_of_somebody(item: Item) -> bool:
    if isinstance(item, Block):
        signals = (item.pupil, item.gaze_deg, *item.channels.values())
        return not all(np.isnan(values).all() for values in signals)
    return isinstance(item, Marker) and not item.text.startswith(NOTE_PREFIX)


def _is_safe(character: str) -> bool:
    """Letters, their marks and numbers, of any script."""
    return unicodedata.category(character)[0] in "LMN" or character in "_-" + JOINERS


def _create(directory: Path, name: str | None) -> tuple[Path, FileIO]:
    directory.mkdir(parents=True, exist_ok=True)
    runs = groupby(name or "", _is_safe)
    safe_name = "".join("".join(run) if is_safe else "_" for is_safe, run in runs)
    safe_name = safe_name.strip("_-")[:NAME_CHARS] or "gazestate"
    stem = f"{safe_name}_{datetime.now():%Y-%m-%d_%H-%M-%S}"
    path, attempts = directory / f"{stem}.xdf", count(2)
    while True:
        with suppress(FileExistsError):
            return path, FileIO(path, "x")
        path = directory / f"{stem}_{next(attempts)}.xdf"
