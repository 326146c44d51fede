"""An evaluation as one HTML file: scores, curves, and each feature's spread by label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from gazestate.offline import results
from gazestate.web import assets
from gazestate_models.engine.model_inputs import Values
from gazestate_models.sittings.people import describe
from gazestate_models.training.data.examples import Examples
from gazestate_models.training.evaluation.figures import Evaluation
from gazestate_models.training.evaluation.judging import Outcome
from gazestate_models.training.evaluation.metrics import CALIBRATION_BINS
from gazestate_models.training.evaluation.validation import Predictions

ROC_GRID = np.linspace(0, 1, 101)


def evaluation_page(evaluation: Evaluation, examples: Examples, outcomes: Sequence[Outcome]) -> str:
    comparisons = [
        [
            {
                "name": score.method,
                "units": _box(np.array(list(score.by_unit.values()), float)),
                **_curves(examples, found),
            }
            for score, found in zip(comparison.scores, predictions, strict=True)
        ]
        for comparison, predictions in outcomes
    ]
    features = _features(examples)
    return assets.render(
        "evaluation.html",
        head=assets.inline_head(),
        evaluation=evaluation,
        results=results,
        people=describe(evaluation.recordings),
        chance=1 / len(evaluation.labels),
        features=features,
        data={"labels": evaluation.labels, "comparisons": comparisons, "features": features},
    )


def _box(values: Values) -> dict[str, Any] | None:
    known = values[np.isfinite(values)]
    if not len(known):
        return None
    points = np.percentile(known, (5, 25, 50, 75, 95))
    return {"points": points.tolist(), "mean": float(known.mean()), "sd": float(known.std())}


def _features(examples: Examples) -> dict[str, list[dict[str, Any] | None]]:
    boxes: dict[str, list[dict[str, Any] | None]] = {}
    for inputs, values in examples.values.items():
        if values.ndim > 2:  # images
            continue
        answered = examples.reasons[inputs] == ""
        groups = [answered & (examples.truth == n) for n in range(len(examples.corpus.labels))]
        for column, name in enumerate(inputs.names):
            boxes.setdefault(name, [_box(values[rows, column]) for rows in groups])
    return {name: by_label for name, by_label in boxes.items() if any(by_label)}


def _curves(examples: Examples, found: Predictions) -> dict[str, Any]:
    """Of the score; with more than two labels, of all labels' probabilities together."""
    probabilities = found.probabilities[found.answered]
    happened = examples.truth[found.rows[found.answered], None] == np.arange(probabilities.shape[1])
    if probabilities.shape[1] == 2:
        happened, probabilities = happened[:, 1], probabilities[:, 1]
    happened, claimed = happened.ravel(), probabilities.ravel().clip(0, 1)
    if len(np.unique(happened)) < 2:
        return {"roc": [[], []], "calibration": [[], []]}
    false_rate, true_rate, _ = roc_curve(happened, claimed)
    observed, mean_claim = calibration_curve(happened, claimed, n_bins=CALIBRATION_BINS)
    return {
        "roc": [ROC_GRID.tolist(), np.interp(ROC_GRID, false_rate, true_rate).tolist()],
        "calibration": [mean_claim.tolist(), observed.tolist()],
    }
