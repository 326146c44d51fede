"""The default models as a method that `gazestate evaluate` can refit in every fold."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Floats
from gazestate_models.card import ATTENTION_BANDS, LOAD_BANDS, Bands, Feature, Signal
from gazestate_models.engine.model_inputs import Inputs
from gazestate_models.engine.offline import windows_at
from gazestate_models.parallel import run_all
from gazestate_models.sittings.sitting import Sitting
from gazestate_models.training.data.corpus import Corpus
from gazestate_models.training.data.examples import Examples, Labels, WindowSet
from gazestate_models.training.methods.augmentation import augmented
from gazestate_models.training.methods.logistic import Logistic, scaled

COPIES = 2  # each costs a pass of the engine
COPIES_WEIGHT = 0.5  # of all augmented copies of a window together
RIDGE = 1e-3  # only keeps the weights finite where the labels never overlap


@dataclass(frozen=True)
class Term:
    """A feature, and the range that its weight may take: the logit moved by one `scale`."""

    scale: float
    lowest: float = -np.inf
    highest: float = np.inf


@dataclass(frozen=True)
class Recipe:
    """Logistic regression with bounded weights, on each window and augmented copies of it."""

    labels: tuple[str, str]
    signal: Signal
    terms: Mapping[str, Term]
    relative: bool  # features of 0 mean "as usual for this person", and score 0.5
    bands: Bands
    name: str = "default"
    window_s: float = 10.0
    skips_first: bool = False  # a trial's first window ends before the pupil has followed

    def inputs(self, corpus: Corpus) -> Inputs:
        if corpus.labels != self.labels:
            raise GazestateError(
                f"The default method needs the labels {' and '.join(self.labels)}."
            )
        return Inputs(corpus.selection.window_s, (self.signal,), tuple(self.terms))

    def add_copies(self, examples: Examples, seed: int, jobs: int) -> None:
        """Put the augmented copies' features beside those of each window."""
        corpus = examples.corpus
        inputs = self.inputs(corpus)
        seeds = np.random.default_rng(seed).integers(2**32, size=(len(corpus.sittings), COPIES))
        calls = [(s, corpus.ends_s(n), inputs, seeds[n]) for n, s in enumerate(corpus.sittings)]
        examples.copies[inputs] = np.concatenate(run_all(_copies, calls, "Augmenting", jobs))

    def fit(self, batch: WindowSet, seed: int) -> Logistic:
        if self.skips_first:
            is_new_trial = np.diff(batch.trial) != 0
            is_first, is_last = np.r_[True, is_new_trial], np.r_[is_new_trial, True]
            batch = batch[~is_first | is_last]  # a trial's only window stays
        assert batch.copies is not None
        # (windows, 1 + copies, features), NaN where the engine would abstain
        values, y = np.hstack((batch.values[:, None], batch.copies)), batch.truth
        centres = np.zeros(len(self.terms)) if self.relative else np.nanmean(values[:, 0], axis=0)
        features = [
            Feature(name=name, centre=centre, scale=term.scale)
            for (name, term), centre in zip(self.terms.items(), centres, strict=True)
        ]
        shares = ~np.isnan(values).all(axis=2) * np.r_[1, [COPIES_WEIGHT / COPIES] * COPIES]
        shares /= 2 * np.bincount(y, shares.sum(axis=1))[y, None]  # both labels count alike
        rows = np.dstack((scaled(values, features), np.ones(shares.shape)))
        signs = 2.0 * y[:, None] - 1

        def loss(weights: Floats) -> float:
            misfit = np.logaddexp(0, -signs * (rows @ weights))
            return float((shares * misfit).sum() + RIDGE * weights[:-1] @ weights[:-1])

        bounds = [(term.lowest, term.highest) for term in self.terms.values()]
        bounds.append((0, 0) if self.relative else (-np.inf, np.inf))
        # Rounding keeps the shipped file the same on other processors.
        *weights, bias = minimize(loss, np.zeros(len(bounds)), bounds=bounds).x.round(3)
        return Logistic(features, np.array(weights), bias)


def _copies(sitting: Sitting, ends_s: Floats, inputs: Inputs, seeds: Labels) -> Floats:
    values = np.full((len(ends_s), len(seeds), len(inputs.names)), np.nan)
    for copy, seed in enumerate(seeds):
        windows = windows_at(augmented(sitting.items(), seed), ends_s.tolist(), inputs.window_s)
        for row, window in enumerate(windows):
            if not inputs.reason(window):
                values[row, copy] = inputs.values(window)
    return values


RECIPES = {
    # Blinks, unrest, the trend and time on task each help in one study and hurt in another.
    "workload": Recipe(
        ("low", "high"),
        "pupil",
        {"state.pupil_rise": Term(0.05, lowest=0)},
        relative=True,
        bands=LOAD_BANDS,
    ),
    "effort": Recipe(
        ("low", "high"),
        "pupil",
        {"state.pupil_surge": Term(0.05, lowest=0)},
        relative=True,
        bands=LOAD_BANDS.model_copy(update={"dwell": "effort_dwell_s"}),
        window_s=3.0,
        skips_first=True,
    ),
    "attention": Recipe(
        ("external", "internal"),
        "gaze",
        {
            "state.shifts": Term(0.3, highest=0),
            "state.large_shifts": Term(0.3, highest=0),
            # Dropouts look like blinks, so closure alone must not reach `internal`.
            "state.eyes_closed": Term(0.15, lowest=0, highest=0.6),
            "state.flicker": Term(0.2, highest=0),
        },
        relative=False,
        bands=ATTENTION_BANDS,
    ),
}
