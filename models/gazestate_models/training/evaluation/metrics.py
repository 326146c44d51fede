"""Scores of probabilities (n, labels) against true label numbers (n,), and their uncertainty."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gazestate_drivers.samples import Floats, Mask
from gazestate_models.training.data.examples import Labels

CALIBRATION_BINS = 10  # as is usual for the expected calibration error
RESAMPLES = 1000  # the usual least for a percentile interval


def mean_recall(truth: Labels, probabilities: Floats) -> float:
    """The share called right, averaged over the labels that occur."""
    is_right = probabilities.argmax(1) == truth
    return float(np.mean([is_right[truth == label].mean() for label in np.unique(truth)]))


class Bootstrap:
    """A figure for the rows as they are, and then for each of 1000 draws of whole groups.

    Sums are taken once a group. Calling scikit-learn for each draw takes 13 s for one AUC of
    25,000 rows.
    """

    def __init__(self, groups: ArrayLike, seed: int = 0) -> None:
        names, self._groups = np.unique(np.asarray(groups), return_inverse=True)
        self._count = count = len(names)
        resamples = RESAMPLES if count > 1 else 0
        draws = np.random.default_rng(seed).integers(count or 1, size=(resamples, count))
        self._weights = np.array([np.ones(count), *(np.bincount(d, None, count) for d in draws)])

    def mean(self, values: ArrayLike, among: Mask) -> Floats:
        return _ratio(self._sum(np.where(among, values, 0)), self._sum(among))

    def balanced_accuracy(self, truth: Labels, probabilities: Floats) -> Floats:
        """NaN with fewer than two labels, where a constant answer would score 1."""
        is_right, labels = probabilities.argmax(1) == truth, np.unique(truth)
        recalls = [self.mean(is_right, truth == label) for label in labels]
        return self._mean_of(recalls if len(labels) > 1 else [])

    def auc(self, truth: Labels, probabilities: Floats) -> Floats:
        """The area under the ROC curve; with more labels, the mean of each against the rest."""
        labels = _scored(truth, probabilities)
        return self._mean_of(
            [self._area(truth == label, probabilities[:, label]) for label in labels]
        )

    def calibration_error(self, truth: Labels, probabilities: Floats) -> Floats:
        """Expected calibration error: of the score for two labels, else of the likeliest label."""
        if probabilities.shape[1] == 2:
            claimed, happened = probabilities[:, 1], truth == 1
        else:
            claimed, happened = probabilities.max(1), truth == probabilities.argmax(1)
        bins = np.minimum(claimed * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        gaps = [self._sum((claimed - happened) * (bins == n)) for n in range(CALIBRATION_BINS)]
        return _ratio(np.abs(gaps).sum(0), self._sum(np.ones(len(truth))))

    @staticmethod
    def interval(figures: Floats) -> tuple[float, float] | None:
        """The middle 95% of the draws; None with under two groups."""
        if np.isnan(figures[1:]).all():
            return None
        low, high = np.nanpercentile(figures[1:], (2.5, 97.5))
        return float(low), float(high)

    def _mean_of(self, figures: list[Floats]) -> Floats:
        return np.asarray(np.mean(figures or [np.full(len(self._weights), np.nan)], axis=0))

    def _sum(self, values: Floats | Mask) -> Floats:
        return np.asarray(self._weights @ np.bincount(self._groups, values, self._count))

    def _area(self, own: Mask, scores: Floats) -> Floats:
        wins = np.zeros(len(self._weights))
        for group, weights in enumerate(self._weights.T):
            rest = np.sort(scores[~own & (self._groups == group)])
            beaten = (rest.searchsorted(scores, "left") + rest.searchsorted(scores, "right")) / 2
            wins += weights * self._sum(beaten * own)
        return _ratio(wins, self._sum(own) * self._sum(~own))


def wilcoxon_p(first: Floats, second: Floats) -> float:
    """The one-sided signed-rank p-value for `first` scoring higher, over the complete pairs."""
    # Rounding makes differences that are equal on paper tie.
    differences = (first - second).round(12)
    differences = differences[~np.isnan(differences)]
    if not differences.any():
        return 1.0 if len(differences) else math.nan
    from scipy.stats import wilcoxon  # half a second, which one method alone can spare

    return float(wilcoxon(differences, alternative="greater").pvalue)


def _scored(truth: Labels, probabilities: Floats) -> Labels:
    """The labels to set against the rest: of two, the second is enough."""
    labels = np.unique(truth)
    return labels[1:] if probabilities.shape[1] == 2 or len(labels) < 2 else labels


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)
