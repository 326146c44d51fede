"""A person's epochs, eye movements and markers as tidy tables.

Each has a column `row`, the place of its trial among the person's, for the study to name it by.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from gazestate.config import Config
from gazestate.offline.replay import Rerun
from gazestate.offline.study.measures import Measured
from gazestate.offline.study.plan import OWN_PREFIX
from gazestate.offline.tables import state_table
from gazestate_drivers.inputs import NOTE_PREFIX, Marker
from gazestate_models.check.result import NOTE as CHECK_NOTE
from gazestate_models.features.detector import Event
from gazestate_models.sittings.copies import shown
from gazestate_models.sittings.markers import pairs
from gazestate_models.sittings.sitting import Part, Sitting

KINDS = {"fixations": Event.FIXATION, "saccades": Event.SACCADE, "blinks": Event.BLINK}


def export_table(
    name: str, sitting: Sitting, trials: Sequence[Measured], config: Config
) -> pl.DataFrame:
    if name == "markers":
        parts = [_markers(part, sitting, trials, config) for part in sitting.parts]
        return pl.concat(parts, how="diagonal")
    columns = [_epoch(each) if name == "epochs" else _events(each, KINDS[name]) for each in trials]
    counts = [len(next(iter(each.values()))) for each in columns]
    joined = {key: np.concatenate([each[key] for each in columns]) for key in columns[0]}
    return pl.DataFrame({"row": np.repeat(np.arange(len(trials)), counts)} | joined).fill_nan(None)


def _epoch(trial: Measured) -> dict[str, Any]:
    pupil, row = trial.epoch.pupil, trial.row
    assert trial.gaze_deg is not None
    return {
        "time_s": trial.time_s,
        "pupil": pupil,
        "pupil_relative": pupil / row["pupil_reference"] - 1,
        "pupil_change": pupil - row["pupil_baseline"],
        "measured": trial.epoch.measured,
        "gaze_x_deg": trial.gaze_deg[:, 0],
        "gaze_y_deg": trial.gaze_deg[:, 1],
    }


def _events(trial: Measured, kind: Event) -> dict[str, Any]:
    events = trial.events[kind]
    columns = {"start_s": events.start_t, "duration_s": events.duration_s}
    if kind is Event.FIXATION:
        columns["x_deg"], columns["y_deg"] = events.at_deg.T
    elif kind is Event.SACCADE:
        columns["amplitude_deg"] = events.amplitude_deg
        columns["from_x_deg"], columns["from_y_deg"] = events.at_deg.T
        columns["to_x_deg"], columns["to_y_deg"] = events.to_deg.T
    return columns


def _markers(
    part: Part, sitting: Sitting, trials: Sequence[Measured], config: Config
) -> pl.DataFrame:
    """Those between trials too, and the daemon's own, each with the last states before it."""
    daemons = [each for each in part.survey.inputs if isinstance(each, Marker)]
    markers = [
        each
        for each in sorted([*part.survey.markers, *daemons], key=lambda each: each.t)
        if not each.text.startswith(NOTE_PREFIX + CHECK_NOTE)
    ]
    if not markers:
        return pl.DataFrame(schema={"row": int, "file": str, "t": float, "marker": str})
    spans = pl.DataFrame(
        [(each.trial.start_s - part.offset_s, each.trial.end_s - part.offset_s) for each in trials],
        {"start_s": float, "end_s": float},
        orient="row",
    )
    is_inside = pl.col("t") < pl.col("end_s")
    table = (
        pl.DataFrame([(each.t, each.text) for each in markers], ["t", "marker"], orient="row")
        .join_asof(spans.with_row_index("row").sort("start_s"), left_on="t", right_on="start_s")
        .select(
            row=pl.when(is_inside).then(pl.col("row").cast(int)),
            file=pl.lit(shown(part.path)),
            t="t",
            time_s=pl.when(is_inside).then(pl.col("t") - pl.col("start_s")),
            marker="marker",
        )
    )
    states = state_table(Rerun(part.path, config).messages())
    states = states.drop("seq", "marker", "rate_hz", strict=False)
    served = _as_served(table.join_asof(states, on="t"), sitting, part)

    ours = {*served.columns, "participant", "trial", "condition", "excluded", "made_by"}
    words = [pairs(each.text) for each in markers]
    keys = dict.fromkeys(key for each in words for key in each)
    own = [
        pl.Series(
            OWN_PREFIX * (key in ours) + key, [each.get(key) or None for each in words], pl.String
        )
        for key in keys
    ]
    return served.select(*table.columns, *own, pl.exclude(table.columns))


def _as_served(table: pl.DataFrame, sitting: Sitting, part: Part) -> pl.DataFrame:
    """A forced label takes the place of the person's own, which gets a column beside it."""
    times_s = table["t"].to_numpy() + part.offset_s
    for state in dict.fromkeys(each.state for each in sitting.forced):
        if (label := f"{state}.label") not in table.columns:
            continue
        labels = np.full(len(table), None, object)
        for each in sitting.forced:
            if each.state == state:
                labels[slice(*times_s.searchsorted((each.start_s, each.end_s)))] = each.label
        forced = pl.Series(labels.tolist(), dtype=pl.String)
        table = table.with_columns(
            pl.coalesce(forced, label).alias(label),
            forced.is_not_null().alias(f"{state}.forced"),
            pl.col(label).alias(f"{state}.own_label"),
        )
    return table
