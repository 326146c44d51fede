"""One pass through a recording, for its times, markers, signals and label columns."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from gazestate_drivers import readers
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import NOTE_PREFIX, Item, Marker, NewPerson
from gazestate_drivers.readers import gazestate_xdf
from gazestate_drivers.readers.contents import Rows
from gazestate_drivers.readers.timeline import as_items
from gazestate_drivers.recording import Recording
from gazestate_drivers.samples import Block, Floats
from gazestate_models.card import Signal
from gazestate_models.features.cleaning import in_range, middle
from gazestate_models.features.window import Window

HELD_SAMPLES = 2_000_000  # 107 MiB; a longer recording is read again instead
MAX_RUNS = 20_000  # a column that changes more often is a signal, and no label


@dataclass(slots=True)
class Column:
    """A column of text, as the rows at which it changes and what it says from there on."""

    rows: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)


@dataclass
class Survey:
    """What a recording holds. Times are in seconds since `origin_t`, as in the engine."""

    origin_t: float
    t: Floats  # of every sample
    markers: list[Marker]
    signals: frozenset[Signal]  # those in at least half of the samples that have any
    pupil_units: frozenset[str]
    held: list[Item] | None
    columns: dict[str, Column] = field(default_factory=dict)
    file: tuple[Path, ScreenHints] | None = None

    @classmethod
    def read(
        cls, path: Path, screen: ScreenHints = readers.NO_HINTS, held_samples: int = HELD_SAMPLES
    ) -> Self:
        recording = readers.read_recording(path, screen)
        columns: dict[str, Column] = {}
        if recording.format == gazestate_xdf.FORMAT:  # no columns, and more than rows can hold
            items = recording.items()
        else:
            items = as_items(_noting(readers.read_rows(path, screen, recording.dropped), columns))
        try:
            survey = cls.of(items, held_samples)
        except GazestateError as error:
            raise GazestateError(f"{path}: {error}") from error
        survey.columns = {key: each for key, each in columns.items() if len(each.rows) <= MAX_RUNS}
        survey.file, survey.recording = (path, screen), recording
        return survey

    @classmethod
    def of(cls, items: Iterable[Item], held_samples: float = np.inf) -> Self:
        origins, times, markers, units, held = [], [], [], set(), []
        counts: Counter[Signal] = Counter()
        samples = tracked = 0
        for item in items:
            if isinstance(item, Block) and len(item):
                origins.append(float(item.t[0]))
                times.append(item.t)
                samples += len(item)
                block = Window(in_range(item), 0, 1)
                counts.update({signal: int(seen.sum()) for signal, seen in block.seen.items()})
                tracked += int(block.eyes_seen.sum())
                units |= {item.pupil_unit} if "pupil" in block.signals else set()
            elif isinstance(item, NewPerson):
                origins.append(item.origin_t)
            elif isinstance(item, Marker) and not item.text.startswith(NOTE_PREFIX):
                markers.append(item)
            if samples <= held_samples:
                held.append(item)
        if samples < 2:
            raise GazestateError("it has fewer than two samples. Leave it out.")
        markers.sort(key=lambda marker: marker.t)
        return cls(
            origins[0],
            np.concatenate(times) - origins[0],
            [Marker(marker.t - origins[0], marker.text) for marker in markers],
            frozenset(signal for signal, count in counts.items() if count > tracked / 2),
            frozenset(units),
            held if samples <= held_samples else None,
        )

    def __getstate__(self) -> dict[str, object]:
        """An open recording cannot go to another process, which opens its own."""
        return {name: value for name, value in vars(self).items() if name != "recording"}

    @cached_property
    def recording(self) -> Recording:
        assert self.file, "a survey of items in memory has no file"
        return readers.read_recording(*self.file)

    @cached_property
    def step_s(self) -> float:
        return float(middle(np.diff(self.t)))

    @property
    def end_s(self) -> float:
        return float(self.t[-1]) + self.step_s

    def items(self) -> Iterator[Item]:
        """The recording again, on its own clock."""
        return self.recording.items() if self.held is None else iter(self.held)

    def constant_columns(self, start_s: float, end_s: float) -> dict[str, str]:
        """The columns that say one thing throughout a stretch, empty cells aside."""
        first, stop = self.t.searchsorted((start_s, end_s))
        found = {}
        for key, column in self.columns.items() if first < stop else ():
            texts = column.texts[
                bisect_right(column.rows, first) - 1 : bisect_left(column.rows, stop)
            ]
            if len(filled := set(texts) - {""}) == 1:
                found[key] = filled.pop()
        return found


def _noting(chunks: Iterable[Rows], columns: dict[str, Column]) -> Iterator[Rows]:
    """The rows, whose columns are noted in `columns` as they pass."""
    done = 0
    for rows in chunks:
        for key, cells in rows.columns.items() if len(rows.block) else ():
            column = columns.setdefault(key, Column([0], [""]))
            if len(column.rows) <= MAX_RUNS:
                for row in np.flatnonzero(np.r_[True, cells[1:] != cells[:-1]]).tolist():
                    if (text := str(cells[row] or "")) != column.texts[-1]:
                        column.rows.append(done + row)
                        column.texts.append(text)
        done += len(rows.block)
        yield rows
