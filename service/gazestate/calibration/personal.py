"""A personal model: the pretrained logistic model plus a correction that is shrunk to zero.

The correction adds no features. Given more, it would learn the tasks themselves, such as that a
harder path moves the eyes more, and look better on held-out trials than it is elsewhere.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from gazestate.calibration.schemas import Comparison, Score
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Item
from gazestate_drivers.samples import Floats
from gazestate_models.card import Card, Result, TrainingData
from gazestate_models.engine.model_inputs import Inputs
from gazestate_models.model_file import Model
from gazestate_models.pupil import history
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.sitting import Part, Sitting
from gazestate_models.sittings.survey import Survey
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.data.examples import Examples, Labels, WindowSet
from gazestate_models.training.evaluation.metrics import Bootstrap
from gazestate_models.training.methods.export import export
from gazestate_models.training.methods.logistic import Logistic, scaled

STRIDE_S = 1.0
MIN_TRIALS = 4  # of each label
FOLDS = 6
RECOMMEND_ABOVE = 0.9  # the share of resamples that the personal model must win
CORRECTION_SD = 1.0  # the prior's spread, in log-odds for each unit of a scaled feature


def calibrate(base: Model, items: Sequence[Item], name: str, data: str) -> tuple[Model, Comparison]:
    """A personal model from items with markers such as `workload=high`, and how it compares."""
    batch, trials_run = collect(base.card, Survey.of(items))
    comparison = compare(Logistic.of(base.card), batch, trials_run)
    accuracy = comparison.personal.model_dump()
    result = Result(data=data, protocol="held-out trials", metric="balanced accuracy", **accuracy)
    limit = "Fits one person on one tracker, and was measured only on the calibration's tasks."
    fields = dict(base.card) | {
        "name": name,
        "description": f"The pretrained model, corrected on {comparison.trials} trials of {data}.",
        "training_data": [TrainingData(name=data, people=1), *base.card.training_data],
        "results": [result],
        "limits": [limit, *base.card.limits],
        "method": {"corrects": base.sha256, "correction_sd": CORRECTION_SD},
    }
    return export(correct(Logistic.of(base.card), batch), batch, **fields), comparison


def collect(base: Card, survey: Survey) -> tuple[WindowSet, int]:
    """The windows in which the pretrained model would answer, and the number of trials."""
    selection = Selection(Labelling(base.state), base.window_s, STRIDE_S)
    sitting = Sitting("", [Part(survey, selection.labelling.trials(survey))])
    if unknown := {trial.label for trial in sitting.trials} - {*base.labels}:
        raise GazestateError(
            f"A trial is marked {min(unknown)[:50]!r}. Mark {' and '.join(base.labels)} only."
        )
    corpus = Corpus.of([sitting], selection, base.labels)
    if corpus.windows.is_empty():
        raise _too_few(base, 0, 0, [])
    inputs = Inputs.of(base)
    examples = Examples.extract(corpus, [inputs])
    reasons = examples.reasons[inputs]
    batch = examples.batch(inputs)[reasons == ""]
    for label, trials in enumerate(_trials_by_label(batch)):
        if len(trials) < MIN_TRIALS:
            raise _too_few(base, label, len(trials), reasons[reasons != ""].tolist())
    return batch, len(sitting.trials)


def correct(prior: Logistic, batch: WindowSet) -> Logistic:
    """The prior, moved as far as these trials justify."""
    # Each task gets an offset that is thrown away, so that only the contrast within it is learnt.
    tasks = (batch.task[:, None] == np.unique(batch.task)).astype(float)
    features = scaled(batch.values, prior.features)
    inputs = np.column_stack((features, np.ones(len(tasks)), tasks - tasks.mean(0)))
    change = _ridge(inputs, prior.log_odds(batch.values), batch.truth, _weights(batch))
    count = len(prior.weights)
    # The pupil's reference follows the order of the trials, so its offset is not the person's.
    names = {feature.name.removeprefix("state.") for feature in prior.features}
    bias = prior.bias if names & {*history.FEATURES} else prior.bias + change[count]
    return Logistic(prior.features, prior.weights + change[:count], bias)


def compare(prior: Logistic, batch: WindowSet, trials_run: int) -> Comparison:
    """Score both models on each run of consecutive trials, with the correction learnt elsewhere."""
    by_label = _trials_by_label(batch)
    runs = zip(
        *(np.array_split(each, min(FOLDS, *map(len, by_label))) for each in by_label), strict=True
    )
    tested = [np.isin(batch.trial, np.concatenate(trials)) for trials in runs]
    personal = np.empty((len(batch.truth), 2))
    for rows in tested:
        personal[rows] = correct(prior, batch[~rows]).predict(batch.values[rows])

    draws = Bootstrap(batch.trial)
    before = draws.balanced_accuracy(batch.truth, prior.predict(batch.values))
    after = draws.balanced_accuracy(batch.truth, personal)
    gains = after - before
    chance_better = float(np.mean(gains[1:] > 1e-9))
    trials_used = sum(map(len, by_label))
    return Comparison(
        pretrained=_wilson(before[0], trials_used),
        personal=_wilson(after[0], trials_used),
        gain=Score(value=gains[0], interval=draws.interval(gains)),
        chance_better=chance_better,
        recommended=chance_better >= RECOMMEND_ABOVE,
        trials=trials_used,
        trials_lost=trials_run - trials_used,
    )


def _trials_by_label(batch: WindowSet) -> list[Labels]:
    return [np.unique(batch.trial[batch.truth == label]) for label in (0, 1)]


def _too_few(base: Card, label: int, count: int, reasons: list[str]) -> GazestateError:
    cause = f" (mostly {Counter(reasons).most_common(1)[0][0]})" if reasons else ""
    return GazestateError(
        f"Only {count} {base.labels[label]} trials have {base.window_s:g} s of usable signal"
        f"{cause}, and {MIN_TRIALS} are needed. Check the tracker and the light, then repeat."
    )


def _wilson(share: float, trials: int) -> Score:
    """Resampling a dozen trials that were all right would claim certainty; this does not."""
    spread = 1.96**2 / trials
    half_width = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = ((share + spread / 2 + side * half_width) / (1 + spread) for side in (-1, 1))
    return Score(value=share, interval=(low, high))


def _weights(batch: WindowSet) -> Floats:
    """A trial's overlapping windows count as one observation, and both labels count alike."""
    trial_counts = np.array([len(trials) for trials in _trials_by_label(batch)])
    per_trial = trial_counts.mean() / trial_counts[batch.truth]
    return np.asarray(per_trial / np.bincount(batch.trial)[batch.trial])


def _ridge(inputs: Floats, offset: Floats, truth: Labels, weights: Floats) -> Floats:
    """Logistic regression on top of fixed log-odds, which scikit-learn does not offer."""

    def loss(change: Floats) -> tuple[float, Floats]:
        log_odds = offset + inputs @ change
        pull = change / CORRECTION_SD**2
        value = weights @ (np.logaddexp(0, log_odds) - truth * log_odds) + change @ pull / 2
        return float(value), inputs.T @ (weights * (expit(log_odds) - truth)) + pull

    return np.asarray(minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x)
