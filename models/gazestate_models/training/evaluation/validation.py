"""Predictions for windows that a method was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Floats, Mask
from gazestate_models.engine.model_inputs import Inputs, Values
from gazestate_models.features.series import Indices
from gazestate_models.model_file import Model
from gazestate_models.parallel import run_all_unless_quick
from gazestate_models.training.data.corpus import Corpus
from gazestate_models.training.data.examples import Examples, Labels, Texts, WindowSet
from gazestate_models.training.evaluation.baseline import Baseline
from gazestate_models.training.evaluation.protocols import Fold
from gazestate_models.training.evaluation.time_series import Answerer, TimeSeries
from gazestate_models.training.methods.export import card_fields, export
from gazestate_models.training.methods.method import Learner, Method

MIN_WINDOWS_A_LABEL = 4  # the inner folds and the held-back quarter each need one
TOO_FEW = "too_few_training_windows"
BATCH_WINDOWS = 64  # keeps a network's activations within some tens of MiB

Candidate = Learner | Model | Baseline


@dataclass(frozen=True, slots=True)
class Predictions:
    """One entry for each time that a window was tested."""

    rows: Indices  # into the examples
    fold: Indices
    probabilities: Floats  # NaN where there is a reason
    reasons: Texts
    models: Sequence[Answerer] = ()  # what answered in each fold, as it is served

    def __getitem__(self, entries: Mask) -> "Predictions":
        return Predictions(
            self.rows[entries],
            self.fold[entries],
            self.probabilities[entries],
            self.reasons[entries],
        )

    @property
    def answered(self) -> Mask:
        return np.asarray(self.reasons == "")


def inputs_of(candidate: Candidate, corpus: Corpus) -> list[Inputs]:
    """What it takes from a window, if anything. One that cannot use the corpus is refused."""
    if isinstance(candidate, Baseline):
        candidate.check(corpus)
        return []
    if not isinstance(candidate, Model):
        return [candidate.inputs(corpus)]
    if set(candidate.card.labels) != set(corpus.labels):
        raise GazestateError(
            f"It tells {', '.join(candidate.card.labels)} apart, but the labels are "
            f"{', '.join(corpus.labels)}. Check --state and --labels."
        )
    return [Inputs.of(candidate.card)]


def can_learn(truth: Labels, label_count: int) -> bool:
    return bool(np.bincount(truth, minlength=label_count).min() >= MIN_WINDOWS_A_LABEL)


def predict_folds(
    candidate: Candidate,
    examples: Examples,
    folds: list[Fold],
    seed: int,
    jobs: int = 1,
    to_serve: bool = False,
) -> Predictions:
    """Train a method afresh in each fold; a ready model only answers for the test windows.

    Windows on which the engine would abstain neither train nor get a probability.
    """
    corpus, labels = examples.corpus, examples.corpus.labels
    rows = np.concatenate([test for _, test in folds])
    fold = np.arange(len(folds)).repeat([len(test) for _, test in folds])
    if isinstance(candidate, Baseline):
        at_ends = (
            TimeSeries.of_baseline(candidate, sitting, labels).at(corpus.ends_s(number))
            for number, sitting in enumerate(corpus.sittings)
        )
        found = np.concatenate([series.probabilities for series in at_ends])[rows]
        reasons = np.where(np.isnan(found[:, 0]), "no_recent_pupil", "")
        return Predictions(rows, fold, found, reasons, [candidate] * len(folds))

    (inputs,) = inputs_of(candidate, corpus)
    batch, reasons = examples.batch(inputs), examples.reasons[inputs]
    usable = [(train[reasons[train] == ""], test[reasons[test] == ""]) for train, test in folds]
    parts: list[tuple[Floats, bytes | None]]
    if isinstance(candidate, Model):
        order = [candidate.card.labels.index(label) for label in labels]
        answers = (_in_batches(candidate, batch.values[test])[:, order] for _, test in usable)
        parts = [(each, candidate.archive) for each in answers]
    else:
        card = card_fields(corpus, candidate.name) if to_serve else None
        calls = [(candidate, batch, each, len(labels), card, seed) for each in usable]
        # torch spreads one network over the cores, or fills the GPU, by itself.
        is_network = isinstance(candidate, Method) and candidate.is_network
        parts = run_all_unless_quick(
            _fit_and_predict, calls, candidate.name, 1 if is_network else jobs
        )

    probabilities = np.full((len(rows), len(labels)), np.nan)
    probabilities[reasons[rows] == ""] = np.concatenate([each for each, _ in parts])
    untrained = np.isnan(probabilities[:, 0]) & (reasons[rows] == "")
    reasons = np.where(untrained, TOO_FEW, reasons[rows])
    return Predictions(rows, fold, probabilities, reasons, [archive for _, archive in parts])


def _in_batches(model: Model, values: Values) -> Floats:
    firsts = range(0, len(values), BATCH_WINDOWS)
    parts = [model.probabilities(values[first : first + BATCH_WINDOWS]) for first in firsts]
    return np.concatenate([np.empty((0, len(model.card.labels))), *parts])


def _fit_and_predict(
    method: Learner,
    batch: WindowSet,
    fold: Fold,
    label_count: int,
    card: dict[str, Any] | None,
    seed: int,
) -> tuple[Floats, bytes | None]:
    """The test windows' probabilities and, given the fields for its card, the model's file."""
    learnt, tested = batch[fold[0]], batch.values[fold[1]]
    if not len(tested) or not can_learn(learnt.truth, label_count):
        return np.full((len(tested), label_count), np.nan), None
    fitted = method.fit(learnt, seed)
    archive = export(fitted, learnt, **card).archive if card else None
    return fitted.predict(tested), archive
