"""Marshall's seven one-second features, as Dijkstra's thesis defines them."""

from typing import Final

import numpy as np
import pywt

from gazestate_drivers.samples import EYES, LEFT, RIGHT, Floats, Mask
from gazestate_models.card import Signal
from gazestate_models.features.cleaning import middle, usual
from gazestate_models.features.series import ROUNDING_S, long_runs_s, nominal_rate_hz, on_grid
from gazestate_models.features.window import Window

SEVEN: Final[dict[str, Signal]] = {
    "blink_left": "left_pupil",
    "blink_right": "right_pupil",
    "movement_left": "left_gaze",
    "movement_right": "right_gaze",
    "divergence": "vergence",
    "activity_left": "left_pupil",
    "activity_right": "right_pupil",
}
NAMES: Final = tuple(name + suffix for suffix in ("", "_mean", "_sd") for name in SEVEN)

# The thesis states its thresholds in camera pixels, of which its pupils were about 35 wide.
THESIS_PUPIL_PX = 35.0
THRESHOLD_BACK_OFF_PX = 2
ACTIVITY_THRESHOLD_PX = 0.1
BLINK_MARGIN_S = 0.05
MOVING_DEG_S = 9.5  # half a pixel a sample, at the thesis's rate and viewing distance


def needs(name: str) -> tuple[Signal, ...]:
    return (SEVEN[name.removesuffix("_mean").removesuffix("_sd")],)


def blink_threshold(diameter: Floats) -> float:
    """The diameter under which the lid covers the pupil, from the histogram of one eye.

    Half-closed pupils are spread thinly below the open ones, and there are more of them the
    more samples are lost. The first bin with a quarter as many samples as were lost is open.
    """
    seen = diameter[diameter > 0]
    pixel = usual(seen) / THESIS_PUPIL_PX
    counts = np.bincount(np.minimum(seen / pixel, 2 * THESIS_PUPIL_PX).astype(int))
    enough = min((len(diameter) - len(seen)) / 4, counts.max())
    return float((counts >= enough).argmax() - THRESHOLD_BACK_OFF_PX) * pixel


def with_margins(t: Floats, closed: Mask, step_s: float) -> Mask:
    """The closed samples and those around each blink. A dropout of a sample has no lid."""
    start_t, end_t = long_runs_s(t, closed, step_s)
    firsts = t.searchsorted(start_t - BLINK_MARGIN_S - ROUNDING_S)
    stops = t.searchsorted(end_t + BLINK_MARGIN_S - ROUNDING_S)
    blinking = closed.copy()
    for first, stop in zip(firsts, stops, strict=True):
        blinking[first:stop] = True
    return blinking


def blinking(window: Window, eye: int, rate_hz: float) -> Mask:
    """Which samples of one eye belong to a blink."""
    samples = window.samples
    diameter = samples.pupil[:, eye]
    if (diameter > 0).any():
        closed = ~(diameter >= blink_threshold(diameter))
    else:
        closed = np.isnan(samples.gaze_deg[:, eye, 0])
    return with_margins(samples.t, closed, 1 / rate_hz)


def wavelet_for(rate_hz: float) -> str:
    """8, 16 and 32 coefficients around 60, 250 and 500 Hz, and 64 beyond."""
    return f"db{4 * 2 ** int(np.searchsorted((122, 354, 707), rate_hz))}"


def cognitive_activity(seconds_px: Floats) -> Floats:
    """Per row of one second's diameters, the large detail coefficients that survive denoising."""
    _, details = pywt.dwt(seconds_px, wavelet_for(seconds_px.shape[-1]), "symmetric")
    count = details.shape[-1]
    noise = np.sort(np.abs(details))[..., [(count - 1) // 2, count // 2]].mean(-1) / 0.6745
    minimax = 0.3936 + 0.1829 * np.log2(2 * count) if 2 * count > 32 else 0.0
    large = (details > minimax * noise[..., None]) & (details >= ACTIVITY_THRESHOLD_PX)
    return np.asarray(large.sum(-1), float)


def by_second(window: Window) -> dict[str, Floats]:
    """The features that the window's signals allow, for each whole second back from its end."""
    t, gaze_deg = window.samples.t, window.samples.gaze_deg
    rate_hz, seconds = nominal_rate_hz(t), int(window.duration_s + ROUNDING_S)
    edges = t.searchsorted(window.end_t - np.arange(seconds, -1, -1) - ROUNDING_S)

    def total(values: Floats | Mask) -> Floats:
        running = np.concatenate(([0.0], values.cumsum()))[edges]
        return np.asarray(running[1:] - running[:-1])

    samples = np.where(edges[1:] > edges[:-1], edges[1:] - edges[:-1], np.nan)
    found, open_x_deg = {}, {}
    for eye, side in enumerate(EYES):
        has_gaze, has_pupil = (f"{side}_{kind}" in window.signals for kind in ("gaze", "pupil"))
        if not (has_gaze or has_pupil):
            continue
        blinks = blinking(window, eye, rate_hz)
        found[f"blink_{side}"] = total(blinks) / samples
        if has_gaze:
            x, y = np.where(blinks, np.nan, gaze_deg[:, eye, 0]), gaze_deg[:, eye, 1]
            squared_deg = (x[1:] - x[:-1]) ** 2 + (y[1:] - y[:-1]) ** 2
            moving = squared_deg >= (MOVING_DEG_S * (t[1:] - t[:-1])) ** 2
            found[f"movement_{side}"] = total(np.concatenate(([False], moving))) / samples
            open_x_deg[eye] = x
        if has_pupil and not blinks.all():
            diameter = np.where(blinks, np.nan, window.samples.pupil[:, eye])
            even, _ = on_grid(t, diameter, rate_hz, seconds * rate_hz)
            even_px = even.reshape(seconds, rate_hz) * (THESIS_PUPIL_PX / middle(even))
            found[f"activity_{side}"] = cognitive_activity(even_px) + 0 * samples  # NaN if empty
    if "vergence" in window.signals:
        apart_deg = np.abs(open_x_deg[LEFT] - open_x_deg[RIGHT])
        pairs = total(~np.isnan(apart_deg))
        found["divergence"] = total(np.fmax(apart_deg, 0)) / np.where(pairs, pairs, np.nan)
    return found


def compute(window: Window) -> dict[str, float]:
    """The last second's values, and their mean and spread over the window's seconds."""
    if len(window.samples) < 2 or window.duration_s < 1 - ROUNDING_S:
        return {}
    found = {}
    for name, values in by_second(window).items():
        found[name] = values[-1]
        defined = values[~np.isnan(values)]
        if len(defined) > 1:
            mean = found[f"{name}_mean"] = defined.sum() / len(defined)
            found[f"{name}_sd"] = ((defined - mean) @ (defined - mean) / len(defined)) ** 0.5
    return found
