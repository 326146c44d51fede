"""Any recording to the table format: as frames, or to a file in memory that does not grow."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np
import polars as pl

from gazestate.writing import FORMULA_STARTS, output
from gazestate_drivers.column_map import roles
from gazestate_drivers.column_map.changes import Timed
from gazestate_drivers.errors import GazestateError, RecordingError
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import Luminance, Marker
from gazestate_drivers.readers import gazestate_xdf, read_recording, read_rows, table
from gazestate_drivers.readers.contents import Rows
from gazestate_drivers.readers.text.cell_values import run_values
from gazestate_drivers.readers.text.frames import PIECE_ROWS
from gazestate_drivers.readers.timeline import markers_outside
from gazestate_drivers.samples import CHANNELS, EYES, Floats, PupilUnit

GAZE = [f"{eye}_{axis}_deg" for eye in EYES for axis in "xy"]
PUPILS = {unit: [f"{eye}_pupil_{unit}" for eye in EYES] for unit in get_args(PupilUnit)}
OPTIONAL = {name: [f"{eye}_{name}" for eye in EYES] for name in CHANNELS}
SIGNALS = [*GAZE, *(name for names in (*PUPILS.values(), *OPTIONAL.values()) for name in names)]
CD_M2 = "luminance_cd_m2"
PART_ROWS = 1 << 17


@dataclass(frozen=True, slots=True)
class RecordingFrames:
    """A recording in the table format."""

    samples: pl.DataFrame  # as `convert` writes them
    markers: pl.DataFrame  # `t` and `marker`, each at its exact time
    format: str
    person: str | None
    screen: Screen | None
    notes: tuple[str, ...]
    dropped: Mapping[str, int]  # rows left out, by cause


def read(file: str | Path, screen: ScreenHints) -> RecordingFrames:
    conversion = _Conversion(file, screen)
    parts = [part.lazy() for part in conversion.parts()]
    markers = sorted(
        (marker.t, order, marker.text) for order, marker in enumerate(conversion.markers)
    )
    recording = conversion.recording
    return RecordingFrames(
        conversion.joined(parts).collect(),
        pl.DataFrame(
            [(t, text) for t, _, text in markers], {"t": float, "marker": str}, orient="row"
        ),
        recording.format,
        recording.person,
        recording.screen,
        conversion.notes(),
        dict(recording.dropped),
    )


def convert_recording(file: str, out: Path, screen: ScreenHints) -> list[str]:
    """Returns what the user should know about the result."""
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise GazestateError(f"{out} must end in .csv or .parquet.")
    conversion = _Conversion(file, screen)
    with output(out, "table") as target, TemporaryDirectory(prefix="gazestate-") as folder:
        # Only the whole recording shows which columns it fills, so it goes to disk in parts first.
        paths = []
        for number, part in enumerate(conversion.parts()):
            paths.append(Path(folder, f"{number}.arrow"))
            part.write_ipc(paths[-1])
        parts = [pl.scan_ipc(path, glob=False) for path in paths]
        if out.suffix.lower() == ".parquet":
            labelled = conversion.joined(parts).with_columns(pl.col(pl.String).fill_null(""))
            labelled.sink_parquet(target, compression_level=1, row_group_size=PIECE_ROWS)
        else:
            for number, part in enumerate(conversion.joined([each]).collect() for each in parts):
                pl.DataFrame([*map(_inert, part)]).write_csv(target, include_header=not number)

    dropped = conversion.recording.dropped
    remarks = [f"Wrote {conversion.count} samples to {out}."]
    remarks += [f"Left out {count} rows for {cause}." for cause, count in dropped.items()]
    return [*remarks, *conversion.notes()]


class _Conversion:
    """Go through all `parts`, and then have them `joined`."""

    def __init__(self, file: str | Path, screen: ScreenHints) -> None:
        self.recording = read_recording(file, screen)
        self.count = 0
        self.markers: list[Marker] = []
        self._rows = read_rows(file, screen, self.recording.dropped)
        self._first_t, self._last_t = np.inf, -np.inf
        self._is_withdrawn = False  # whether the light's report has ever been
        self._filled: set[str] = set()
        self._kinds: dict[str, list[type[pl.DataType]]] = {}  # that each column of text could have

    def parts(self) -> Iterator[pl.DataFrame]:
        """Each has only the columns that it fills."""
        frames: list[pl.DataFrame] = []
        for rows in _with_all_inputs(self._rows):
            if sum(map(len, frames)) >= PART_ROWS:
                yield self._noted(frames)
                frames = []
            frames.append(self._frame(rows))
        if not frames:
            raise RecordingError(f"{self.recording.path}: it holds no samples.")
        yield self._noted(frames)

    def joined(self, parts: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
        """With the text that is really numbers as numbers."""
        # With no eye seen at all, the empty signal columns are what marks it as a table.
        signals = [name for name in SIGNALS if name in self._filled] or GAZE
        texts = dict.fromkeys(self._kinds, pl.String)
        light = [CD_M2] if CD_M2 in self._filled and CD_M2 not in texts else []
        schema = pl.Schema({**dict.fromkeys(["t", *signals, *light], pl.Float64), **texts})
        kinds = {
            name: each[0] for name, each in self._kinds.items() if each and name in self._filled
        }
        whole = pl.concat([pl.LazyFrame(schema=schema), *parts], how="diagonal").fill_nan(None)
        return whole.select(
            pl.nth(at).cast(kinds.get(name, schema[name])) for at, name in enumerate(schema)
        )

    def notes(self) -> tuple[str, ...]:
        notes = [*self.recording.notes]
        if outside := markers_outside([m.t for m in self.markers], self._first_t, self._last_t):
            notes.append(outside)
        if self.recording.format == gazestate_xdf.FORMAT:
            notes.append("A table has no place for resets and models; keep the XDF file.")
        return tuple(notes)

    def _frame(self, rows: Rows) -> pl.DataFrame:
        block, count = rows.block, len(rows.block)
        self.count += count
        self._first_t, self._last_t = min(self._first_t, block.t[0]), block.t[-1]
        gaze_deg = chain(*block.gaze_deg.transpose(1, 2, 0))
        numbers = {"t": block.t} | dict(zip(GAZE, gaze_deg, strict=True))
        numbers |= zip(PUPILS[block.pupil_unit], block.pupil.T, strict=True)
        for name, values in block.channels.items():
            numbers |= zip(OPTIONAL[name], values.T, strict=True)

        texts = dict(rows.columns)
        if self.recording.person and texts.keys().isdisjoint(table.PERSON):
            texts[table.PERSON[0]] = pl.repeat(self.recording.person, count, eager=True)
        has_own_light = not texts.keys().isdisjoint(roles.LIGHT)  # which comes along as it is
        for name, cells in self._by_cell(rows.markers, block.t).items():
            if name != CD_M2:  # as JSON, in which each keeps its own time
                listed = [
                    json.dumps([*map(asdict, each)], ensure_ascii=False) for each in cells.values()
                ]
                texts[name] = pl.Series(dtype=pl.String).clear(count).scatter([*cells], listed)
            elif not has_own_light:
                numbers[name] = np.full(count, np.nan)
                numbers[name][[*cells]] = [asdict(each[-1])["cd_m2"] for each in cells.values()]
        return pl.DataFrame({n: v for n, v in numbers.items() if not np.isnan(v).all()} | texts)

    def _by_cell(self, inputs: Sequence[Timed], t: Floats) -> dict[str, dict[int, list[Timed]]]:
        """Each goes in its kind's column, beside the first sample that is not earlier."""
        columns: dict[str, dict[int, list[Timed]]] = defaultdict(lambda: defaultdict(list))
        for item in sorted((i for i in inputs if np.isfinite(i.t)), key=lambda item: item.t):
            name = roles.SCREEN_READINGS
            if isinstance(item, Marker):
                name = roles.MARKER
                self.markers.append(item)
            elif isinstance(item, Luminance):
                # A column cannot say that a report ends, nor that the same one begins again.
                self._is_withdrawn |= item.cd_m2 is None
                name = name if item.guessed or self._is_withdrawn else CD_M2
            columns[name][min(int(t.searchsorted(item.t)), len(t) - 1)].append(item)
        return columns

    def _noted(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        part = pl.concat(frames, how="diagonal")
        for cells in part:
            if cells.dtype == pl.String:
                kinds = self._kinds.get(cells.name, [pl.Int64, pl.Float64])
                texts = run_values(cells.alias("")).drop_nulls() if kinds else cells
                is_light = cells.name in roles.LIGHT
                self._kinds[cells.name] = [
                    k for k in kinds if _are(texts, k, is_exact=not is_light)
                ]
        filled = [cells for cells in part if cells.count()]
        self._filled |= {cells.name for cells in filled}
        return pl.DataFrame(filled)


def _are(texts: pl.Series, kind: type[pl.DataType], is_exact: bool) -> bool:
    """Whether these are numbers of this kind, and if `is_exact` spelt as those are: not `007`."""
    numbers = texts.cast(kind, strict=False)
    return not numbers.has_nulls() and (not is_exact or numbers.cast(pl.String).equals(texts))


def _with_all_inputs(chunks: Iterable[Rows]) -> Iterator[Rows]:
    """Gives each stretch the markers and light up to its end, and the last all that remain."""
    waiting: list[Timed] = []
    held = None
    for rows in chunks:
        waiting += rows.markers
        if len(rows.block):
            if held:
                end_t = held.block.t[-1]
                yield held.take(slice(None), [marker for marker in waiting if marker.t <= end_t])
                waiting = [marker for marker in waiting if marker.t > end_t]
            held = rows
    if held:
        yield held.take(slice(None), waiting)


def _inert(column: pl.Series) -> pl.Series:
    """Keep a spreadsheet from running a label as a formula. The reader takes the mark off."""
    cells = column.alias("")
    if cells.dtype == pl.String and run_values(cells).str.contains("^[=+@-]").any():
        cells = cells.str.replace("^([=+@-])", "'$1")
    return cells.alias(f"'{column.name}" if column.name.startswith(FORMULA_STARTS) else column.name)
