"""Judges the label as an application gets it: every second, with its warm-up, dwell and gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.samples import Floats, Mask
from gazestate_models.features.series import ROUNDING_S
from gazestate_models.features.window import PAUSE_S
from gazestate_models.parallel import run_each
from gazestate_models.settings import Settings
from gazestate_models.training.data.corpus import Corpus, Sitting
from gazestate_models.training.data.examples import Examples, Labels, Texts
from gazestate_models.training.evaluation import metrics
from gazestate_models.training.evaluation.baseline import Baseline
from gazestate_models.training.evaluation.figures import NO_ANSWER, Figure, Served
from gazestate_models.training.evaluation.time_series import TimeSeries, engine_series
from gazestate_models.training.evaluation.validation import Predictions

LAGS_S = {"workload": 15.0, "effort": 4.0}
HOP_S = 1.0  # the scores are the same at any hop, and this one is quick
NEW_STRETCH_AFTER_S = 2.0  # of no samples, after which a model must find its feet again


@dataclass(frozen=True, slots=True)
class Serving:
    """How the engine is set, and which seconds count."""

    settings: Settings = field(default_factory=lambda: Settings(hop_s=HOP_S))
    lag_s: float | None = None  # into each label; by default as `LAGS_S`, or else one window
    warm_up_s: float = 60.0  # at the start of each recording

    @property
    def stale_s(self) -> float:
        """How long an application goes by the last state."""
        return max(PAUSE_S, self.settings.hop_s)

    def lag_in(self, corpus: Corpus) -> float:
        usual_s = LAGS_S.get(corpus.selection.labelling.name, corpus.selection.window_s)
        return usual_s if self.lag_s is None else self.lag_s


AS_SERVED = Serving()


@dataclass(frozen=True)
class Seconds:
    """A row for each whole second of the tested recordings."""

    window: Labels  # the example whose fold tests this second
    truth: Labels  # -1 where there is no label
    into_s: Floats  # since that label began, or the samples came back
    stretch: Labels  # numbers these stretches of one label
    warm: Mask
    probabilities: Floats
    label: Texts
    sending: Mask  # whether the tracker is
    changes: Labels  # of the label since the second before, to and from no label too

    def __getitem__(self, rows: Mask) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


def serve(
    examples: Examples, predictions: Sequence[Predictions], serving: Serving, jobs: int
) -> list[Seconds]:
    """For each candidate, every second as answered by the model of the fold that tests it."""
    sittings, labels = examples.corpus.sittings, examples.corpus.labels
    fold_of = np.full(len(examples), -1)
    fold_of[predictions[0].rows] = predictions[0].fold
    tested = np.unique(examples.sitting[fold_of >= 0]).tolist()
    folds = [sorted(set(fold_of[examples.sitting == number]) - {-1}) for number in tested]
    models = [[each.models[fold] for each in predictions for fold in own] for own in folds]
    calls = [(sittings[n], own, labels, serving) for n, own in zip(tested, models, strict=True)]

    parts: list[list[Seconds]] = [[] for _ in predictions]
    for number, own, by_model in zip(
        tested, folds, run_each(_time_series, calls, "Serving", jobs), strict=True
    ):
        sample_t = sittings[number].survey.t
        t = np.arange(0.0, sample_t[-1])
        window, truth, into_s, stretch = _timeline(examples, number, t)
        for index, series in enumerate(by_model):
            each_second = series.at(t, serving.stale_s)
            seconds = Seconds(
                window,
                truth,
                into_s,
                stretch * len(sittings) + number,
                t >= serving.warm_up_s,
                each_second.probabilities,
                each_second.labels,
                _is_sending(sample_t, t),
                np.bincount(t.searchsorted(_changes_t(series, sample_t, serving)), None, len(t)),
            )
            candidate, place = divmod(index, len(own))
            parts[candidate].append(seconds[fold_of[window] == own[place]])
    columns = (zip(*(vars(part).values() for part in each), strict=True) for each in parts)
    return [Seconds(*map(np.concatenate, each)) for each in columns]


def judge(
    seconds: Seconds, labels: Sequence[str], units: NDArray[Any], lag_s: float, seed: int
) -> Served | None:
    """None if no second counts. `units` has the person, or the trial, of each example."""
    counts = (seconds.truth >= 0) & seconds.warm & (seconds.into_s >= lag_s)
    if not counts.any():
        return None
    counted = seconds[counts]
    truth, draws = counted.truth, metrics.Bootstrap(units[counted.window], seed)
    probabilities = np.nan_to_num(counted.probabilities, nan=1 / len(labels))
    raised, due = counted.label == labels[-1], truth == len(labels) - 1
    leads = draws.mean(raised, due) - draws.mean(raised, ~due)
    alarms = counts & (seconds.label == labels[-1]) & (seconds.truth != len(labels) - 1)
    said = np.where(counted.label == "", NO_ANSWER, counted.label)
    words = [
        *labels[:-1],
        *sorted(set(said.tolist()) - {*labels, NO_ANSWER}),
        labels[-1],
        NO_ANSWER,
    ]
    delays_s = {label: _delays_s(seconds, number, label) for number, label in enumerate(labels)}
    return Served(
        seconds=len(truth),
        auc=Figure.of(
            metrics.auc(truth, probabilities), draws.interval(draws.auc(truth, probabilities))
        ),
        lead=Figure.of(leads[0], draws.interval(leads)),
        shares={
            labels[number]: {word: float(np.mean(said[truth == number] == word)) for word in words}
            for number in np.unique(truth)
        },
        abstained=float(np.mean(counted.label == "")),
        delay_s={k: float(np.nanmedian(s)) for k, s in delays_s.items() if np.isfinite(s).any()},
        reached={k: float(np.isfinite(s).mean()) for k, s in delays_s.items() if len(s)},
        false_alarms_per_minute=_per_minute(np.sum(alarms & ~np.roll(alarms, 1)), ~due),
        changes_per_minute=_per_minute(seconds.changes.sum(), seconds.warm & seconds.sending),
    )


def _time_series(
    sitting: Sitting,
    models: list[bytes | Baseline | None],
    labels: tuple[str, ...],
    serving: Serving,
) -> list[TimeSeries]:
    """A fold that had too little to learn from has no model."""
    archives = list(dict.fromkeys(model for model in models if isinstance(model, bytes)))
    found = engine_series(sitting, archives, labels, serving.settings) if archives else []
    series: dict[object, TimeSeries] = dict(zip(archives, found, strict=True))
    series[None] = TimeSeries(np.empty(0), np.empty((0, len(labels))), np.empty(0, str))
    series |= {m: m.series(sitting, labels) for m in set(models) if isinstance(m, Baseline)}
    return [series[model] for model in models]


def _is_sending(sample_t: Floats, times_s: Floats) -> Mask:
    latest_t = sample_t[(sample_t.searchsorted(times_s) - 1).clip(0)]
    return np.asarray(times_s - latest_t <= PAUSE_S)


def _changes_t(series: TimeSeries, sample_t: Floats, serving: Serving) -> Floats:
    """When an application sees the label change, go or come back, after the warm-up.

    A recording's own pauses are no fault of the model, so the time in them is passed over.
    """
    hop_s = serving.settings.hop_s
    t = np.arange(0, sample_t[-1] // 1, hop_s)
    t = t[(t >= serving.warm_up_s) & _is_sending(sample_t, t)]
    labels = series.at(t + ROUNDING_S, serving.stale_s).labels
    return np.asarray(t[1:][labels[1:] != labels[:-1]])


def _timeline(
    examples: Examples, number: int, seconds: Floats
) -> tuple[Labels, Labels, Floats, Labels]:
    """The first four columns of `Seconds` for one sitting."""
    sitting, rows = examples.corpus.sittings[number], np.flatnonzero(examples.sitting == number)
    t, (ends_s, trial_of) = sitting.survey.t, np.array(sitting.ends).T
    sample = (t.searchsorted(seconds, "right") - 1).clip(0)
    window = ends_s.searchsorted(seconds).clip(max=len(rows) - 1)
    truth, foreign = np.full(len(t), -1), np.zeros(len(seconds), bool)
    for index, trial in enumerate(sitting.trials):
        first, stop = t.searchsorted(np.array([trial.start_s, trial.end_s]) - ROUNDING_S)
        truth[first:stop] = examples.corpus.labels.index(trial.label)
        inside = slice(*sample.searchsorted((first, stop)))
        if len(own := np.flatnonzero(trial_of == index)):
            window[inside] = window[inside].clip(own[0], own[-1])
        # A trial too short for a window goes with the next one's fold, if that is of its task.
        foreign[inside] = examples.task[rows[window[inside]]] != trial.task

    starts = np.r_[True, (np.diff(truth) != 0) | (np.diff(t) > NEW_STRETCH_AFTER_S)]
    stretch = starts.cumsum()[sample] - 1
    running = (seconds < t[np.roll(starts, -1)][stretch]) & ~foreign
    return rows[window], np.where(running, truth[sample], -1), seconds - t[starts][stretch], stretch


def _delays_s(seconds: Seconds, number: int, label: str) -> Floats:
    """For each stretch of a label that began after the warm-up: until it was served, or NaN."""
    own = seconds[seconds.truth == number]
    begun = np.unique(own.stretch[own.warm & (own.into_s < 1)])
    right = own[own.label == label]
    delays_s = [right.into_s[right.stretch == stretch] for stretch in begun]
    return np.array([each.min() if len(each) else np.nan for each in delays_s])


def _per_minute(count: int, seconds: Mask) -> float | None:
    return float(60 * count / seconds.sum()) if seconds.any() else None
