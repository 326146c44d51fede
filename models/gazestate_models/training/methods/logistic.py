"""A fitted logistic model of two labels, as the default and the personal models are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Floats
from gazestate_models.card import Card, Feature
from gazestate_models.engine.model_inputs import Values
from gazestate_models.training.methods.graph import Graph


@dataclass(frozen=True, slots=True)
class Logistic:
    """The second label's probability is sigmoid(scaled features @ weights + bias)."""

    features: list[Feature]
    weights: Floats
    bias: float

    @classmethod
    def of(cls, card: Card) -> Self:
        if not {"weights", "bias"} <= card.method.keys():
            raise GazestateError(f"The model {card.name} is not logistic. Use `train`.")
        return cls(card.features, np.array(card.method["weights"]), card.method["bias"])

    def log_odds(self, values: Values) -> Floats:
        return scaled(values, self.features) @ self.weights + self.bias

    def predict(self, values: Values) -> Floats:
        score = expit(self.log_odds(values))
        return np.column_stack((1 - score, score))

    def graph(self) -> bytes:
        graph = Graph(len(self.features))
        return graph.finish(graph.linear(graph.exact_input(), self.weights[:, None], [self.bias]))


def scaled(values: Values, features: list[Feature]) -> Floats:
    """(..., features) as a model's graph gets them."""
    centres, scales = np.array([(feature.centre, feature.scale) for feature in features]).T
    return np.asarray(np.nan_to_num((values - centres) / scales))
