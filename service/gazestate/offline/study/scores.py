"""Each trial's state scores, from windows that lie wholly inside the trial."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gazestate_models import features
from gazestate_models.card import Card
from gazestate_models.engine import WINDOW_S
from gazestate_models.engine.model_inputs import Inputs
from gazestate_models.engine.offline import Span
from gazestate_models.features.window import Window
from gazestate_models.model_file import Model
from gazestate_models.sittings.sitting import ForcedStretch, Sitting

SPARE_SHARE = 0.1  # of a window: what a stretch may hold beyond whole ones
SHORT_SHARE = 0.01  # of a window: what a trial may lack of it, such as one sample


def settled_s(trial: Span, settle_s: float) -> float:
    """When the pupil has followed the trial's start. A short trial keeps its second half."""
    return trial[0] + min(settle_s, (trial[1] - trial[0]) / 2)


def tiles(start_s: float, end_s: float, window_s: float) -> list[Span]:
    """The fewest windows that cover a stretch from within; itself, if it is shorter than one."""
    if end_s - start_s <= window_s:
        return [(start_s, end_s)]
    count = math.ceil((end_s - start_s) / window_s - SPARE_SHARE)
    ends_s = np.linspace(end_s, start_s + window_s, count)[::-1]
    return [(each - window_s, each) for each in ends_s.tolist()]


def trial_scores(
    sitting: Sitting, models: Sequence[Model], settle_s: float, with_features: bool = False
) -> list[dict[str, float]]:
    """`STATE.score` and `STATE.abstained` for each trial, and on request the `state` features."""
    asked: dict[Span, list[tuple[int, Model | None]]] = defaultdict(list)
    found: list[dict[str, list[float]]] = [defaultdict(list) for _ in sitting.trials]
    for index, trial in enumerate(sitting.trials):
        span = trial.start_s, trial.end_s
        for model in models:
            own = _spans(model.card, span, settle_s)
            for each in own:
                asked[each].append((index, model))
            found[index] |= {f"{model.card.state}.{name}": [] for name in _columns(model.card)}
            found[index][f"{model.card.state}.abstained"] = [] if own else [1.0]
        if with_features:
            for each in tiles(settled_s(span, settle_s), trial.end_s, WINDOW_S):
                asked[each].append((index, None))

    spans = sorted((each for each in asked if each[0] < each[1]), key=lambda each: each[1])
    windows = sitting.windows(spans)
    for span, window in zip(spans, windows, strict=True):
        for index, scorer in asked[span]:
            values = _answer(scorer, window) if scorer else features.compute(window, "state")
            for name, value in values.items():
                found[index][name].append(value)
    return [{name: mean(values) for name, values in each.items()} for each in found]


def forced_labels(forced: Sequence[ForcedStretch], start_s: float, end_s: float) -> dict[str, Any]:
    """For each state that the sitting ever forced: for how much of a trial, and to what."""
    seconds: dict[str, Counter[str]] = defaultdict(Counter)
    for each in forced:
        overlap_s = min(each.end_s, end_s) - max(each.start_s, start_s)
        seconds[each.state].update({each.label: overlap_s} if overlap_s > 0 else {})
    row: dict[str, Any] = {}
    for state, by_label in seconds.items():
        row[f"{state}.forced"] = by_label.total() / (end_s - start_s) if by_label else 0.0
        row[f"{state}.forced_label"] = by_label.most_common(1)[0][0] if by_label else None
    return row


def mean(values: ArrayLike) -> float:
    """Of those that are not NaN; NaN if all are."""
    known = (values := np.asarray(values, float))[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan


def _spans(card: Card, trial: Span, settle_s: float) -> list[Span]:
    """Only the `state` features mean the same in a window shorter than the model's."""
    start_s, end_s = trial
    first_s = settled_s(trial, settle_s)
    if card.features and all(each.name.startswith("state.") for each in card.features):
        return tiles(first_s, end_s, card.window_s)
    if end_s - start_s < (1 - SHORT_SHARE) * card.window_s:
        return []
    return tiles(min(first_s, end_s - card.window_s), end_s, card.window_s)


def _columns(card: Card) -> dict[str, int]:
    """Each column's place in the model's output. With two labels the score says it all."""
    others = {f"p_{label}": place for place, label in enumerate(card.labels)}
    return {"score": card.labels.index(card.scored)} | (others if len(others) > 2 else {})


def _answer(model: Model, window: Window) -> dict[str, float]:
    inputs, state = Inputs.of(model.card), model.card.state
    if inputs.reason(window):
        return {f"{state}.abstained": 1.0}
    (output,) = model.probabilities(inputs.values(window)[None])
    answer = {f"{state}.{name}": output[place] for name, place in _columns(model.card).items()}
    return answer | {f"{state}.abstained": 0.0}
