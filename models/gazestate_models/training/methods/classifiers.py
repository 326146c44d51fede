"""The papers' classifiers on features: how each is trained, and how it becomes a graph."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from gazestate_drivers.samples import Floats
from gazestate_models.training.data.examples import Labels
from gazestate_models.training.methods.graph import Graph
from gazestate_models.training.methods.svm import Svm

# WEKA's defaults, and scikit-learn's tolerance.
MAX_EPOCHS, PATIENCE, MIN_IMPROVEMENT = 500, 20, 1e-4
# WEKA updates after every window, which takes scikit-learn minutes.
MIN_BATCH, UPDATES_AN_EPOCH = 8, 50


@dataclass(frozen=True, slots=True)
class Classifier:
    fit: Callable[[Floats, Labels, int], Any]  # from scaled features, labels and a seed
    export: Callable[[Graph, Any], str] = Graph.converted  # adds its probabilities to a graph
    span: float | None = None  # scale each feature's range to this, as WEKA does; else z-score


def _thesis_mlp(x: Floats, y: Labels, seed: int) -> Any:
    """Five sigmoid units, stopped when a quarter of the windows has not improved in 20 epochs."""
    rng, labels = np.random.default_rng(seed), np.unique(y)
    held = np.zeros(len(y), bool)
    for label in labels:
        held[rng.permutation(np.flatnonzero(y == label))[1::4]] = True
    count = int((~held).sum())
    network = MLPClassifier(
        (5,),
        activation="logistic",
        solver="sgd",
        learning_rate_init=0.3,
        momentum=0.2,
        nesterovs_momentum=False,
        alpha=0,
        batch_size=min(count, max(MIN_BATCH, count // UPDATES_AN_EPOCH)),
        random_state=np.random.RandomState(seed),  # a number would repeat one order every epoch
    )
    best, best_error, best_epoch = network, math.inf, 0
    for epoch in range(MAX_EPOCHS):
        network.partial_fit(x[~held], y[~held], classes=labels)
        error = np.square(network.predict_proba(x[held]) - (y[held, None] == labels)).mean()
        if error < best_error - MIN_IMPROVEMENT:
            best, best_error, best_epoch = copy.deepcopy(network), error, epoch
        elif epoch - best_epoch >= PATIENCE:
            break
    return best


def _knn(x: Floats, y: Labels, seed: int) -> Any:
    # Equally near neighbours would be chosen differently here and in the graph.
    points = x + np.random.default_rng(seed).normal(0, 1e-4, x.shape)
    return KNeighborsClassifier(min(5, len(x))).fit(points, y)


def _linear_graph(graph: Graph, fitted: Any) -> str:
    # For an LDA of two labels, skl2onnx's probabilities are up to 0.15 off scikit-learn's.
    return graph.linear(graph.exact_input(), fitted.coef_.T, fitted.intercept_)


def _svm_graph(graph: Graph, fitted: Svm) -> str:
    """skl2onnx knows neither the Puk kernel nor this class."""
    x = graph.exact_input()
    if fitted.support is not None:  # 1 / (1 + 4 d^2), with d^2 = x^2 - 2 x s + s^2
        crossed = graph.add("MatMul", x, -8 * fitted.support.T)
        squares = graph.add("Mul", graph.row_sums(graph.add("Mul", x, x)), 4.0)
        spread = graph.add("Add", crossed, 1 + 4 * np.square(fitted.support).sum(1))
        x = graph.add("Div", 1.0, graph.add("Add", spread, squares))
    return graph.linear(x, fitted.weights, fitted.bias)


def _trees_graph(graph: Graph, fitted: Any) -> str:
    return graph.converted(fitted, exact=False)


def _default(kind: Any, **options: Any) -> Callable[[Floats, Labels, int], Any]:
    """scikit-learn's default settings, as in the paper."""

    def fit(x: Floats, y: Labels, seed: int) -> Any:
        estimator = kind(**options)
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=seed)
        return estimator.fit(x, y)

    return fit


CLASSIFIERS = {
    # Dijkstra and Marshall
    "mlp5": Classifier(_thesis_mlp, span=2),
    "puk": Classifier(lambda x, y, seed: Svm(kernel=True, seed=seed).fit(x, y), _svm_graph, span=1),
    "lda": Classifier(_default(LinearDiscriminantAnalysis), _linear_graph),
    # Vortmann et al.
    "bayes": Classifier(_default(GaussianNB)),
    "logistic": Classifier(
        _default(LogisticRegression, class_weight="balanced", max_iter=1000), _linear_graph
    ),
    "forest": Classifier(_default(RandomForestClassifier), _trees_graph),
    "knn": Classifier(_knn),
    "svm": Classifier(lambda x, y, seed: Svm(kernel=False, seed=seed).fit(x, y), _svm_graph),
    "mlp": Classifier(_default(MLPClassifier)),
    "adaboost": Classifier(_default(AdaBoostClassifier), _trees_graph),
}
