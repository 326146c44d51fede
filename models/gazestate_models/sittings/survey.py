"""One pass through a recording, for its times, markers, signals and label columns."""

import pickle
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import SEEK_END
from itertools import chain, groupby
from pathlib import Path
from typing import IO, Self

import numpy as np

from gazestate_drivers import readers
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import NOTE_PREFIX, Input, Item, Marker, NewPerson, Silence
from gazestate_drivers.readers import gazestate_xdf
from gazestate_drivers.readers.contents import Rows
from gazestate_drivers.readers.text.keys import key_of
from gazestate_drivers.readers.timeline import as_items
from gazestate_drivers.recording import Recording
from gazestate_drivers.samples import Block, Floats
from gazestate_models.card import Signal
from gazestate_models.features.cleaning import in_range, usual
from gazestate_models.features.window import Window

HELD_SAMPLES = 500_000  # 27 MiB; the rest of a longer recording is spooled or read again
BATCH_SAMPLES = 20_000  # are looked at together, since a block may be as short as one
THINNED_S = 0.1  # the pupil does little in this time
MAX_RUNS = 20_000  # a column that changes more often is a signal, and no label


@dataclass(slots=True)
class LabelColumn:
    """A column of text, as the rows at which it changes and what it says from there on."""

    rows: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)


class Spool:
    """Items in a file, which gives them back faster than parsing does."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: list[int] = []

    def append(self, item: Item) -> None:
        self._places.append(self._file.seek(0, SEEK_END))
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def __iter__(self) -> Iterator[Item]:
        for place in self._places:
            self._file.seek(place)
            yield pickle.load(self._file)


@dataclass
class Survey:
    """What a recording holds. Times are in seconds since `origin_t`, as in the engine."""

    origin_t: float
    t: Floats  # of every sample
    markers: list[Marker]
    signals: frozenset[Signal]  # those seen for at least half of the time that any is
    pupil_units: frozenset[str]
    held: list[Item] | None
    columns: dict[str, LabelColumn] = field(default_factory=dict)
    file: tuple[Path, ScreenHints] | None = None
    inputs: list[Input] = field(default_factory=list)  # all others, and the daemon's own markers
    thinned: list[Block] = field(default_factory=list)  # a pupil each `THINNED_S`, on its own clock
    as_given: list[Block] = field(default_factory=list)  # as many, with impossible values too
    spool: Spool | None = None  # the items after those that are held

    @classmethod
    def read(
        cls,
        path: Path,
        screen: ScreenHints = readers.NO_HINTS,
        held_samples: int = HELD_SAMPLES,
        spool_file: IO[bytes] | None = None,
    ) -> Self:
        """Past `held_samples`, items go to the `spool_file`, or else are read again when needed."""
        recording = readers.read_recording(path, screen)
        columns: dict[str, LabelColumn] = {}
        if recording.format == gazestate_xdf.FORMAT:  # which has more than rows can hold
            items = recording.items()
            columns = {key_of(k): LabelColumn([0], [text]) for k, text in recording.values.items()}
        else:
            items = as_items(_noting(readers.read_rows(path, screen, recording.dropped), columns))
        try:
            survey = cls.of(items, held_samples, Spool(spool_file) if spool_file else None)
        except GazestateError as error:
            raise GazestateError(f"{path}: {error}") from error
        survey.columns = {key: each for key, each in columns.items() if len(each.rows) <= MAX_RUNS}
        survey.file, survey.recording = (path, screen), recording
        return survey

    @classmethod
    def of(
        cls, items: Iterable[Item], held_samples: float = np.inf, spool: Spool | None = None
    ) -> Self:
        origins_t: list[float] = []
        held: list[Item] = []
        timed: list[Input] = []

        def blocks() -> Iterator[Block]:
            count = 0
            for item in items:
                if isinstance(item, Block):
                    count += len(item)
                    if len(item) and not origins_t:
                        origins_t.append(float(item.t[0]))
                    yield item
                elif not isinstance(item, Silence):
                    timed.append(item)
                    if isinstance(item, NewPerson):
                        origins_t.append(item.origin_t)
                if count <= held_samples:
                    held.append(item)
                elif spool:
                    spool.append(item)

        samples = _SampleTally()
        for block in batched(blocks()):
            samples.add(block)
        if samples.count < 2:
            raise GazestateError("it has fewer than two samples. Leave it out.")

        origin_t = origins_t[0]
        markers, inputs = [], []
        for each in sorted(timed, key=lambda each: each.t):
            each = replace(each, t=each.t - origin_t)
            if isinstance(each, Marker) and not each.text.startswith(NOTE_PREFIX):
                markers.append(each)
            else:
                inputs.append(each)
        return cls(
            origin_t,
            np.concatenate(samples.times) - origin_t,
            markers,
            frozenset(name for name, seen in samples.seen.items() if seen > samples.tracked / 2),
            frozenset(samples.units),
            held if spool or samples.count <= held_samples else None,
            inputs=inputs,
            thinned=samples.thinned,
            as_given=samples.as_given,
            spool=spool,
        )

    def __getstate__(self) -> dict[str, object]:
        """An open recording cannot go to another process, which opens its own."""
        return {name: value for name, value in vars(self).items() if name != "recording"}

    @cached_property
    def recording(self) -> Recording:
        assert self.file, "a survey of items in memory has no file"
        return readers.read_recording(*self.file)

    @property
    def states_scale(self) -> bool:
        """The file's format fixes the unit of its gaze."""
        return bool(self.file and self.recording.states_scale)

    @cached_property
    def step_s(self) -> float:
        return usual(np.diff(self.t))

    @property
    def end_s(self) -> float:
        return float(self.t[-1]) + self.step_s

    def items(self) -> Iterator[Item]:
        """The recording again, on its own clock."""
        if self.held is None:
            return self.recording.items()
        return chain(self.held, self.spool or ())

    def constant_columns(self, start_s: float, end_s: float) -> dict[str, str]:
        """The columns that say one thing throughout a stretch, empty cells aside."""
        first, stop = self.t.searchsorted((start_s, end_s))
        if first == stop:
            return {}
        found = {}
        for key, column in self.columns.items():
            texts = column.texts[
                bisect_right(column.rows, first) - 1 : bisect_left(column.rows, stop)
            ]
            if len(filled := set(texts) - {""}) == 1:
                found[key] = filled.pop()
        return found


