"""Makes model files, and refuses one that does not answer like the model it came from."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Floats
from gazestate_models.card import Card, Feature
from gazestate_models.model_file import Model, pack
from gazestate_models.training.data.corpus import Corpus
from gazestate_models.training.data.examples import WindowSet
from gazestate_models.training.methods.logistic import Logistic
from gazestate_models.training.methods.method import UNIT_BOUND, Fitted, needs_of
from gazestate_models.training.methods.recipe import RECIPES

if TYPE_CHECKING:
    from gazestate_models.training.methods.tabular import Tabular

TOLERANCE = 1e-4  # the last decimal that is served
CHECKED_WINDOWS = 200  # few enough for a network


def card_fields(corpus: Corpus, name: str) -> dict[str, Any]:
    """What a model of this corpus is of. A built-in state's labels are served in its bands."""
    state = corpus.selection.labelling.name
    fields = {"name": name, "state": state, "labels": list(corpus.labels)}
    recipe = RECIPES.get(state)
    return fields | ({"bands": recipe.bands} if recipe and recipe.labels == corpus.labels else {})


def export(fitted: Fitted, batch: WindowSet, **fields: Any) -> Model:
    """The checked model file. Its card has these fields, and those that say how to feed it."""
    inputs, features = batch.inputs, list[Feature]()
    values = batch.values[:: max(1, len(batch.values) // CHECKED_WINDOWS)]
    expected = fitted.predict(values)
    if isinstance(fitted, Logistic):
        features = fitted.features
        weights = {"weights": fitted.weights.tolist(), "bias": fitted.bias}
        fields["method"] = fields.get("method", {}) | weights
    elif not inputs.images:
        tabular = cast("Tabular", fitted)
        features, values = tabular.features(inputs.names), values[:, tabular.scaling.columns]
    names = [feature.name for feature in features]
    needed = needs_of(names, frozenset(inputs.needs)) or inputs.needs
    fields |= {
        "window_s": inputs.window_s,
        "features": features,
        "images": inputs.images,
        "needs": [signal for signal in inputs.needs if signal in needed],
        "pupil_unit": inputs.pupil_unit if UNIT_BOUND.intersection(names) else None,
    }
    return checked_model(Card(**fields), fitted.graph(), values, expected)


def checked_model(card: Card, graph: bytes, inputs: ArrayLike, expected: Floats) -> Model:
    """The model, once it has given `expected` for these unscaled features, or images."""
    model = Model(pack(card, graph))
    served = model.probabilities(inputs)
    error = np.abs(served - expected).max()
    if not error <= TOLERANCE:
        raise GazestateError(
            f"The exported model differs from the trained one by {error:.2g}, so it was not "
            "saved. Try another classifier, and report this as a bug."
        )
    return model
