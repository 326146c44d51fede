"""Compares methods and ready models on the same folds."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Mask
from gazestate_models.model_file import Model
from gazestate_models.training.data.corpus import Corpus
from gazestate_models.training.data.examples import Examples
from gazestate_models.training.evaluation import metrics
from gazestate_models.training.evaluation.baseline import Baseline
from gazestate_models.training.evaluation.figures import (
    Evaluation,
    Figure,
    MethodComparison,
    MethodScore,
)
from gazestate_models.training.evaluation.protocols import PROTOCOLS, usual_protocol
from gazestate_models.training.evaluation.served import AS_SERVED, Serving, judge, serve
from gazestate_models.training.evaluation.validation import (
    Candidate,
    Predictions,
    inputs_of,
    predict_folds,
)
from gazestate_models.training.methods.recipe import RECIPES, Recipe

T = TypeVar("T")
Outcome = tuple[MethodComparison, list[Predictions]]


class Judged(NamedTuple):
    evaluation: Evaluation
    examples: Examples
    outcomes: list[Outcome]


def evaluate(
    corpus: Corpus,
    candidates: Sequence[Candidate],
    protocols: Sequence[str] | None = None,
    serving: Serving | None = AS_SERVED,
    seed: int = 0,
    jobs: int = 1,
    most_folds: int | None = None,
) -> Judged:
    """Compare the candidates under each protocol; by default, under the usual one.

    A candidate that cannot use the data is named in `unusable`, unless none can. Without
    `serving`, only windows are judged.
    """
    unusable: dict[str, str] = {}
    candidates = [
        each for each, _ in _tried(candidates, partial(inputs_of, corpus=corpus), unusable)
    ]
    examples = prepare(corpus, candidates, jobs, seed)
    if protocols is None:
        protocols = [usual_protocol(examples)]
    outcomes = [
        compare(examples, candidates, protocol, seed, jobs, most_folds, serving, unusable)
        for protocol in dict.fromkeys(protocols)
    ]
    evaluation = Evaluation(
        state=corpus.selection.labelling.name,
        labels=list(corpus.labels),
        studies=corpus.studies,
        people=len(set(examples.person)),
        recordings=corpus.recordings,
        windows=dict(zip(corpus.labels, np.bincount(examples.truth).tolist(), strict=True)),
        window_s=corpus.selection.window_s,
        settings=serving.settings if serving else None,
        lag_s=serving.lag_in(corpus) if serving else None,
        warm_up_s=serving.warm_up_s if serving else None,
        seed=seed,
        notes=corpus.notes,
        omissions=corpus.omissions,
        unusable=unusable,
        comparisons=[comparison for comparison, _ in outcomes],
    )
    return Judged(evaluation, examples, outcomes)


def default_method(state: str) -> Recipe:
    """How the state's default model is made, to be refitted in every fold."""
    if state not in RECIPES:
        raise GazestateError(
            f"Only {', '.join(RECIPES)} have a default method. Try --method state:logistic."
        )
    return RECIPES[state]


def name_of(candidate: Candidate) -> str:
    return candidate.card.name if isinstance(candidate, Model) else candidate.name


def prepare(
    corpus: Corpus, candidates: Sequence[Candidate], jobs: int = 1, seed: int = 0
) -> Examples:
    """The corpus's windows, with everything that these candidates take from them."""
    wanted = [inputs for each in candidates for inputs in inputs_of(each, corpus)]
    examples = Examples.extract(corpus, wanted, jobs)
    for recipe in {each.name: each for each in candidates if isinstance(each, Recipe)}.values():
        recipe.add_copies(examples, seed, jobs)
    return examples


