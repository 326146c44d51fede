"""Send an EyeLink's samples from PsychoPy's ioHub to `gazestate serve push:`.

Copy this file beside the experiment, and service/gazestate/client.py too, as gazestate.py. Then:

    gaze = gazestate.subscribe()         # once
    relay_iohub.relay(ioServer, gaze)    # in each frame, while the tracker records

This has met a stand-in for ioHub, never a tracker.
"""

import functools
import math

from psychopy.iohub.constants import EventConstants, EyeTrackerConstants

# ioHub calls an EyeLink's pupil an area in either case. False if you set PUPIL_DIAMETER.
PUPIL_IS_AREA = True


def relay(io, gaze):
    """Takes the samples that have come since the last call. `io` is the ioHub connection."""
    bounds = _bounds(io)
    for sample in io.devices.tracker.getEvents():
        if sample.type == EventConstants.BINOCULAR_EYE_SAMPLE:
            left = _eye("left", sample, "left_", sample.status in (20, 22), bounds)
            right = _eye("right", sample, "right_", sample.status in (2, 22), bounds)
            gaze.push(t=sample.device_time, **left, **right)
        elif sample.type == EventConstants.MONOCULAR_EYE_SAMPLE:
            eye = "right" if sample.eye == EyeTrackerConstants.RIGHT_EYE else "left"
            gaze.push(t=sample.device_time, **_eye(eye, sample, "", sample.status != 0, bounds))


@functools.lru_cache(maxsize=1)
def _bounds(io):
    """Asked once, because each call waits for ioHub's process."""
    return io.devices.display.getCoordBounds()


def _eye(eye, sample, prefix, lost, bounds):
    """A lost eye has its gaze at the screen's centre, so only the status tells."""
    left, top, right, bottom = bounds  # in the window's units, with y upwards
    x, y, size = (getattr(sample, prefix + name) for name in ("gaze_x", "gaze_y", "pupil_measure1"))
    columns = {
        f"{eye}_x_norm": (x - left) / (right - left),
        f"{eye}_y_norm": (top - y) / (top - bottom),
        f"{eye}_pupil_au": math.sqrt(max(size, 0)) if PUPIL_IS_AREA else size,
    }
    return dict.fromkeys(columns) if lost else columns