def batched(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same samples in long blocks, which take far less time to look through."""
    for _, of_one_unit in groupby(filter(len, blocks), lambda block: block.pupil_unit):
        batch, count = [], 0
        for block in of_one_unit:
            batch.append(block)
            count += len(block)
            if count >= BATCH_SAMPLES:
                yield Block.join(batch)
                batch, count = [], 0
        if batch:
            yield Block.join(batch)


class _SampleTally:
    """The times of the samples, and in how many steps of `THINNED_S` each signal was seen."""

    def __init__(self) -> None:
        self.count = self.tracked = 0
        self.times: list[Floats] = []
        self.thinned: list[Block] = []
        self.as_given: list[Block] = []
        self.seen: Counter[Signal] = Counter()
        self.units: set[str] = set()

    def add(self, block: Block) -> None:
        window = Window(in_range(block), 0, 1)
        starts = np.flatnonzero(np.diff(block.t // THINNED_S, prepend=np.nan) != 0)
        self.count += len(block)
        self.times.append(block.t)
        self.as_given.append(block[starts])
        self.tracked += int(np.logical_or.reduceat(window.eyes_seen, starts).sum())
        for signal, seen in window.seen.items():
            self.seen[signal] += int(np.logical_or.reduceat(seen, starts).sum())
        if len(rows := np.flatnonzero(window.seen["pupil"])):
            self.units.add(block.pupil_unit)
            firsts = np.unique(rows.searchsorted(starts).clip(max=len(rows) - 1))
            self.thinned.append(window.samples[rows[firsts]])


def _noting(chunks: Iterable[Rows], columns: dict[str, LabelColumn]) -> Iterator[Rows]:
    """The rows, whose columns are noted in `columns` as they pass."""
    done = 0
    for rows in chunks:
        if len(rows.block):
            for key in rows.columns:
                _note(columns.setdefault(key, LabelColumn([0], [""])), rows, key, done)
        done += len(rows.block)
        yield rows


def _note(column: LabelColumn, rows: Rows, key: str, first_row: int) -> None:
    if len(column.rows) > MAX_RUNS:
        return
    for row, text in rows.runs(key):
        if text != column.texts[-1]:
            column.rows.append(first_row + row)
            column.texts.append(text)
