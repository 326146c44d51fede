"""Scores of probabilities (n, labels) against true label numbers (n,), and their uncertainty."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazestate_drivers.samples import Floats

Labels = NDArray[np.intp]
Metric = Callable[[Labels, Floats], float]

CALIBRATION_BINS = 10
RESAMPLES = 1000


def confusion(truth: Labels, probabilities: Floats) -> NDArray[np.intp]:
    """Counts by true label (row) and most probable label (column)."""
    count = probabilities.shape[1]
    cells = np.bincount(truth * count + probabilities.argmax(1), minlength=count * count)
    return cells.reshape(count, count)


def mean_recall(truth: Labels, probabilities: Floats) -> float:
    """The share called right, averaged over the labels that occur."""
    counts = confusion(truth, probabilities)
    occurs = counts.any(1)
    return float((counts.diagonal()[occurs] / counts.sum(1)[occurs]).mean())


def balanced_accuracy(truth: Labels, probabilities: Floats) -> float:
    """`mean_recall`, but NaN with fewer than two labels, where a constant answer scores 1."""
    return mean_recall(truth, probabilities) if len(np.unique(truth)) > 1 else math.nan


def auc(truth: Labels, probabilities: Floats) -> float:
    """The area under the ROC curve; with more labels, the mean of each against the rest."""
    labels = np.unique(truth)
    if len(labels) < 2:
        return math.nan
    areas = []
    for label in labels[1:] if probabilities.shape[1] == 2 else labels:
        scores = probabilities[:, label]
        own, rest = np.sort(scores[truth == label]), np.sort(scores[truth != label])
        beaten = rest.searchsorted(own, "left") + rest.searchsorted(own, "right")  # ties count half
        areas.append(beaten.mean() / 2 / len(rest))
    return float(np.mean(areas))


def calibration_error(truth: Labels, probabilities: Floats) -> float:
    """Expected calibration error: of the score for two labels, else of the likeliest label."""
    if not len(truth):
        return math.nan
    if probabilities.shape[1] == 2:
        claimed, happened = probabilities[:, 1], truth == 1
    else:
        claimed, happened = probabilities.max(1), truth == probabilities.argmax(1)
    bins = np.minimum(claimed * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, claimed - happened)).sum() / len(truth))


METRICS: dict[str, Metric] = {
    "balanced_accuracy": balanced_accuracy,
    "auc": auc,
    "calibration_error": calibration_error,
}


def interval(
    metric: Metric, truth: Labels, probabilities: Floats, groups: ArrayLike, seed: int = 0
) -> tuple[float, float] | None:
    """The 95% bootstrap interval, drawing whole groups (people or trials); None with under two."""
    names, numbers = np.unique(np.asarray(groups), return_inverse=True)
    if len(names) < 2:
        return None
    members = [np.flatnonzero(numbers == group) for group in range(len(names))]
    scores = []
    for draw in np.random.default_rng(seed).integers(len(names), size=(RESAMPLES, len(names))):
        rows = np.concatenate([members[group] for group in draw])
        scores.append(metric(truth[rows], probabilities.take(rows, axis=0)))
    if np.isnan(scores).all():
        return None
    low, high = np.nanpercentile(scores, (2.5, 97.5))
    return float(low), float(high)


def wilcoxon_p(first: Floats, second: Floats) -> float:
    """The one-sided signed-rank p-value for `first` scoring higher, over the complete pairs."""
    from scipy.stats import wilcoxon

    # Rounding makes differences that are equal on paper tie.
    differences = (first - second).round(12)
    differences = differences[~np.isnan(differences)]
    if not differences.any():
        return 1.0 if len(differences) else math.nan
    return float(wilcoxon(differences, alternative="greater").pvalue)
