"""Both papers' pipelines as a researcher would put them together from the usual libraries."""

import random

import numpy as np
import pandas as pd
import pywt
from pymovements.events import idt
from pyts.image import GramianAngularField, MarkovTransitionField
from scipy import ndimage, stats

RATE_HZ = 500


def clean(pupil):
    """Diameters with the blinks and their margins bridged, and which samples those are."""
    blinks = ndimage.binary_dilation(np.isnan(pupil), np.ones((51, 1)))
    bridged = pd.DataFrame(np.where(blinks, np.nan, pupil)).interpolate(limit_direction="both")
    return bridged.to_numpy(copy=True), blinks


def fixations(gaze_deg):
    """First and last sample of each."""
    step_ms = 1000 // RATE_HZ
    events = idt(gaze_deg, np.arange(len(gaze_deg)) * step_ms, 100, dispersion_threshold=1.0).frame
    return (events.select("onset", "offset").to_numpy() // step_ms).astype(int)


def marshall(gaze_deg, pupil, blinks):
    rows = []
    for second in np.arange(len(pupil)).reshape(-1, RATE_HZ):
        speed = np.linalg.norm(np.diff(gaze_deg[second], axis=0), axis=2) * RATE_HZ
        row = [*blinks[second].mean(0), *(speed >= 9.5).mean(0)]
        row.append(np.nanmean(np.abs(np.diff(gaze_deg[second, :, 0]))))
        for diameter in pupil[second].T * 10:
            _, details = pywt.dwt(diameter, "db16")
            limit = np.median(np.abs(details)) / 0.6745 * (0.3936 + 0.1829 * np.log2(RATE_HZ))
            row.append((pywt.threshold(details, limit, "hard") >= 0.1).sum())
        rows.append(row)
    return np.r_[rows[-1], np.mean(rows, 0), np.std(rows, 0)]


def bounding_circle(points):
    """The randomised incremental algorithm in plain Python, like the script that the paper used."""
    points = random.Random(0).sample(points, len(points))
    centre, radius = points[0], 0.0
    for i, p in enumerate(points):
        if abs(p - centre) > radius + 1e-9:
            centre, radius = p, 0.0
            for j, q in enumerate(points[:i]):
                if abs(q - centre) > radius + 1e-9:
                    centre, radius = (p + q) / 2, abs(p - q) / 2
                    for r in points[:j]:
                        if abs(r - centre) > radius + 1e-9:
                            a, b = q - p, r - p
                            centre = p + (abs(a) ** 2 * b - abs(b) ** 2 * a) / (
                                2j * (a.conjugate() * b).imag
                            )
                            radius = abs(centre - p)
    return centre, radius


def _describe(values):
    spread = [np.std(values), np.median(values), np.min(values), np.max(values), np.ptp(values)]
    return [np.mean(values), *spread, stats.kurtosis(values), stats.skew(values)]


def summary(gaze_deg, pupil, edges):
    eyes = gaze_deg[..., 0] + 1j * gaze_deg[..., 1]
    apart = (eyes[:, 1] - eyes[:, 0])[~np.isnan(eyes).any(1)]
    row = [f(x) for x in (np.abs(apart), np.angle(apart, deg=True)) for f in (np.mean, np.std)]
    by_fixation = []
    for first, last in edges:
        left, right = eyes[first:last].T
        (a, a_radius), (b, b_radius) = (bounding_circle(eye.tolist()) for eye in (left, right))
        centroids, circles = right.mean() - left.mean(), b - a
        polar = [f(x) for x in (centroids, circles) for f in (abs, np.angle)]
        by_fixation.append([*polar, abs(circles) / (a_radius + b_radius), a_radius, b_radius])
    fixation_s = (edges[:, 1] - edges[:, 0]) / RATE_HZ
    saccade_s = (edges[1:, 0] - edges[:-1, 1]) / RATE_HZ
    jumps = (eyes[edges[1:, 0]] - eyes[edges[:-1, 1] - 1]).mean(1)
    blink_s = np.bincount(ndimage.label(np.isnan(eyes).all(1))[0])[1:] / RATE_HZ
    row += [*np.mean(by_fixation, 0), *_describe(fixation_s), len(fixation_s), fixation_s.sum()]
    row += [*_describe(saccade_s), *_describe(abs(jumps)), *_describe(abs(jumps) / saccade_s)]
    row += [len(saccade_s), saccade_s.sum(), *_describe(np.angle(jumps, deg=True))]
    row += _describe(np.abs(np.angle(jumps[1:] / jumps[:-1], deg=True)))
    row += [fixation_s.sum() / saccade_s.sum(), blink_s.mean(), blink_s.std(), len(blink_s)]
    return np.array([*row, blink_s.sum(), *_describe(pupil.mean(1))])


def images(gaze_deg):
    series = gaze_deg.reshape(-1, 4)
    series = series[~np.isnan(series).any(1)].T
    transforms = (
        MarkovTransitionField(image_size=48, n_bins=8),
        GramianAngularField(image_size=48, method="summation"),
        GramianAngularField(image_size=48, method="difference"),
    )
    stack = np.concatenate([transform.transform(series) for transform in transforms])
    low, high = stack.min((1, 2), keepdims=True), stack.max((1, 2), keepdims=True)
    return (2 * (stack - low) / (high - low) - 1).astype(np.float32)
