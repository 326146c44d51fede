"""The study's results on real recordings, against plain pandas and against MNE."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from gazestate.offline.study import effects
from tests.needs import module
from tests.service.offline.study.made import study


@pytest.fixture(scope="module")
def arithmetic(shared):
    return study(shared / "corpora/arithmetic", "workload")


def test_nback_agrees_with_a_few_lines_of_pandas_and_counts_what_it_tests(shared):
    paths = [shared / f"corpora/nback/p0{number}.parquet" for number in (1, 2, 3, 5, 6, 7)]
    found = study(paths, "workload", measure=["pupil_change_share", "pupil"])
    for label in ("low", "high"):
        plain = []
        for table in map(pd.read_parquet, paths):
            pupil = table[["left_pupil_px", "right_pupil_px"]].mean(axis=1)
            plain.append(pupil[table.workload == label].groupby(table.segment).mean().mean())
        means = found.conditions.filter(condition=label)["pupil"].to_list()
        assert means == pytest.approx(plain, rel=0.02)
    assert "30 of 30 trials, from 6 of 6 people" in str(found)
    assert found.effects["n", "trials"].row(0) == (6, 30)
    assert found.effects["p"][0] == pytest.approx(0.18, abs=0.03)


def test_arithmetic_shows_in_effort_in_the_curve_and_in_a_cluster(arithmetic):
    trials = arithmetic.trials.filter(pl.col("excluded").is_null())
    scored = trials.drop_nulls("effort.score")
    assert len(scored) > 0.9 * len(trials)
    assert roc_auc_score(scored["condition"] == "high", scored["effort.score"]) >= 0.72
    late = arithmetic.curves.filter(
        pl.col("time_s").is_between(4, 9), relative_to="pupil_reference"
    )
    assert (late.filter(condition="high")["ci_low"] > late.filter(condition="low")["ci_high"]).all()
    cluster = arithmetic.clusters.filter(pl.col("mass") > 0).row(0, named=True)
    assert (cluster["a"], cluster["b"]) == ("high", "low")
    assert 0.3 < cluster["start_s"] < 4 and cluster["end_s"] > 9


def test_shuffled_conditions_are_significant_one_time_in_twenty(arithmetic):
    """Over all measures, since the share of one would take a thousand shuffles."""
    findings, p = arithmetic._findings, []
    for seed in range(25):
        labels = pl.col("workload").shuffle(seed).over("participant")
        tested = {name: own.with_columns(labels) for name, own in findings.tested.items()}
        found, _ = effects.test_measures(
            tested, ["pupil"], findings.factors, dict.fromkeys(tested, "")
        )
        p += found["p"].drop_nulls().to_list()
    assert 0.015 < np.mean(np.array(p) < 0.05) < 0.09


@pytest.mark.parametrize(
    ("folder", "options", "said"),
    [
        ("eyelink_one_eye_dropped", {}, "The pupil did not clearly differ"),
        ("eyelink_eye_swapped", {}, "They share no eye"),
    ],
)
def test_an_eye_that_is_dropped_or_swapped_makes_no_effect(shared, folder, options, said):
    assert said in str(study(shared / "cases/more" / folder, **options))


def as_asc(table, path):
    """Real EyeLink samples back in EyeLink's format, with a message every 6 s."""
    lines = ["** CONVERTED FROM light.edf", "** DATE: Wed Mar  8 09:25:20 2023"]
    lines += ["** VERSION: EYELINK II 1", "MSG\t900 GAZE_COORDS 0.00 0.00 1919.00 1079.00"]
    lines += [
        "MSG\t900 RECCFG CR 250 2 1 L",
        "START\t1000 \tLEFT\tSAMPLES\tEVENTS",
        "PUPIL\tDIAMETER",
    ]
    lines += [
        f"{kind}\tGAZE\tLEFT\tRATE\t 250.00\tTRACKING\tCR\tFILTER\t2"
        for kind in ("EVENTS", "SAMPLES")
    ]
    sizes, lost_ms = table.left_pupil_au.fillna(0).tolist(), None
    for row, size in enumerate(sizes):
        ms = 1000 + 4 * row
        if size and lost_ms:
            lines.append(f"EBLINK L {lost_ms}\t{ms - 4}\t{ms - lost_ms}")
        lost_ms = None if size else lost_ms or ms
        lines += [f"MSG\t{ms} trial"] * (row % 1500 == 500)
        gaze = "960.0\t540.0" if size else ".\t."
        lines.append(f"{ms}\t{gaze}\t{size:.1f}\t...")
    path.write_text("\n".join([*lines, f"END\t{ms + 1} \tSAMPLES\tEVENTS\tRES\t45.0\t45.0\n"]))
    return path


def mne_epochs(path, duration_s):
    """(trials, steps) in 50 ms steps from 1 s before each trial."""
    mne = module("mne")
    with mne.utils.use_log_level("error"):
        raw = mne.io.read_raw_eyelink(path)
        mne.preprocessing.eyetracking.interpolate_blinks(raw, buffer=(0.05, 0.1))
        raw.pick("pupil").resample(1000, method="polyphase")
        events, _ = mne.events_from_annotations(raw, {"trial": 1})
        span = {"tmin": -1, "tmax": duration_s - 0.001, "baseline": None}
        epochs = mne.Epochs(raw, events, **span, reject_by_annotation=False).get_data()
    return epochs.reshape(len(epochs), -1, 50).mean(axis=2)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize("name", ["p09", "p13"])  # who blink most
def test_cleaning_and_epochs_agree_with_mne_on_eyelink_samples(shared, tmp_path, name):
    table = pd.read_parquet(shared / f"corpora/light-steps/{name}.parquet")
    path = as_asc(table, tmp_path / "light.asc")
    found = study(path, "marker", start_marker="trial", export="epochs", max_gap=3)
    theirs = mne_epochs(path, 6)
    epochs = found.epochs[: theirs.size]
    ours = epochs["pupil"].to_numpy().reshape(theirs.shape)
    errors, bridged = np.abs(ours / theirs - 1).ravel(), epochs["measured"].to_numpy() < 1
    assert len(theirs) == 12 and bridged.sum() > 100
    assert errors[~bridged].max() < 0.005
    assert np.median(errors[bridged]) < 0.005
    assert np.mean(errors < 0.01) > 0.96  # the rest are half blinks, which MNE keeps
    assert ours.mean(axis=1) == pytest.approx(theirs.mean(axis=1), rel=0.012)
