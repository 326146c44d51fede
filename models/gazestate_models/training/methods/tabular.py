"""A classifier on features, with the scaling and the ranking that were learnt beside it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Floats
from gazestate_models.card import Feature
from gazestate_models.engine.model_inputs import Values
from gazestate_models.training.data.examples import Labels
from gazestate_models.training.methods.classifiers import CLASSIFIERS
from gazestate_models.training.methods.graph import Graph

TOP_COUNTS = range(10, 71, 10)  # as Vortmann et al.
INNER_FOLDS = 3  # the fewest that train on most of the windows


@dataclass(frozen=True, slots=True)
class Scaling:
    """Learnt from training windows alone. Columns that tell nothing there are dropped."""

    columns: Labels
    centres: Floats
    scales: Floats

    @classmethod
    def fit(cls, values: Floats, span: float | None) -> Self:
        known = np.ma.masked_invalid(values)
        ranges = (known.max(0) - known.min(0)).filled(0)
        columns = np.flatnonzero(ranges > 1e-9)
        if not len(columns):
            raise GazestateError("No feature varies between the windows. Try another feature set.")
        scales = known.std(0).filled(0) if span is None else ranges / span
        return cls(columns, known.mean(0).filled(0)[columns], scales[columns])

    def only(self, kept: Labels) -> Self:
        return type(self)(self.columns[kept], self.centres[kept], self.scales[kept])

    def apply(self, values: Values) -> Floats:
        """What the graph will be given: 0 where undefined, and rounded to single precision."""
        scaled = (values[:, self.columns] - self.centres) / self.scales
        return np.where(np.isfinite(scaled), scaled, 0).astype(np.float32).astype(float)


@dataclass(frozen=True, slots=True)
class Tabular:
    classifier: str
    scaling: Scaling
    estimator: Any
    label_weights: Floats  # undo the labels' frequencies in training

    @classmethod
    def fit(cls, classifier: str, scaling: Scaling, values: Floats, y: Labels, seed: int) -> Self:
        with warnings.catch_warnings():
            # The papers use the default number of iterations, converged or not.
            warnings.simplefilter("ignore", ConvergenceWarning)
            try:
                estimator = CLASSIFIERS[classifier].fit(scaling.apply(values), y, seed)
            except ValueError as error:
                raise GazestateError(f"{classifier} cannot learn these windows: {error}") from error
        counts = np.bincount(y)
        balanced = getattr(estimator, "class_weight", None) == "balanced"
        return cls(classifier, scaling, estimator, np.ones(len(counts)) if balanced else 1 / counts)

    def predict(self, values: Values) -> Floats:
        weighted = self.estimator.predict_proba(self.scaling.apply(values)) * self.label_weights
        return np.asarray(weighted / weighted.sum(1, keepdims=True))

    def features(self, names: Sequence[str]) -> list[Feature]:
        scaling = self.scaling
        return [
            Feature(name=names[column], centre=centre, scale=scale)
            for column, centre, scale in zip(
                scaling.columns, scaling.centres, scaling.scales, strict=True
            )
        ]

    def graph(self) -> bytes:
        graph = Graph(len(self.scaling.columns))
        probabilities = CLASSIFIERS[self.classifier].export(graph, self.estimator)
        weighted = graph.add("Mul", probabilities, self.label_weights)
        return graph.finish(graph.add("Div", weighted, graph.row_sums(weighted)))


def ranked(ranking: str, scaled: Floats, y: Labels, seed: int) -> Labels:
    """The columns, most informative first."""
    if ranking == "mi":
        scores = mutual_info_classif(scaled, y, random_state=seed)
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of a column that is constant within each label
            scores = f_classif(scaled, y)[0]
    return np.argsort(-np.nan_to_num(scores), kind="stable")


def fit_tabular(
    classifier: str, rankings: Sequence[str], top: int | None, values: Floats, y: Labels, seed: int
) -> Tabular:
    """Train on the `top` features of a ranking; what is left open is chosen by inner folds."""
    scaling = Scaling.fit(values, CLASSIFIERS[classifier].span)
    if rankings:
        counts = [top] if top else [n for n in TOP_COUNTS if n < len(scaling.columns) + 10]
        ranking, count = _best_choice(classifier, rankings, counts, values, y, seed)
        scaling = scaling.only(ranked(ranking, scaling.apply(values), y, seed)[:count])
    return Tabular.fit(classifier, scaling, values, y, seed)


def _best_choice(
    classifier: str, rankings: Sequence[str], counts: list[int], x: Floats, y: Labels, seed: int
) -> tuple[str, int]:
    scores = {(ranking, count): 0.0 for count in counts for ranking in rankings}
    if len(scores) > 1:
        # Unshuffled folds keep neighbouring windows, and mostly whole people, together.
        for train, test in StratifiedKFold(INNER_FOLDS).split(x, y):
            scaling = Scaling.fit(x[train], CLASSIFIERS[classifier].span)
            for ranking in rankings:
                order = ranked(ranking, scaling.apply(x[train]), y[train], seed)
                for count in counts:
                    kept = scaling.only(order[:count])
                    fitted = Tabular.fit(classifier, kept, x[train], y[train], seed)
                    called = fitted.predict(x[test]).argmax(1)
                    scores[ranking, count] += balanced_accuracy_score(y[test], called)
    return max(scores, key=scores.__getitem__)
