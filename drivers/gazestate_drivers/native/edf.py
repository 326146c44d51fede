"""An EDF file's samples and messages, by SR Research's library as eyelinkio binds it.

eyelinkio's own reader closes the gaps between recording blocks, drops accents from messages, and
fails on a file whose eyes or rate change. So this walks the file with its bindings.
"""

import ctypes
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.native import UnreadableError

# From the library's edf_data.h.
_SAMPLE, _MESSAGE, _RECORDING = 200, 24, 30
_HAS_EYE, _HAS_GAZE, _HALF_A_MS_LATER = (0x8000, 0x4000), 0x0400, 0x0002
_AREA, _LOST_PX = 0, 1e8
_CHECK_AND_FIX = 2

_STRETCH_SAMPLES = 1 << 15
_LONGEST_STEP_MS = 1000  # within a block and to its end; in sound files it is a few


class Stretch(NamedTuple):
    """Samples of one recording block."""

    t_ms: NDArray[np.float64]
    gaze_px: NDArray[np.float32]  # (n, eye, axis)
    size: NDArray[np.float32]  # (n, eye) of the pupil
    is_area: bool
    px_per_deg: tuple[float, float]


class Edf(NamedTuple):
    stretches: list[Stretch]
    messages: list[tuple[float, bytes]]  # with times in ms
    starts_ms: list[float]  # of the recording blocks
    is_whole: bool  # whether the last of them ends


def load(path: Path) -> Edf:
    try:
        from eyelinkio.edf import _edf2py as api
    except OSError as error:
        raise UnreadableError(
            f"SR Research's library does not load on this computer ({error}). "
            "Convert the file to ASC with edf2asc."
        ) from None

    os.chdir(path.parent)  # on Windows, the library opens only paths in the system's code page
    name = path.name.encode("mbcs") if sys.platform == "win32" else os.fsencode(path.name)
    failure = ctypes.c_int()
    file = api.edf_open_file(name, _CHECK_AND_FIX, 1, 1, ctypes.byref(failure))
    if not file or failure.value:
        raise ValueError(f"the library's error {failure.value}")

    next_kind, element = api.edf_get_next_data, api.edf_get_float_data
    sample_bytes = ctypes.sizeof(api.FSAMPLE)
    edf, raw, is_area, is_recording = Edf([], [], [], False), bytearray(), True, False
    ends_ms: list[float] = []

    def end_stretch() -> None:
        if raw:
            edf.stretches.append(_stretch(np.frombuffer(bytes(raw), api.FSAMPLE), is_area))
            raw.clear()

    while kind := next_kind(file):
        if kind == _SAMPLE:
            raw.extend(element(file).contents.fs)
            if len(raw) == _STRETCH_SAMPLES * sample_bytes:
                end_stretch()
        elif kind == _MESSAGE:
            event = element(file).contents.fe
            edf.messages.append((float(event.sttime), _text(event.message.contents)))
        elif kind == _RECORDING:
            end_stretch()
            block = element(file).contents.rec
            if is_recording := bool(block.state):
                edf.starts_ms.append(float(block.time))
                is_area = block.pupil_type == _AREA
            else:
                ends_ms.append(float(block.time))
    end_stretch()
    _check_times(edf, ends_ms)
    return edf._replace(is_whole=not is_recording)


def _check_times(edf: Edf, ends_ms: list[float]) -> None:
    """The format has no checksum, and at damage the library skips samples or makes some up."""
    t_ms = np.concatenate([[], *(stretch.t_ms for stretch in edf.stretches)])
    if (np.diff(t_ms) < 0).any():
        raise ValueError("its time goes back")
    if len(edf.starts_ms) - len(ends_ms) not in (0, 1):
        raise ValueError("its recording blocks do not end")
    blocks = np.split(t_ms, t_ms.searchsorted(edf.starts_ms[1:]))
    for number, times in enumerate(blocks):
        steps_ms = np.diff(np.append(times, ends_ms[number : number + 1]))
        if (np.abs(steps_ms) > _LONGEST_STEP_MS).any():
            raise ValueError("a recording block has lost samples")


def _text(message: Any) -> bytes:
    start = ctypes.addressof(message) + type(message).c.offset
    return ctypes.string_at(start, max(message.len, 0)).partition(b"\0")[0]


def _stretch(samples: NDArray[Any], is_area: bool) -> Stretch:
    flags = samples["flags"]
    has_eye = flags[:, None] & np.array(_HAS_EYE) > 0
    gaze_px = np.stack([samples["gx"], samples["gy"]], axis=2)
    gaze_px[~has_eye | (flags[:, None] & _HAS_GAZE == 0) | (samples["gx"] >= _LOST_PX)] = np.nan
    return Stretch(
        samples["time"] + 0.5 * (flags & _HALF_A_MS_LATER > 0),
        gaze_px,
        np.where(has_eye, samples["pa"], np.nan),
        is_area,
        (float(np.median(samples["rx"])), float(np.median(samples["ry"]))),
    )
