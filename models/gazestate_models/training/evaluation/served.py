"""Judges the label as an application gets it: every second, with its warm-up, dwell and gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazestate_drivers.samples import Floats, Mask
from gazestate_models.features.series import ROUNDING_S
from gazestate_models.features.tracking import PAUSE_S
from gazestate_models.parallel import run_each
from gazestate_models.settings import Settings
from gazestate_models.sittings.sitting import Sitting
from gazestate_models.training.data.corpus import Corpus
from gazestate_models.training.data.examples import Examples
from gazestate_models.training.evaluation import metrics
from gazestate_models.training.evaluation.figures import NO_ANSWER, Figure, Served
from gazestate_models.training.evaluation.time_series import series_of_each
from gazestate_models.training.evaluation.validation import Predictions

LAGS_S = {"workload": 15.0, "effort": 4.0}  # about how long each state takes to follow a change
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


def serve(
    examples: Examples, predictions: Sequence[Predictions], serving: Serving, jobs: int
) -> list[pl.DataFrame]:
    """For each candidate, a row for every second, answered by the model of the fold that tests it.

    Besides the columns of `_timeline`, it has `label`, `probabilities` and `changes`.
    """
    sittings, labels = examples.corpus.sittings, examples.corpus.labels
    fold_of = np.full(len(examples), -1)
    fold_of[predictions[0].rows] = predictions[0].fold
    tested = np.unique(examples.sitting[fold_of >= 0]).tolist()
    folds = [sorted(set(fold_of[examples.sitting == number]) - {-1}) for number in tested]
    models = [[each.models[fold] for each in predictions for fold in own] for own in folds]
    calls = [
        (sittings[n], own, labels, serving.settings) for n, own in zip(tested, models, strict=True)
    ]

    parts: list[list[pl.DataFrame]] = [[] for _ in predictions]
    for number, own_folds, by_model in zip(
        tested, folds, run_each(series_of_each, calls, "Serving", jobs), strict=True
    ):
        timeline = _timeline(examples, number, serving)
        t, fold = timeline["t"].to_numpy(), fold_of[timeline["window"]]
        # The states that count for changes, which may be several a second.
        states_t = np.arange(0, t[-1], serving.settings.hop_s)
        states_t = states_t[_is_steady(sittings[number], states_t, serving)]
        for index, series in enumerate(by_model):
            candidate, place = divmod(index, len(own_folds))
            said = series.at(states_t + ROUNDING_S, serving.stale_s).labels
            changes_t = states_t[1:][said[1:] != said[:-1]]
            each_second = series.at(t, serving.stale_s)
            seconds = timeline.with_columns(
                label=pl.Series(each_second.labels).replace("", NO_ANSWER),
                probabilities=each_second.probabilities,
                changes=np.bincount(t.searchsorted(changes_t), minlength=len(t)),
            )
            parts[candidate].append(seconds.filter(fold == own_folds[place]))
    return [pl.concat(each) for each in parts]


def judge(
    seconds: pl.DataFrame, labels: Sequence[str], units: NDArray[Any], lag_s: float, seed: int
) -> Served | None:
    """None if no second counts. `units` has the person, or the trial, of each example."""
    counts = pl.col("truth").is_not_null() & pl.col("warm") & (pl.col("into_s") >= lag_s)
    counted = seconds.filter(counts)
    if counted.is_empty():
        return None
    truth = counted["truth"].replace_strict(labels, range(len(labels))).to_numpy()
    probabilities = np.nan_to_num(counted["probabilities"].to_numpy(), nan=1 / len(labels))
    draws = metrics.Bootstrap(units[counted["window"]], seed)
    is_raised, is_due = (counted["label"] == labels[-1]).to_numpy(), truth == len(labels) - 1
    hit_rates, false_alarm_rates = draws.mean(is_raised, is_due), draws.mean(is_raised, ~is_due)

    is_false_alarm = counts & (pl.col("label") == labels[-1]) & (pl.col("truth") != labels[-1])
    false_alarms = seconds.select(is_false_alarm & ~is_false_alarm.shift(fill_value=False))
    delays = _delays(seconds, labels)
    return Served(
        seconds=len(counted),
        auc=Figure.drawn(draws.auc(truth, probabilities)),
        lead=Figure.drawn(hit_rates - false_alarm_rates),
        shares=_shares(counted, labels),
        abstained=np.mean((counted["label"] == NO_ANSWER).to_numpy()),
        delay_s=dict(delays.select("truth", "delay_s").drop_nulls().rows()),
        reached=dict(delays.select("truth", "reached").rows()),
        false_alarms_per_minute=_per_minute(false_alarms.sum().item(), np.sum(~is_due)),
        changes_per_minute=_per_minute(*seconds.select("changes", "steady").sum().row(0)),
    )


def _shares(counted: pl.DataFrame, labels: Sequence[str]) -> dict[str, dict[str, float]]:
    between = sorted(set(counted["label"]) - {*labels, NO_ANSWER})  # such as `medium`
    words = [*labels[:-1], *between, labels[-1], NO_ANSWER]
    shares = counted.group_by("truth").agg(
        (pl.col("label") == word).mean().alias(str(place)) for place, word in enumerate(words)
    )
    found = {true: dict(zip(words, values, strict=True)) for true, *values in shares.rows()}
    return {true: found[true] for true in labels if true in found}


def _delays(seconds: pl.DataFrame, labels: Sequence[str]) -> pl.DataFrame:
    """For each label, of its stretches that began after the warm-up: how soon it was served."""
    into_s, delay_s = pl.col("into_s"), pl.col("delay_s")
    return (
        seconds.drop_nulls("truth")
        .group_by("truth", "sitting", "stretch")
        .agg(
            is_whole=(pl.col("warm") & (into_s < 1)).any(),
            delay_s=into_s.filter(pl.col("label") == pl.col("truth")).min(),
        )
        .filter("is_whole")
        .group_by("truth")
        .agg(delay_s.median(), reached=delay_s.is_not_null().mean())
        .sort(pl.col("truth").cast(pl.Enum(labels)))
    )


def _is_warm(sitting: Sitting, times_s: Floats, serving: Serving) -> Mask:
    starts_s = np.array([part.offset_s + part.survey.t[0] for part in sitting.parts])
    own_start_s = starts_s[(starts_s.searchsorted(times_s, "right") - 1).clip(0)]
    return np.asarray(times_s - own_start_s >= serving.warm_up_s)


def _is_steady(sitting: Sitting, times_s: Floats, serving: Serving) -> Mask:
    """Warm, and while the tracker sends: a recording's own pauses are no fault of the model."""
    sample_t = sitting.t
    latest_t = sample_t[(sample_t.searchsorted(times_s) - 1).clip(0)]
    return np.asarray(_is_warm(sitting, times_s, serving) & (times_s - latest_t <= PAUSE_S))


