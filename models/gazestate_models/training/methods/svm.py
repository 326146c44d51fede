"""Support vector machines, linear or with the Puk kernel, that give probabilities."""

from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC, LinearSVC

from gazestate_drivers.samples import Floats
from gazestate_models.training.data.examples import Labels

MAX_PUK_WINDOWS = 4000  # the kernel matrix grows with the square
SLOPE_FOLDS = 3  # as Platt
SLOPE_RANGE = (0.1, 10.0)  # margins of 1 then give from 0.52 to almost 1


def puk(first: Floats, second: Floats) -> Floats:
    """The Pearson VII kernel with WEKA's defaults, omega = sigma = 1."""
    return np.asarray(1 / (1 + 4 * cdist(first, second, "sqeuclidean")))


class Svm:
    """One margin for each label against the rest; a softmax turns them into probabilities.

    Its one slope is fitted on held-out margins and is positive, so the likeliest label is
    always the machine's own choice.
    """

    class_weight = "balanced"

    def __init__(self, *, kernel: bool, seed: int) -> None:
        self.kernel, self.seed = kernel, seed
        self.support: Floats | None = None  # the windows that the kernel compares with
        self.weights = self.bias = np.empty(0)

    def fit(self, x: Floats, y: Labels) -> Self:
        if self.kernel and len(x) > MAX_PUK_WINDOWS:
            rng, share = np.random.default_rng(self.seed), MAX_PUK_WINDOWS // (y.max() + 1)
            drawn = [rng.permutation(np.flatnonzero(y == label))[:share] for label in np.unique(y)]
            rows = np.sort(np.concatenate(drawn))
            x, y = x[rows], y[rows]
        slope = self._slope(x, y) if np.bincount(y).min() >= SLOPE_FOLDS else 1.0
        self._fit_margins(x, y)
        self.weights, self.bias = self.weights * slope, self.bias * slope
        return self

    def predict_proba(self, x: Floats) -> Floats:
        return np.asarray(softmax(self._margins(x), axis=1))

    def _fit_margins(self, x: Floats, y: Labels) -> None:
        design = puk(x, x) if self.kernel else x
        count = int(y.max()) + 1
        weights, bias = np.zeros((design.shape[1], count)), np.zeros(count)
        first_label = 1 if count == 2 else 0  # of two labels, the first keeps a margin of 0
        for label in range(first_label, count):
            if self.kernel:
                machine = SVC(kernel="precomputed", class_weight="balanced").fit(design, y == label)
                weights[machine.support_, label] = machine.dual_coef_[0]
            else:
                machine = LinearSVC(class_weight="balanced", random_state=self.seed)
                weights[:, label] = machine.fit(design, y == label).coef_[0]
            bias[label] = machine.intercept_[0]
        used = weights.any(1) if self.kernel else slice(None)
        self.support = x[used] if self.kernel else None
        self.weights, self.bias = weights[used], bias

    def _margins(self, x: Floats) -> Floats:
        pieces = np.array_split(x, len(x) // MAX_PUK_WINDOWS + 1)
        designs = (piece if self.support is None else puk(piece, self.support) for piece in pieces)
        return np.vstack([design @ self.weights + self.bias for design in designs])

    def _slope(self, x: Floats, y: Labels) -> float:
        # Unshuffled folds keep neighbouring windows, and mostly whole people, together.
        margins = np.empty((len(y), y.max() + 1))
        for train, test in StratifiedKFold(SLOPE_FOLDS).split(x, y):
            self._fit_margins(x[train], y[train])
            margins[test] = self._margins(x[test])
        weights, rows = 1 / np.bincount(y)[y], np.arange(len(y))

        def loss(slope: float) -> float:
            return float(-weights @ log_softmax(slope * margins, axis=1)[rows, y])

        return float(minimize_scalar(loss, bounds=SLOPE_RANGE).x)
