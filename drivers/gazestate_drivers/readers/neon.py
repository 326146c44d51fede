"""The CSV exports of Neon and Pupil Invisible, from Pupil Cloud or Neon Player."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.geometry import Screen
from gazestate_drivers.pupil_labs import scene
from gazestate_drivers.pupil_labs.neon_data import BlinkFinder
from gazestate_drivers.readers.contents import Contents, Request, Rows, positive
from gazestate_drivers.readers.people import one_person
from gazestate_drivers.readers.pupil_folder import Folder
from gazestate_drivers.readers.text.named_columns import Sheet, markers_in
from gazestate_drivers.samples import EYELID, EYES, Block, Floats

STATES_FILE, GAZE_FILES = "3d_eye_states.csv", ("gaze.csv", "gaze_positions.csv")
TIME = "timestamp_[ns]"
ANGLES = ("azimuth_[deg]", "elevation_[deg]")
PIXELS = ("gaze_x_[px]", "gaze_y_[px]")
ON_SURFACE = tuple(f"gaze_position_on_surface_{axis}_[normalized]" for axis in "xy")
PUPILS = tuple(f"pupil_diameter_{eye}_[mm]" for eye in EYES)
ONE_PUPIL = "pupil_diameter_[mm]"  # for both eyes, until spring 2024
LIDS = tuple(f"eyelid_aperture_{eye}_[mm]" for eye in EYES)
BLINK = ("start_timestamp_[ns]", "end_timestamp_[ns]")
SAME_FRAME_S = 0.002
BLINKING, NOT_WORN = 1, 2  # why the eyes are hidden
NO_BLINKS = "Nothing in this export shows blinks, so attention is unreliable. Export blinks.csv."


def is_header(keys: set[str]) -> bool:
    return TIME in keys and bool(_gaze_keys(keys) or _has_pupils(keys))


def files(folder: Path) -> list[Path]:
    """The signal files of the export that this folder is; none if it is any other folder."""
    gaze = [folder / name for name in GAZE_FILES if (folder / name).is_file()][:1]
    if (folder / STATES_FILE).is_file():
        return [*gaze, folder / STATES_FILE]
    with suppress(RecordingError, OSError):  # Pupil Player's and users' files have these names too
        return [path for path in gaze if Sheet.of(Request(path), is_header)]
    return []


def read(sheet: Sheet) -> Contents:
    return read_folder(sheet.request, [sheet.request.path])


def read_folder(request: Request, paths: Sequence[Path]) -> Contents:
    folder, beside = Folder(request), paths[0].with_name
    sheets = folder.signals(paths, _opened).values()
    gaze = next((sheet for sheet in sheets if _gaze_keys({*sheet.keys})), None)
    states = next((sheet for sheet in sheets if _has_pupils({*sheet.keys})), None)
    events = folder.extras(beside("events.csv"), lambda file: markers_in(file, TIME, "name", 1e9))
    blinks_s = folder.extras(beside("blinks.csv"), _blinks_s)
    blinks_are_told = blinks_s is not None or (gaze is not None and "blink_id" in gaze.keys)
    has_lids = states is not None and LIDS[0] in states.keys
    screen = Screen.resolve(request.screen) if gaze and ON_SURFACE[0] in gaze.keys else None

    def rows() -> Iterator[Rows]:
        yield Rows(Block.missing(np.empty(0)), markers=events or ())
        streams = {"the gaze": _gazes(gaze, screen)} if gaze else {}
        streams |= {"the pupils": _pupils(states, not blinks_are_told)} if states else {}
        streams = folder.until_damaged(streams)
        for values in joined(*(streams.get(key, iter(())) for key in ("the gaze", "the pupils"))):
            yield Rows(to_block(values, blinks_s or [], has_lids))

    notes = [scene.HEAD_RELATIVE] * bool(gaze and not screen)
    notes += [NO_BLINKS] * (not blinks_are_told and not states)
    return Contents("Neon or Pupil Invisible export", rows, screen, (*notes, *folder.notes))


def _gaze_keys(keys: set[str]) -> Sequence[str]:
    return next((pair for pair in (ON_SURFACE, ANGLES, PIXELS) if {*pair} <= keys), ())


def _has_pupils(keys: set[str]) -> bool:
    return not keys.isdisjoint([*PUPILS, ONE_PUPIL])


def _opened(file: Request) -> Sheet:
    sheet = Sheet.of(file, is_header)
    next(_values(sheet, *_gaze_keys({*sheet.keys}), *PUPILS, ONE_PUPIL), None)
    return sheet


def _values(sheet: Sheet, *keys: str) -> Iterator[Floats]:
    """Seconds, then these columns."""
    for piece in one_person(sheet, [TIME, *keys], ["recording_id"]):
        values = piece.numbers(TIME, *keys)
        values[:, 0] /= 1e9
        yield values


def _blinks_s(file: Request) -> Iterator[list[float]]:
    for piece in Sheet.of(file, {*BLINK}.issubset).pieces(BLINK):
        spans_s = piece.numbers(*BLINK) / 1e9
        yield from spans_s[spans_s[:, 0] <= spans_s[:, 1]].tolist()


def _gazes(sheet: Sheet, screen: Screen | None) -> Iterator[Floats]:
    """Columns: seconds, x and y in degrees, and why the eyes are hidden, if they are."""
    keys = _gaze_keys({*sheet.keys})
    camera = camera_of(sheet.request.path.with_name("info.json"))
    for values in _values(sheet, *keys, "worn", "blink_id"):
        t, x, y, worn, blink_id = values.T
        if screen:
            x, y = screen.to_deg(values[:, 1:3] * screen.size_px).T
        else:
            x, y = (x, -y) if keys == ANGLES else camera.to_deg(x, y)
        yield np.column_stack(
            [t, x, y, np.where(worn == 0, NOT_WORN, np.isfinite(blink_id) * BLINKING)]
        )


def camera_of(info: Path) -> scene.SceneCamera:
    with suppress(OSError):
        if b"glasses_serial_number" in info.read_bytes():  # Neon's is of a module
            return scene.INVISIBLE
    return scene.NEON


def _pupils(sheet: Sheet, finds_blinks: bool) -> Iterator[Floats]:
    keys = [sheet.first_of(key, ONE_PUPIL) for key in PUPILS]
    return with_blinks(_values(sheet, *keys, *LIDS), LIDS[0] in sheet.keys, finds_blinks)


def with_blinks(pieces: Iterable[Floats], has_lids: bool, finds_blinks: bool) -> Iterator[Floats]:
    """Columns: seconds, both pupils and both lids in mm, and added, whether a blink is found."""
    finder = BlinkFinder()
    for values in pieces:
        sizes_mm, is_shut = positive(values[:, 1:3]), np.zeros(len(values), bool)
        if finds_blinks and len(values):
            judged_mm = values[:, 3:] if has_lids else values[:, 1:3]
            shut = finder.shut(values[:, 0].tolist(), judged_mm.T.tolist(), has_lids)
            sizes_mm[np.transpose(shut)] = np.nan
            is_shut |= np.isnan(sizes_mm).all(axis=1) & (values[:, 1:3] > 0).any(axis=1)
        yield np.column_stack([values[:, 0], sizes_mm, values[:, 3:], is_shut * BLINKING])


def joined(gazes: Iterator[Floats], pupils: Iterator[Floats]) -> Iterator[Floats]:
    """Gaze with the pupils of the same frame, then any pupils that outlast the gaze.

    Columns: seconds, x and y in degrees, both pupils and both lids, and why the eyes are hidden.
    """
    held, last_t = np.empty((0, 6)), -np.inf
    for gaze in gazes:
        t = gaze[:, 0]
        if not np.isfinite(t).any():
            continue
        # Read on until the pupils reach past this piece; a median ignores a wild time.
        until_t = _recent_t(t) + 1
        while _recent_t(held[:, 0]) < until_t and (more := next(pupils, None)) is not None:
            held = np.concatenate([held, more[np.isfinite(more[:, 0])]])
            held = held[np.argsort(held[:, 0])]
        found = np.full((len(t), 6), np.nan)
        if len(held):
            found = held[np.minimum(held[:, 0].searchsorted(t - SAME_FRAME_S), len(held) - 1)]
            found[~(np.abs(found[:, 0] - t) <= SAME_FRAME_S)] = np.nan
            held = held[held[:, 0] > until_t - 3]
        last_t = t[np.isfinite(t)][-1]
        yield np.column_stack([gaze[:, :3], found[:, 1:5], np.fmax(gaze[:, 3], found[:, 5])])
    for rest in chain([held[held[:, 0] > last_t + SAME_FRAME_S]], pupils):
        yield np.insert(rest, [1, 1], np.nan, axis=1)


def _recent_t(t: Floats) -> float:
    known = t[np.isfinite(t)]
    return float(np.median(known[-21:])) if len(known) else -np.inf


def to_block(values: Floats, blinks_s: Sequence[Sequence[float]], has_lids: bool) -> Block:
    """These trackers go on giving values through a blink, and when they are not worn."""
    t, is_hidden = values[:, 0], values[:, 7] > 0
    starts_t, ends_t = np.sort(np.reshape(blinks_s, (-1, 2)), axis=0).T
    is_hidden |= starts_t.searchsorted(t, "right") > ends_t.searchsorted(t)
    values[is_hidden, 1:5] = values[values[:, 7] == NOT_WORN, 5:7] = np.nan
    lids = {EYELID: np.maximum(values[:, 5:7], 0)} if has_lids else {}
    return Block(t, np.stack([values[:, 1:3]] * 2, axis=1), values[:, 3:5], "mm", lids)
