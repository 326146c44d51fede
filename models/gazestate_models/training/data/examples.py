"""A corpus's labelled windows as arrays, computed by the engine that will serve the model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.samples import Floats, Mask
from gazestate_models.engine.model_inputs import Inputs, Values
from gazestate_models.engine.offline import windows_at
from gazestate_models.parallel import run_all
from gazestate_models.sittings.sitting import Sitting
from gazestate_models.training.data.corpus import Corpus

Labels = NDArray[np.intp]
Texts = NDArray[np.str_]


@dataclass(frozen=True)
class WindowSet:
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
    """One row a window, in order of sitting and time."""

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
        windows = corpus.windows
        examples = cls(
            corpus,
            truth=np.array([corpus.labels.index(label) for label in windows["label"]]),
            sitting=windows["sitting"].to_numpy(),
            trial=windows["sitting", "trial"].to_struct().rle_id().cast(int).to_numpy(),
            task=np.array(windows["task"].to_list()),
            end_s=windows["end_s"].to_numpy(),
        )
        wanted = list(dict.fromkeys(wanted))
        calls = [(each, corpus.ends_s(n), wanted) for n, each in enumerate(corpus.sittings)]
        parts = run_all(_extract, calls, "Computing features", jobs) if wanted else []
        for inputs in wanted:
            values, reasons = zip(*(part.pop(inputs) for part in parts), strict=True)
            examples.values[inputs] = np.concatenate(values)
            examples.reasons[inputs] = np.concatenate(reasons)
        return examples

    def __len__(self) -> int:
        return len(self.truth)

    def batch(self, inputs: Inputs) -> WindowSet:
        values, copies = self.values[inputs], self.copies.get(inputs)
        return WindowSet(inputs, values, self.truth, self.trial, self.task, self.study, copies)

    @property
    def study(self) -> Texts:
        return np.array([each.study for each in self.corpus.sittings])[self.sitting]

    @property
    def name(self) -> Texts:
        """The person's name without the study's, as another study may use it too."""
        names = [each.person.removeprefix(f"{each.study}/") for each in self.corpus.sittings]
        return np.array(names)[self.sitting]

    @property
    def person(self) -> Texts:
        return np.array([each.person for each in self.corpus.sittings])[self.sitting]


def _extract(
    sitting: Sitting, ends_s: Floats, wanted: list[Inputs]
) -> dict[Inputs, tuple[Values, Texts]]:
    rows: dict[Inputs, list[tuple[Values, str]]] = {inputs: [] for inputs in wanted}
    for window_s in {inputs.window_s for inputs in wanted}:
        for window in windows_at(sitting.items(), ends_s.tolist(), window_s):
            for inputs in wanted:
                if inputs.window_s == window_s:
                    rows[inputs].append((inputs.values(window), inputs.reason(window) or ""))
    return {
        inputs: (np.stack([values for values, _ in found]), np.array([why for _, why in found]))
        for inputs, found in rows.items()
    }
