"""Some trackers repeat an eye's last value, or a fixed one, while it is lost. No I/O.

That would hide every blink. But values also repeat where they are coarse, where a logger runs
faster than the tracker, and in fixations drawn without noise, so a repeat alone proves nothing.
"""

from dataclasses import replace

import numpy as np

from gazestate_drivers.samples import Block

_RECENT_S = 0.1
_OUT_OF_STEP_S = 0.01  # two cameras may be, and each frame then repeats the other's
_STILL_S = 0.06  # longer than a frame of the slowest tracker, shorter than a blink


class StaleEyes:
    """Makes an eye missing while its gaze repeats exactly, its pupil does not change, and

    - the other eye has been lost since the repeats began; or
    - its gaze had been moving on every sample, and its own pupil has just been lost; or
    - it had been moving so, with a changing pupil or just after the other eye was lost, and has
      now stood for `_STILL_S`.

    Give it a stream's blocks in order of time. How they are cut makes no difference.
    """

    def __init__(self) -> None:
        self._last = np.full((3, 2, 1), np.nan)  # x, y and pupil of each eye
        self._moved = np.zeros((2, 1), bool)
        self._latest_t = np.full((5, 2, 1), -np.inf)

    def blank(self, block: Block) -> Block:
        if not len(block):
            return block
        # Time is the last axis throughout, along which NumPy is several times as fast.
        values = np.empty((3, 2, len(block) + 1))
        values[..., :1], values[:2, :, 1:], values[2, :, 1:] = (
            self._last,
            block.gaze_deg.T,
            block.pupil.T,
        )
        self._last = values[..., -1:]
        x_steps, y_steps, pupil_steps = np.abs(values[..., 1:] - values[..., :-1])
        gaze_steps = x_steps + y_steps
        has_gaze, has_pupil = np.isfinite(values[0, :, 1:]), values[2, :, 1:] > 0
        moved, resized = gaze_steps > 0, has_pupil & (pupil_steps > 0)
        repeats = (gaze_steps == 0) & ~resized
        kept_moving = moved & np.concatenate([self._moved, moved[:, :-1]], axis=1)

        t = block.t
        happens = np.array([~repeats, has_gaze, has_pupil, kept_moving, resized])
        earlier_t, last_t = (
            self._latest_t,
            t[::-1][happens[..., ::-1].argmax(axis=2, keepdims=True)],
        )
        self._latest_t = np.where(happens.any(axis=2, keepdims=True), last_t, earlier_t)
        self._moved = moved[:, -1:]
        if not repeats.any():
            return block
        latest_t = np.maximum.accumulate(np.where(happens, t, earlier_t), axis=2)
        fresh_t, gaze_t, pupil_t, moving_t, resized_t = latest_t

        before_t, was_moving = fresh_t - _RECENT_S, moving_t == fresh_t
        other_lost_t = np.where(has_gaze, -np.inf, gaze_t)[::-1]
        has_stood = t > fresh_t + _STILL_S
        stale = repeats & (
            ((other_lost_t >= fresh_t) & (t > fresh_t + _OUT_OF_STEP_S))
            | (was_moving & ~has_pupil & (pupil_t > before_t))
            | (was_moving & has_stood & (np.maximum(resized_t, other_lost_t) > before_t))
        )
        if not stale.any():
            return block
        gaze_deg = np.where(stale.T[..., None], np.nan, block.gaze_deg)
        return replace(block, gaze_deg=gaze_deg, pupil=np.where(stale.T, np.nan, block.pupil))