def _timeline(examples: Examples, number: int, serving: Serving) -> pl.DataFrame:
    """A row for each whole second of a sitting.

    `window` is the example whose fold tests it, and `truth` its label, if any. `into_s` counts
    from when that label began or the samples came back, and `stretch` numbers those beginnings.
    """
    sitting, labels = examples.corpus.sittings[number], examples.corpus.labels
    rows = np.flatnonzero(examples.sitting == number)
    t, trial_of = sitting.t, examples.corpus.windows["trial"].to_numpy()[rows]
    seconds = np.arange(0.0, t[-1])
    sample = (t.searchsorted(seconds, "right") - 1).clip(0)
    window = examples.end_s[rows].searchsorted(seconds).clip(max=len(rows) - 1)
    truth, is_of_other_task = np.full(len(t), -1), np.zeros(len(seconds), bool)
    for index, trial in enumerate(sitting.trials):
        if trial.label not in labels:
            continue
        first, stop = t.searchsorted(np.array([trial.start_s, trial.end_s]) - ROUNDING_S)
        truth[first:stop] = labels.index(trial.label)
        inside = slice(*sample.searchsorted((first, stop)))
        if len(own := np.flatnonzero(trial_of == index)):
            window[inside] = window[inside].clip(own[0], own[-1])
        # A trial too short for a window goes with the next one's fold, if that is of its task.
        is_of_other_task[inside] = examples.task[rows[window[inside]]] != trial.task

    is_first = np.r_[True, (np.diff(truth) != 0) | (np.diff(t) > NEW_STRETCH_AFTER_S)]
    firsts_t, lasts_t = t[is_first], t[np.roll(is_first, -1)]
    stretch = is_first.cumsum()[sample] - 1
    is_running = (seconds < lasts_t[stretch]) & ~is_of_other_task
    true_numbers = pl.Series(np.where(is_running, truth[sample], -1))
    return pl.DataFrame(
        {
            "sitting": number,
            "t": seconds,
            "window": rows[window],
            "truth": true_numbers.replace_strict(range(len(labels)), labels, default=None),
            "into_s": seconds - firsts_t[stretch],
            "stretch": stretch,
            "warm": _is_warm(sitting, seconds, serving),
            "steady": _is_steady(sitting, seconds, serving),
        }
    )


def _per_minute(count: int, seconds: int | np.integer) -> float | None:
    return float(60 * count / seconds) if seconds else None