def compare(
    examples: Examples,
    candidates: Sequence[Candidate],
    protocol: str,
    seed: int,
    jobs: int = 1,
    most_folds: int | None = None,
    serving: Serving | None = None,
    unusable: dict[str, str] | None = None,
) -> Outcome:
    """The candidates' scores on the same folds. Those that fail are added to `unusable`."""
    chosen = PROTOCOLS[protocol]
    folds = chosen.folds(examples, seed)[:most_folds]
    if not folds:
        raise GazestateError(f"There are too few windows to test on {chosen.description}.")
    serving = None if chosen.optimistic else serving  # whose folds cut trials into shreds
    predict = partial(
        predict_folds, examples=examples, folds=folds, seed=seed, jobs=jobs, to_serve=bool(serving)
    )
    tried = _tried(candidates, predict, {} if unusable is None else unusable)
    predictions = [found for _, found in tried]
    served = serve(examples, predictions, serving, jobs) if serving else [None] * len(tried)
    parts, units = chosen.parts(examples), _units(examples)[1]

    def scored(
        name: str, found: Predictions, seconds: pl.DataFrame | None, among: Mask
    ) -> MethodScore:
        score = _score(name, examples, found[among[found.rows]], seed)
        if serving and seconds is not None:
            lag_s, labels = serving.lag_in(examples.corpus), examples.corpus.labels
            own_seconds = seconds.filter(among[seconds["window"]])
            score.served = judge(own_seconds, labels, units, lag_s, seed)
        return score

    scores = []
    for (candidate, found), seconds in zip(tried, served, strict=True):
        score = scored(name_of(candidate), found, seconds, np.ones(len(examples), bool))
        score.ready = isinstance(candidate, Model)
        score.note, score.in_sample = _note(candidate, examples.corpus)
        if len(set(parts)) > 1:
            for part in np.unique(parts[found.rows]).tolist():
                score.left_out[part] = scored(score.method, found, seconds, parts == part)
        scores.append(score)
    by_unit = [np.array(list(each.by_unit.values()), float) for each in scores]
    comparison = MethodComparison(
        protocol=protocol,
        description=chosen.description,
        optimistic=chosen.optimistic,
        folds=len(folds),
        units=_units(examples)[0],
        scores=scores,
        wilcoxon_p=[
            [None if a is b else Figure.of(metrics.wilcoxon_p(a, b)).value for b in by_unit]
            for a in by_unit
        ],
    )
    return comparison, predictions


def _tried(
    candidates: Sequence[Candidate], step: Callable[[Candidate], T], unusable: dict[str, str]
) -> list[tuple[Candidate, T]]:
    """Those for which the step works, each with its result."""
    passed = []
    for candidate in candidates:
        try:
            passed.append((candidate, step(candidate)))
        except GazestateError as error:
            unusable[name_of(candidate)] = str(error)
    if not passed:
        raise GazestateError(
            " ".join(f"Cannot use {name}. {why}" for name, why in unusable.items())
        )
    return passed


def _score(name: str, examples: Examples, found: Predictions, seed: int) -> MethodScore:
    rows, probabilities = found.rows[found.answered], found.probabilities[found.answered]
    truth, all_units = examples.truth[rows], _units(examples)[1]
    units = all_units[rows]

    draws = metrics.Bootstrap(units, seed)
    count, called = len(examples.corpus.labels), probabilities.argmax(1)
    confusion = np.zeros((count, count), int)
    np.add.at(confusion, (truth, called), 1)

    def recall(own: Mask) -> float | None:
        return metrics.mean_recall(truth[own], probabilities[own]) if own.any() else None

    return MethodScore(
        method=name,
        answered=float(found.answered.mean()),
        abstentions=Counter(found.reasons[~found.answered].tolist()),
        balanced_accuracy=Figure.drawn(draws.balanced_accuracy(truth, probabilities)),
        auc=Figure.drawn(draws.auc(truth, probabilities)),
        calibration_error=Figure.drawn(draws.calibration_error(truth, probabilities)),
        confusion=confusion.tolist(),
        by_unit={str(unit): recall(units == unit) for unit in np.unique(all_units)},
    )


def _units(examples: Examples) -> tuple[str, NDArray[Any]]:
    people = examples.person
    return ("people", people) if len(set(people)) > 1 else ("trials", examples.trial)


def _note(candidate: Candidate, corpus: Corpus) -> tuple[str, bool]:
    """What to bear in mind, and whether the candidate has seen this data."""
    if isinstance(candidate, Baseline):
        smoothed = f"the log pupil, smoothed over {candidate.smoothing_s:g} s"
        return f"{smoothed}, less its running median; its score is no probability", False
    if not isinstance(candidate, Model):
        return "", False
    card, studies = candidate.card, set(corpus.studies)
    trained_on = [data.name for data in card.training_data]
    note = f"ready model, not refitted; trained on {', '.join(trained_on) or 'unnamed data'}"
    if in_sample := not studies.isdisjoint(trained_on):
        note += ", so these figures are in-sample"
    if card.window_s != corpus.selection.window_s:
        note += f"; sees {card.window_s:g} s up to each window's end"
    return note, in_sample
