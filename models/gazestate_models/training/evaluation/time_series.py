"""What an application would have been told about one state through a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gazestate_drivers.inputs import ModelSwap
from gazestate_drivers.samples import Floats
from gazestate_models.engine import Engine
from gazestate_models.features.tracking import PAUSE_S
from gazestate_models.model_file import Model
from gazestate_models.settings import Settings
from gazestate_models.sittings.sitting import Sitting
from gazestate_models.training.data.examples import Texts
from gazestate_models.training.evaluation.baseline import CLEAR_RISE, Baseline

Answerer = bytes | Baseline | None  # a model file, or none in a fold with too little to learn from


@dataclass(frozen=True, slots=True)
class TimeSeries:
    t: Floats  # rising, in seconds since the first sample
    probabilities: Floats  # (n, labels of the corpus); NaN for an abstention
    labels: Texts  # as served; empty for an abstention

    @classmethod
    def of_baseline(cls, baseline: Baseline, sitting: Sitting, labels: tuple[str, ...]) -> Self:
        t, rises = baseline.rises(sitting)
        served = np.select([rises < -CLEAR_RISE, rises > CLEAR_RISE], labels, "medium")
        return cls(t, np.column_stack((0.5 - rises, 0.5 + rises)).clip(0, 1), served)

    def at(self, times_s: Floats, stale_s: float = PAUSE_S) -> Self:
        """The newest answer at each time, or an abstention if that is stale."""
        newest = self.t.searchsorted(times_s, "right")
        newest[times_s - np.r_[-np.inf, self.t][newest] > stale_s] = 0
        none = np.full((1, self.probabilities.shape[1]), np.nan)
        probabilities, labels = np.r_[none, self.probabilities], np.r_[[""], self.labels]
        return type(self)(times_s, probabilities[newest], labels[newest])


def series_of_each(
    sitting: Sitting, models: Sequence[Answerer], labels: tuple[str, ...], settings: Settings
) -> list[TimeSeries]:
    """A worker's job."""
    archives = list(dict.fromkeys(model for model in models if isinstance(model, bytes)))
    series: dict[Answerer, TimeSeries] = {}
    if archives:
        series.update(zip(archives, _from_engine(sitting, archives, labels, settings), strict=True))
    for baseline in {model for model in models if isinstance(model, Baseline)}:
        series[baseline] = TimeSeries.of_baseline(baseline, sitting, labels)
    series[None] = TimeSeries(np.empty(0), np.empty((0, len(labels))), np.empty(0, str))
    return [series[model] for model in models]


def _from_engine(
    sitting: Sitting, archives: Sequence[bytes], labels: Sequence[str], settings: Settings
) -> list[TimeSeries]:
    """Each model's time series, from one pass of the engine that serves them all side by side."""
    names = [str(number) for number in range(len(archives))]
    engine = Engine(map(_as_state, map(Model, archives), names), settings, follows_gaze=False)
    items = (item for item in sitting.items() if not isinstance(item, ModelSwap))
    times_s, unknown = [], dict.fromkeys(labels, np.nan)
    rows: dict[str, list[list[float]]] = {name: [] for name in names}
    served: dict[str, list[str]] = {name: [] for name in names}
    for message in engine.run(items):
        if message["type"] == "state":
            times_s.append(message["t"])
            for name in names:
                estimate = message["states"][name]
                probabilities = estimate["probabilities"] or unknown
                rows[name].append([probabilities[label] for label in labels])
                served[name].append(estimate["label"] or "")
    t = np.array(times_s)
    return [
        TimeSeries(t, np.reshape(rows[name], (-1, len(labels))), np.array(served[name], str))
        for name in names
    ]


def _as_state(model: Model, state: str) -> Model:
    """The engine serves one model a state."""
    model.card = model.card.model_copy(update={"state": state})
    return model
