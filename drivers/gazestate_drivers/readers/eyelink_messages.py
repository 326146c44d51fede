"""What an EyeLink's messages say: the markers, the trials' variables and the screen."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from gazestate_drivers.column_map.roles import ROLES
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.contents import Request
from gazestate_drivers.readers.text.cell_values import NO_TEXT
from gazestate_drivers.readers.text.keys import key_of
from gazestate_drivers.samples import Floats

NUMBER = r"(-?\d{1,15}(?:\.\d*)?)"
# A whole number before the text is how many milliseconds late the message was sent.
LATE = re.compile(r"\s*(?:([-+]?\d{1,9})[ \t]+(?=\S))?(.*)", re.DOTALL)
COORDS = re.compile(r"(?:GAZE|DISPLAY)_COORDS[\s=]+" + r"[\s,]+".join([NUMBER] * 4))
TRACKERS_OWN = re.compile(
    r">>>>|(!CAL|!CMD|!MODE|VALIDATE|DRIFTCORRECT|RECCFG|ELCL\w*|THRESHOLDS|CAMERA_LENS\w*"
    r"|PUPIL_DATA_TYPE|RETRACE_INTERVAL|(GAZE|DISPLAY)_COORDS)\b"
)
TAN_OF_A_DEGREE = math.tan(math.radians(1))
PX_PER_DEG = (5, 500)  # no screen has fewer or more


class Messages:
    """From each message's time in ms and text, and the file's pixels a degree in x and y.

    `starts_ms` are the times at which the recording blocks begin.
    """

    def __init__(
        self,
        request: Request,
        messages: Sequence[tuple[float, str]],
        resolutions: Sequence[tuple[float, float]] = (),
        starts_ms: Sequence[float] = (),
    ) -> None:
        self._request = request
        self.markers: list[Marker] = []
        self._corner_px, self._signs, size_px = np.zeros(2), np.ones(2), None
        for sent_ms, sent in messages:
            late_ms, text = LATE.findall(sent.rstrip())[0]
            if text and not TRACKERS_OWN.match(text):
                self.markers.append(Marker((sent_ms - int(late_ms or 0)) / 1e3, text))
            is_before_samples = not size_px or sent_ms <= next(iter(starts_ms), -math.inf)
            if is_before_samples and (corners := COORDS.search(text)):
                size_px = self._take_corners(np.array(corners.groups(), float)) or size_px
        self.screen, self.notes = scaled_screen(request.screen, size_px, np.array(resolutions))
        self._edges_t, self._variables = _trials(self.markers, starts_ms)

    def to_deg(self, xy_px: Floats) -> Floats:
        """From the experiment's own pixels (..., 2), whose origin may be anywhere."""
        return self.screen.to_deg((xy_px - self._corner_px) * self._signs)

    def columns(self, t: Floats) -> dict[str, pl.Series]:
        """The trial and its variables at these times, as far as they are wanted."""
        wanted = [*filter(self._request.wants, self._variables)]
        stretches = self._edges_t.searchsorted(t if wanted else [], "right")
        return {key: self._variables[key].gather(stretches) for key in wanted}

    def _take_corners(self, corners: Floats) -> tuple[float, float] | None:
        """The size in pixels that left, top, right and bottom give; None if they give none."""
        extent = corners[2:] - corners[:2]
        if np.abs(extent).min() < 1:
            return None
        self._corner_px, self._signs = corners[:2], np.sign(extent)
        width, height = np.abs(extent).tolist()
        return width + width % 2, height + height % 2  # most programs name the last pixel


def scaled_screen(
    options: ScreenHints, size_px: tuple[float, float] | None, resolutions: Floats
) -> tuple[Screen, tuple[str, ...]]:
    """Pixels a degree (n, axis) fix the screen's size as a share of its distance. With notes."""
    screen = Screen.resolve(options, ScreenHints(size_px))
    pairs = resolutions.reshape(-1, 2)
    believable = pairs[((pairs >= PX_PER_DEG[0]) & (pairs <= PX_PER_DEG[1])).all(axis=1)]
    if not len(believable) or (options.size_mm and options.distance_mm):
        return screen, ()
    px_per_deg = np.median(believable, axis=0)
    shares = screen.size_px / px_per_deg * TAN_OF_A_DEGREE
    distance_mm = options.size_mm[0] / shares[0] if options.size_mm else screen.distance_mm
    width_mm, height_mm = (shares * distance_mm).round(1).tolist()
    found = ScreenHints(size_px, (width_mm, height_mm), round(float(distance_mm), 1))
    return Screen.resolve(options, found), (
        f"Gaze is scaled by the file's {px_per_deg[0]:.1f} pixels a degree, which gives the "
        "screen's size only in proportion to its distance.",
    )


def _trials(
    markers: Sequence[Marker], starts_ms: Sequence[float]
) -> tuple[Floats, dict[str, pl.Series]]:
    """The times that cut the file into stretches, and each variable's value in each of them.

    As in Data Viewer, a trial lasts from TRIALID to TRIAL_RESULT, or else for a recording block.
    A variable is of the last trial that began before it, even if that has ended.
    """
    if not any(marker.text.startswith("TRIALID") for marker in markers):
        blocks = [Marker(ms / 1e3, f"TRIALID {n}") for n, ms in enumerate(starts_ms, 1)]
        markers = sorted([*blocks, *markers], key=lambda marker: marker.t)
    edges_t: list[float] = []
    stretches: list[dict[str, str]] = [{}]
    trial: dict[str, str] = {}
    labels: list[str] = []
    count = 0
    for marker in markers:
        match marker.text.removeprefix("!V ").split():
            case ["TRIALID", *name]:
                count += 1
                trial = {"trial": " ".join(name) or str(count)}
                edges_t.append(marker.t)
                stretches.append(trial)
            case ["TRIAL_RESULT", *_]:
                edges_t.append(marker.t)
                stretches.append({})
            case ["TRIAL_VAR", name, *value]:
                trial[key_of(name)] = " ".join(value)
            case ["TRIAL_VAR_LABELS", *names]:
                labels = [*map(key_of, names)]
            case ["TRIAL_VAR_DATA", *values]:
                trial |= dict(zip(labels, values, strict=False))
    keys = dict.fromkeys(key for stretch in stretches for key in stretch if key not in ROLES)
    if [*keys] == ["trial"] and not any(each.text.startswith("TRIAL_RESULT") for each in markers):
        keys = {}  # nothing shows that the experiment follows this protocol
    cells = {key: [stretch.get(key, "") for stretch in stretches] for key in keys}
    return np.maximum.accumulate(edges_t), {
        key: pl.Series([None if text in NO_TEXT else text for text in texts], dtype=pl.String)
        for key, texts in cells.items()
    }
