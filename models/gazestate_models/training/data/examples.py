"""A corpus's labelled windows as arrays, computed by the engine that will serve the model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.samples import Mask
from gazestate_models.engine.model_inputs import Inputs, Values
from gazestate_models.engine.offline import windows_at
from gazestate_models.parallel import run_all
from gazestate_models.training.data.corpus import Corpus, Sitting

Labels = NDArray[np.intp]
Texts = NDArray[np.str_]


@dataclass(frozen=True)
class Batch:
    """What a method learns from, with a row for each window."""

    inputs: Inputs
    values: Values  # (windows, features) unscaled, or (windows, channels, size, size)
    truth: Labels
    trial: Labels
    task: Texts
    study: Texts
    copies: Values | None = None  # (windows, copies, features), of a method that made any

    def __getitem__(self, rows: Labels | Mask) -> Self:
        columns = {name: each[rows] for name, each in vars(self).items() if hasattr(each, "shape")}
        return replace(self, **columns)


@dataclass(frozen=True, slots=True)
class Examples:
    """One row a window, in order of recording and time."""

    corpus: Corpus
    truth: Labels  # indices into `corpus.labels`
    sitting: Labels  # indices into `corpus.sittings`
    trial: Labels  # numbered across the corpus
    task: Texts
    end_s: NDArray[np.float64]
    values: dict[Inputs, Values] = field(default_factory=dict)
    reasons: dict[Inputs, Texts] = field(default_factory=dict)  # empty where the engine answers
    copies: dict[Inputs, Values] = field(default_factory=dict)

    @classmethod
    def extract(cls, corpus: Corpus, wanted: Iterable[Inputs], jobs: int = 1) -> Self:
        rows = [
            (corpus.labels.index(sitting.trials[i].label), number, i, sitting.trials[i].task, end_s)
            for number, sitting in enumerate(corpus.sittings)
            for end_s, i in sitting.ends
        ]
        truth, sitting, trial, task, end_s = map(np.array, zip(*rows, strict=True))
        trial = np.unique(sitting * (trial.max() + 1) + trial, return_inverse=True)[1]
        examples = cls(corpus, truth, sitting, trial, task, end_s)

        wanted = list(dict.fromkeys(wanted))
        calls = [(each, wanted) for each in corpus.sittings]
        parts = run_all(_extract, calls, "Computing features", jobs) if wanted else []
        for inputs in wanted:
            values, reasons = zip(*(part.pop(inputs) for part in parts), strict=True)
            examples.values[inputs] = np.concatenate(values)
            examples.reasons[inputs] = np.concatenate(reasons)
        return examples

    def __len__(self) -> int:
        return len(self.truth)

    def batch(self, inputs: Inputs) -> Batch:
        values, copies = self.values[inputs], self.copies.get(inputs)
        return Batch(inputs, values, self.truth, self.trial, self.task, self.study, copies)

    @property
    def study(self) -> Texts:
        return np.array([each.who.study for each in self.corpus.sittings])[self.sitting]

    @property
    def name(self) -> Texts:
        """The person's name without the study's, as another study may use it too."""
        names = [
            each.who.person.removeprefix(f"{each.who.study}/") for each in self.corpus.sittings
        ]
        return np.array(names)[self.sitting]

    @property
    def person(self) -> Texts:
        return np.array([each.who.person for each in self.corpus.sittings])[self.sitting]


def _extract(sitting: Sitting, wanted: list[Inputs]) -> dict[Inputs, tuple[Values, Texts]]:
    rows: dict[Inputs, list[tuple[Values, str]]] = {inputs: [] for inputs in wanted}
    for window_s in {inputs.window_s for inputs in wanted}:
        for window in windows_at(sitting.items(), [end for end, _ in sitting.ends], window_s):
            for inputs in wanted:
                if inputs.window_s == window_s:
                    rows[inputs].append((inputs.values(window), inputs.reason(window) or ""))
    return {
        inputs: (np.stack([values for values, _ in found]), np.array([why for _, why in found]))
        for inputs, found in rows.items()
    }
