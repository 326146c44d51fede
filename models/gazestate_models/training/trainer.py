"""The one way to a model file: judge a method, fit it on every window, and write its card."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_models.card import Result, TrainingData
from gazestate_models.model_file import Model
from gazestate_models.training.data.corpus import Corpus
from gazestate_models.training.data.examples import Examples
from gazestate_models.training.evaluation import judging
from gazestate_models.training.evaluation.figures import (
    Evaluation,
    Figure,
    MethodComparison,
    MethodScore,
)
from gazestate_models.training.evaluation.served import AS_SERVED, Serving
from gazestate_models.training.evaluation.validation import MIN_WINDOWS_A_LABEL, can_learn
from gazestate_models.training.methods.export import card_fields, export
from gazestate_models.training.methods.method import Learner, Method


@dataclass(frozen=True, slots=True)
class About:
    """What only the trainer can say about a model."""

    name: str
    description: str = ""
    credits: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # and licence, by study
    limits: Sequence[str] = ()  # besides those that follow from the training


def train(
    method: Learner,
    corpus: Corpus,
    about: About,
    protocols: Sequence[str] | None = None,
    seed: int = 0,
    jobs: int = 1,
    serving: Serving | None = AS_SERVED,
) -> tuple[Model, Evaluation]:
    """`protocols` give the card's results: by default the usual one, and with `()` none."""
    evaluation, examples, _ = judging.evaluate(corpus, [method], protocols, serving, seed, jobs)
    results = [each for part in evaluation.comparisons for each in card_results(examples, part)]
    model = train_model(method, examples, about, results, seed)
    for comparison in evaluation.comparisons:
        if (score := comparison.scores[0]).balanced_accuracy.value is None:
            raise GazestateError(
                f"Tested on {comparison.description}, the model answered for "
                f"{'one label only' if score.answered else 'no window'} "
                f"({', '.join(score.abstentions)}), so nothing shows that it works. Record more, "
                "choose another --protocol, or do without the test with --no-evaluate."
            )
    return model, evaluation


def train_model(
    method: Learner, examples: Examples, about: About, results: Sequence[Result] = (), seed: int = 0
) -> Model:
    inputs, labels = method.inputs(examples.corpus), examples.corpus.labels
    reasons = examples.reasons[inputs]
    batch = examples.batch(inputs)[reasons == ""]
    if not can_learn(batch.truth, len(labels)):
        counts = np.bincount(batch.truth, minlength=len(labels))
        why = ", ".join(np.unique(reasons[reasons != ""]))
        raise GazestateError(
            f"Only {counts.min()} windows of {labels[counts.argmin()]!r} are usable"
            f"{f' (others: {why})' if why else ''}, and a model needs {MIN_WINDOWS_A_LABEL}. "
            "Record more, or shorten --window."
        )
    how = {"name": method.name, "seed": seed, "windows": len(batch.truth)}
    if isinstance(method, Method) and method.is_network:
        how["epochs"] = method.epochs
    return export(
        method.fit(batch, seed),
        batch,
        **card_fields(examples.corpus, about.name),
        description=about.description or f"Trained with the method {method.name}.",
        training_data=list(_training_data(examples, about)),
        results=list(results),
        limits=[*about.limits, *_limits(inputs.names, examples, results)],
        method=how | {"gazestate": version("gazestate")},
    )


def card_results(examples: Examples, comparison: MethodComparison) -> list[Result]:
    """The first method's figures as a card holds them: of all the data, then of each study."""
    whole, studies = comparison.scores[0], np.unique(examples.study).tolist()
    parts = {name: score for name, score in whole.left_out.items() if name in studies}
    return [
        Result(
            data=data,
            protocol=comparison.description,
            metric=metric,
            value=round(figure.value, 3),
            interval=figure.interval and tuple(np.round(figure.interval, 3)),
        )
        for data, score in ({"all" if parts else ", ".join(studies): whole} | parts).items()
        if score.balanced_accuracy.value is not None  # else at most one label was answered
        for metric, figure in _figures(score)
        if figure.value is not None
    ]


def _figures(score: MethodScore) -> Iterator[tuple[str, Figure]]:
    yield "balanced accuracy", score.balanced_accuracy
    yield "auc", score.auc
    yield "calibration error", score.calibration_error
    yield "answered", Figure.of(score.answered)
    if score.served:
        yield "served auc", score.served.auc
        yield "served lead", score.served.lead
        yield "changes a minute", Figure.of(score.served.changes_per_minute)


def _training_data(examples: Examples, about: About) -> Iterator[TrainingData]:
    studies, people = examples.study, examples.person
    for study in np.unique(studies).tolist():
        credit, licence = about.credits.get(study, ("", ""))
        count = len(set(people[studies == study]))
        yield TrainingData(name=study, people=count, credit=credit, licence=licence)


def _limits(names: Sequence[str], examples: Examples, results: Sequence[Result]) -> Iterator[str]:
    if {name.partition(".")[0] for name in names} != {"state"}:
        yield (
            f"Its inputs depend on the tracker's noise and rate ({examples.corpus.rate_hz} Hz in "
            "training): evaluate it again on another tracker."
        )
    if len(set(examples.person)) == 1:
        yield "Trained on one person."
    if not results:
        yield "Its accuracy was not measured."
    yield "No medical or safety device, and no tool for judging people."
