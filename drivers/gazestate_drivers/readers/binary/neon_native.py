"""The recordings that Neon's and Pupil Invisible's phones write, by Pupil Labs' library."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gazestate_drivers.inputs import Marker
from gazestate_drivers.pupil_labs import scene
from gazestate_drivers.readers import neon
from gazestate_drivers.readers.binary import refuse_large, require
from gazestate_drivers.readers.contents import Contents, Request, Rows
from gazestate_drivers.samples import Block, Floats

LIBRARY = "pupil_labs.neon_recording"
SIGNALS = ("gaze ps*.raw", "gaze_200hz.raw", "eye_state ps*.raw")
PIECE_ROWS = 1 << 15
NO_BLINKS = "Nothing in this recording shows blinks, so attention is unreliable."
NO_PUPIL = 'It has no pupil, as "Compute eye state" was off. Pupil Cloud\'s export has one.'


def files(folder: Path) -> list[Path]:
    """The signal files of the recording that this folder is; none if it is any other folder."""
    return sorted(path for pattern in SIGNALS for path in folder.glob(pattern))


def read_folder(request: Request, paths: Sequence[Path]) -> Contents:
    require(request, "Neon's own recordings", LIBRARY, "neon")
    refuse_large(request, paths, "Export it in sections from Neon Player.")
    streams = _Streams(request.path)
    gaze = streams.load("gaze", "gaze", "point_x", "point_y")
    pupils = streams.load("pupil", "eye_state", "diameter_left", "diameter_right")
    if not len(gaze) and not len(pupils):
        request.refuse("its gaze and eye state are empty or damaged. Copy it from the phone again.")
    lids = streams.load("eyelid", None, "aperture_left", "aperture_right")
    worn = streams.load("worn", "worn", "worn")
    blinks_s = streams.load("blinks", "blinks", "start_time", "stop_time")[:, 1:] / 1e9
    markers = streams.events()

    has_lids, camera = len(lids) > 0, neon.camera_of(request.path / "info.json")
    is_off = np.isin(gaze[:, 0], worn[worn[:, 1] == 0, 0])
    gazes = np.column_stack([gaze[:, 0], *camera.to_deg(*gaze.T[1:]), is_off * neon.NOT_WORN])
    states = np.hstack([pupils, lids[:, 1:] if has_lids else np.full((len(pupils), 2), np.nan)])

    def rows() -> Iterator[Rows]:
        yield Rows(Block.missing(np.empty(0)), markers=markers)
        blinking = neon.with_blinks(_pieces(states), has_lids, finds_blinks=not len(blinks_s))
        for values in neon.joined(_pieces(gazes), blinking):
            yield Rows(neon.to_block(values, blinks_s.tolist(), has_lids))

    notes = [scene.HEAD_RELATIVE, *streams.notes]
    if not len(pupils):
        notes += [NO_PUPIL] * (camera is scene.NEON and not streams.notes)
        notes += [NO_BLINKS] * (not len(blinks_s))
    return Contents("Neon or Pupil Invisible recording", rows, notes=tuple(notes))


class _Streams:
    """A stream that is damaged costs only its own signals, and `notes` says so."""

    def __init__(self, folder: Path) -> None:
        from pupil_labs import neon_recording

        self._folder, self._recording = folder, neon_recording.open(folder)
        self.notes: list[str] = []

    def load(self, name: str, stem: str | None, *fields: str) -> Floats:
        """Seconds, then these fields. `stem` begins its files' names, if they hold only it."""
        if (stream := self._stream(name, stem and f"{stem} ps*.raw")) is None:
            return np.empty((0, 1 + len(fields)))
        timed = sum(path.stat().st_size // 8 for path in self._folder.glob(f"{stem} ps*.time"))
        if timed > len(stream):  # the library keeps the shorter of the two, without a word
            self.notes.append(f"Its {name} is cut short, by {timed - len(stream)} samples.")
        return np.column_stack([stream.time / 1e9, *(stream[field] for field in fields)])

    def events(self) -> list[Marker]:
        if (stream := self._stream("events", "event.txt")) is None:
            return []
        return [*map(Marker, (stream.time / 1e9).tolist(), stream.event.tolist())]

    def _stream(self, name: str, files: str | None) -> Any:
        try:
            # The library leaves its files for Python to close.
            with warnings.catch_warnings(action="ignore", category=ResourceWarning):
                return getattr(self._recording, name)
        except self._recording.SensorError:
            if files and any(path.stat().st_size for path in self._folder.glob(files)):
                self.notes.append(f"The recording is read without its {name}: {files} is damaged.")
            return None


def _pieces(values: Floats) -> Iterator[Floats]:
    return (values[start : start + PIECE_ROWS] for start in range(0, len(values), PIECE_ROWS))
