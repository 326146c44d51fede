"""Any recording to the table format, in memory that does not grow."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np
import polars as pl

from gazestate.writing import FORMULA_STARTS, output
from gazestate_drivers.column_map import roles
from gazestate_drivers.column_map.changes import Timed
from gazestate_drivers.errors import GazestateError, RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Luminance, Marker
from gazestate_drivers.readers import gazestate_xdf, read_recording, read_rows, table
from gazestate_drivers.readers.contents import Rows
from gazestate_drivers.readers.text.frames import PIECE_ROWS
from gazestate_drivers.samples import CHANNELS, EYES, Floats, PupilUnit

GAZE = [f"{eye}_{axis}_deg" for eye in EYES for axis in "xy"]
PUPILS = {unit: [f"{eye}_pupil_{unit}" for eye in EYES] for unit in get_args(PupilUnit)}
OPTIONAL = {name: [f"{eye}_{name}" for eye in EYES] for name in CHANNELS}
SIGNALS = [*GAZE, *(name for names in (*PUPILS.values(), *OPTIONAL.values()) for name in names)]
CD_M2 = "luminance_cd_m2"


def convert_recording(file: str, out: Path, screen: ScreenHints) -> list[str]:
    """Returns what the user should know about the result."""
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise GazestateError(f"{out} must end in .csv or .parquet.")
    recording = read_recording(file, screen)
    rows = read_rows(file, screen, recording.dropped)
    with output(out, "table") as target, TemporaryDirectory(prefix="gazestate-") as folder:
        frames = (_frame(each, recording.person) for each in _with_all_inputs(rows))
        whole, count = _spooled(frames, Path(folder))
        if not count:
            raise RecordingError(f"{file}: it holds no samples.")
        if out.suffix.lower() == ".parquet":
            labelled = whole.with_columns(pl.col(pl.String).fill_null(""))
            labelled.sink_parquet(target, row_group_size=PIECE_ROWS)
        else:
            whole.select(_inert(whole.collect_schema())).sink_csv(target)

    remarks = [f"Wrote {count} samples to {out}."]
    remarks += [f"Left out {n} rows for {cause}." for cause, n in recording.dropped.items()]
    remarks += recording.notes
    if recording.format == gazestate_xdf.FORMAT:
        remarks.append("A table has no place for resets and models; keep the XDF file.")
    return remarks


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


def _frame(rows: Rows, person: str | None) -> pl.DataFrame:
    block = rows.block
    signals = dict.fromkeys(SIGNALS, np.full(len(block), np.nan))
    signals |= zip(GAZE, block.gaze_deg.reshape(-1, 4).T, strict=True)
    signals |= zip(PUPILS[block.pupil_unit], block.pupil.T, strict=True)
    for name, values in block.channels.items():
        signals |= zip(OPTIONAL[name], values.T, strict=True)
    texts = {name: cells.to_list() for name, cells in rows.columns.items()}
    if person and texts.keys().isdisjoint(table.PERSON):
        texts[table.PERSON[0]] = [person] * len(block)
    if texts.keys().isdisjoint(roles.LIGHT):  # else a table's own columns come along
        signals[CD_M2] = np.full(len(block), np.nan)
    texts |= {name: [None] * len(block) for name in (roles.MARKER, roles.SCREEN_READINGS)}
    for (name, row), inputs in _by_cell(rows.markers, block.t).items():
        if name != CD_M2:  # as JSON, in which each keeps its own time
            texts[name][row] = json.dumps([*map(asdict, inputs)], ensure_ascii=False)
        elif name in signals:
            signals[name][row] = asdict(inputs[-1])["cd_m2"]
    return pl.DataFrame(
        [
            *(
                pl.Series(name, values, nan_to_null=True)
                for name, values in {"t": block.t, **signals}.items()
            ),
            *(pl.Series(name, cells, pl.String) for name, cells in texts.items()),
        ]
    )


def _by_cell(inputs: Sequence[Timed], t: Floats) -> dict[tuple[str, int], list[Timed]]:
    """Each goes in its kind's column, beside the first sample that is not earlier."""
    by_cell = defaultdict(list)
    for item in sorted((item for item in inputs if np.isfinite(item.t)), key=lambda item: item.t):
        name = roles.MARKER if isinstance(item, Marker) else roles.SCREEN_READINGS
        name = CD_M2 if isinstance(item, Luminance) and not item.guessed else name
        by_cell[name, min(int(t.searchsorted(item.t)), len(t) - 1)].append(item)
    return by_cell


def _spooled(frames: Iterable[pl.DataFrame], folder: Path) -> tuple[pl.LazyFrame, int]:
    """Only the whole recording shows which columns it fills, so it goes to disk in parts first."""
    columns, count = _Columns(), 0
    parts: list[Path] = []
    for frame in _batched(frames):
        columns.note(frame)
        parts.append(folder / f"{len(parts)}.parquet")
        frame.write_parquet(parts[-1])
        count += frame.height
    return pl.scan_parquet(parts, glob=False).select(columns.chosen()), count


def _batched(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    batch, rows = [], 0
    for frame in frames:
        batch.append(frame)
        if (rows := rows + frame.height) >= PIECE_ROWS:
            yield pl.concat(batch)
            batch, rows = [], 0
    if batch:
        yield pl.concat(batch)


class _Columns:
    """Finds the columns that hold anything, and the text that is really numbers."""

    def __init__(self) -> None:
        self._filled: set[str] = set()
        self._kinds: dict[str, list[type[pl.DataType]]] = {}

    def note(self, frame: pl.DataFrame) -> None:
        for cells in frame:
            if cells.null_count() < len(cells):
                self._filled.add(cells.name)
            kinds = self._kinds.get(cells.name, [pl.Int64, pl.Float64] * (cells.dtype == pl.String))
            self._kinds[cells.name] = [
                kind
                for kind in kinds
                if cells.cast(kind, strict=False).cast(pl.String).equals(cells)
                or (
                    cells.name in roles.LIGHT
                    and cells.cast(kind, strict=False).count() == cells.count()
                )
            ]

    def chosen(self) -> list[pl.Expr]:
        # With no eye seen at all, the empty signal columns are what marks it as a table.
        optional = {*SIGNALS, roles.MARKER, roles.SCREEN_READINGS, CD_M2}
        optional -= set() if self._filled & {*SIGNALS} else {*GAZE}
        return [
            pl.nth(index).cast(kinds[0]) if kinds and name in self._filled else pl.nth(index)
            for index, (name, kinds) in enumerate(self._kinds.items())
            if name in self._filled or name not in optional
        ]


def _inert(schema: pl.Schema) -> Iterator[pl.Expr]:
    """Keep a spreadsheet from running a label as a formula. The reader takes the mark off."""
    for index, (name, kind) in enumerate(schema.items()):
        cells = pl.nth(index)
        if kind == pl.String:
            cells = cells.str.replace(r"^([=+@-])", "'$1")
        yield cells.alias(f"'{name}") if name.startswith(FORMULA_STARTS) else cells
