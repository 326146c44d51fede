"""What is wrong with a device whose samples do arrive."""

import numpy as np

from gazestate_drivers.driver import Driver, Sample, to_blocks
from gazestate_drivers.errors import SourceError
from gazestate_drivers.gaze_scale import GazeScale
from gazestate_drivers.samples import LEFT, MAX_RATE_HZ, RIGHT, Block

AVERAGED_GAZE = "The device sends one averaged gaze for both eyes, so there is no vergence."

_STRETCH_S = 0.5  # samples are judged this many seconds at a time
_MISSING_S = 2.0  # longer than any blink
_MOVING_DEG = 0.01
_SCALE_TOLD_S = 10.0  # of gaze; for less, a person may well look at one spot
_SCALE_REMEDY = (
    "With lsl:// or push:, name gaze by its true unit: left_x_norm for 0 to 1, left_x_rad, "
    "left_x_px or left_x_deg. With another source, calibrate, and check --screen-px. "
    "If the person only fixates, nothing is wrong."
)


class Health:
    """Judges the samples half a second at a time, and keeps the worst that is wrong in `fault`."""

    def __init__(self, driver: Driver) -> None:
        self.fault: SourceError | None = None
        self.refuses = False  # whether the samples must not be passed on
        self._driver = driver
        self._stretch: list[Sample] = []
        self._no_eyes_s = 0.0
        self._no_gaze_s = 0.0
        self._gaze_s = 0.0
        self._scale = GazeScale()

    def watch(self, samples: list[Sample]) -> None:
        stretch = self._stretch
        stretch += samples
        if abs(stretch[-1].t - stretch[0].t) >= _STRETCH_S or len(stretch) > MAX_RATE_HZ:
            self._stretch = []
            self._judge(Block.join(to_blocks(stretch)))

    def _judge(self, block: Block) -> None:
        duration_s = float(np.minimum(np.abs(np.diff(block.t)), _STRETCH_S).sum())
        has_gaze = np.isfinite(block.gaze_deg.sum(axis=2))
        has_eyes = has_gaze.any() or np.isfinite(block.pupil).any()
        self._no_eyes_s = 0.0 if has_eyes else self._no_eyes_s + duration_s
        self._no_gaze_s = self._no_gaze_s + duration_s if has_eyes and not has_gaze.any() else 0.0
        if has_gaze.any():
            self._gaze_s += duration_s
            self._scale.observe(block)
            self._scale.let_pass(duration_s)

        both = block.gaze_deg[has_gaze.all(axis=1)]
        if len(both) and np.ptp(both[:, LEFT], axis=0).max() > _MOVING_DEG:
            self._driver.note(AVERAGED_GAZE, holds=np.array_equal(both[:, LEFT], both[:, RIGHT]))

        rate_hz = np.count_nonzero(np.diff(block.t)) / duration_s if duration_s else 0.0
        self.refuses = rate_hz > 1.1 * MAX_RATE_HZ
        self.fault = self._fault(rate_hz)

    def _fault(self, rate_hz: float) -> SourceError | None:
        if self.refuses:
            cause = f"The device sends {rate_hz:.0f} Hz, and the limit is {MAX_RATE_HZ} Hz."
            return SourceError("rate_too_high", cause, "Lower its sampling rate.")
        if self._no_eyes_s >= _MISSING_S:
            remedy = "Check the person's position, the eye image and the lighting."
            return SourceError("no_eyes", "The tracker sees no eyes.", remedy)
        if self._no_gaze_s >= _MISSING_S and self._driver.calibration_remedy:
            cause = "The tracker sends pupils but no gaze."
            return SourceError("not_calibrated", cause, self._driver.calibration_remedy)
        if self._gaze_s >= _SCALE_TOLD_S and self._scale.fault:
            return SourceError("implausible_gaze", self._scale.fault, _SCALE_REMEDY)
        return None
