"""Indices of pupil oscillation: IPA, LHIPA and RIPA2.

Each is computed on a sample count that only the tracker's rate and the window's length set.
Blinks are bridged for the filters, and then left out of both the counts and the time.
"""

from functools import cache
from typing import Final

import numpy as np
import pywt

from gazestate_drivers.samples import LEFT, RIGHT, Floats, Mask
from gazestate_models.card import Signal
from gazestate_models.features.cleaning import usual
from gazestate_models.features.marshall import blinking
from gazestate_models.features.series import nominal_rate_hz, on_grid
from gazestate_models.features.window import Window

NAMES: Final = ("ipa", "lhipa", "ripa2", "ripa2_mean")

WAVELET = pywt.Wavelet("sym16")
FLAT = 1e-9  # in mm; smaller coefficients are rounding error
ASSUMED_PUPIL_MM = 4.0  # RIPA2's ceiling is in millimetres, so other units are scaled to this
RIPA2_CEILING = 1.5
RIPA2_MEAN_S = 1.5


def needs(name: str) -> tuple[Signal, ...]:
    return ("pupil",)


def _details(diameter: Floats, level: int) -> Floats:
    details: Floats = pywt.downcoef("d", diameter, WAVELET, "periodization", level)
    return np.where(np.abs(details) > FLAT, details / 2 ** (level / 2), 0.0)


def _maxima(series: Floats, known: Mask) -> tuple[Floats, float]:
    """The modulus maxima outside blinks, zero elsewhere, and their universal threshold."""
    size = np.abs(series)
    before, after = np.concatenate((size[:1], size[:-1])), np.concatenate((size[1:], size[-1:]))
    peak = (size >= np.maximum(before, after)) & (size > np.minimum(before, after))
    maxima = np.where(peak, size, 0.0)[known]
    return maxima, float(maxima.std() * np.sqrt(2 * np.log2(len(maxima))))


def ipa(diameter: Floats, known: Mask, rate_hz: float) -> float:
    """Duchowski et al. (2018): large maxima of the second detail level, per second."""
    if pywt.dwt_max_level(len(diameter), WAVELET) < 2 or not known[::4].any():
        return np.nan
    maxima, threshold = _maxima(_details(diameter, 2), known[::4])
    return float(np.count_nonzero((maxima > 0) & (maxima >= threshold)) * rate_hz / known.sum())


def lhipa(diameter: Floats, known: Mask, rate_hz: float) -> float:
    """Duchowski et al. (2020): small maxima of the ratio of low to high band, per second."""
    level = pywt.dwt_max_level(len(diameter), WAVELET) // 2
    if level < 2 or not known[:: 2**level].any():
        return np.nan
    low, high = _details(diameter, level), _details(diameter, 1)[:: 2 ** (level - 1)]
    ratio = np.divide(low, high, out=np.zeros_like(low), where=high != 0)
    maxima, threshold = _maxima(ratio, known[:: 2**level])
    return float(np.count_nonzero((maxima > 0) & (maxima <= threshold)) * rate_hz / known.sum())


@cache
def slope_filter(order: int, cut_off_hz: float, rate_hz: float) -> Floats:
    """Savitzky-Golay weights for the slope per second, as wide as Schafer's rule says."""
    half = max(order, round(((order + 1) * rate_hz / 2 / cut_off_hz + 4.6) / 3.2))
    powers = np.vander(np.linspace(-1, 1, 2 * half + 1), order + 1, increasing=True)
    return np.asarray(np.linalg.pinv(powers)[1] * rate_hz / half)


def _correlate(series: Floats, weights: Floats) -> Floats:
    """As `np.correlate`, which takes ten times as long with the filters of a fast tracker."""
    size = 1 << (len(series) - 1).bit_length()
    spectrum = np.fft.rfft(series - series[0], size) * np.fft.rfft(weights, size).conj()
    return np.fft.irfft(spectrum, size)[: len(series) - len(weights) + 1]  # the weights sum to 0


def ripa2(diameter_mm: Floats, known: Mask, rate_hz: float) -> Floats:
    """Jayawardena et al. (2025), unsmoothed, at each known sample that the slow filter fits."""
    fast, slow = slope_filter(4, 4.0, rate_hz), slope_filter(2, 0.29, rate_hz)
    if len(diameter_mm) < len(slow):
        return np.empty(0)
    reach, spare = len(slow) // 2, (len(slow) - len(fast)) // 2
    fast_mm_s = _correlate(diameter_mm[spare:-spare], fast)
    slow_mm_s = _correlate(diameter_mm, slow)
    return np.asarray((fast_mm_s**2 - slow_mm_s**2).clip(0, RIPA2_CEILING)[known[reach:-reach]])


def _one_eye(window: Window, eye: int, rate_hz: int) -> list[float]:
    samples, count = window.samples, round(window.duration_s * rate_hz)
    diameter = np.where(blinking(window, eye, rate_hz), np.nan, samples.pupil[:, eye])
    if not count or np.isnan(diameter).all():
        return [np.nan] * len(NAMES)
    even, known = on_grid(samples.t, diameter, rate_hz, count)
    if samples.pupil_unit != "mm":
        even *= ASSUMED_PUPIL_MM / usual(even)
    unrest = ripa2(even, known, rate_hz)
    newest = unrest[-round(RIPA2_MEAN_S * rate_hz) :]
    means = [newest.mean(), unrest.mean()] if len(unrest) else [np.nan, np.nan]
    return [ipa(even, known, rate_hz), lhipa(even, known, rate_hz), *means]


def compute(window: Window) -> dict[str, float]:
    """Each index, averaged over the eyes that have it."""
    if len(window.samples) < 2:
        return {}
    rate_hz = nominal_rate_hz(window.samples.t)
    left, right = (_one_eye(window, eye, rate_hz) for eye in (LEFT, RIGHT))
    return dict(zip(NAMES, (np.fmin(left, right) + np.fmax(left, right)) / 2, strict=True))
