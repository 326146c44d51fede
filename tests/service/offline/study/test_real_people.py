"""The study's results on real recordings, against plain pandas and against MNE."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from gazestate.offline.study.findings import Findings
from gazestate.offline.study.person import measure_person
from gazestate.offline.study.plan import Measuring
from gazestate_models.sittings.labelling import Labelling
from tests.needs import module
from tests.service.offline.study.made import plan


def findings_of(paths):
    people = [measure_person(path.stem, [path], plan("workload"), "study") for path in paths]
    return Findings(people, plan("workload"))


@pytest.fixture(scope="module")
def arithmetic(shared):
    return findings_of(sorted((shared / "corpora/arithmetic").glob("*.parquet")))


def test_nback_agrees_with_a_few_lines_of_pandas(shared):
    paths = sorted((shared / "corpora/nback").glob("*.parquet"))[:3]
    found = findings_of(paths)
    for label in ("low", "high"):
        plain = []
        for table in map(pd.read_parquet, paths):
            pupil = table[["left_pupil_px", "right_pupil_px"]].mean(axis=1)
            plain.append(pupil[table.workload == label].groupby(table.segment).mean().mean())
        assert found.means("pupil", label) == pytest.approx(plain, rel=0.015)
    assert found.comparisons[0]["people_higher"] == 3


def test_arithmetic_shows_in_effort_and_in_the_curve(arithmetic):
    trials = pd.DataFrame(arithmetic.kept)
    scored = trials.dropna(subset="effort.score")
    assert len(scored) > 0.9 * len(trials)
    assert roc_auc_score(scored.condition == "high", scored["effort.score"]) >= 0.72
    low, high = (curve for curve in arithmetic.curves if curve.level == "pupil_reference")
    late = slice(*low.time_s.searchsorted((4, 9)))
    assert ((high.mean - high.margin)[late] > (low.mean + low.margin)[late]).all()


def test_shuffled_conditions_are_significant_one_time_in_twenty(arithmetic):
    rng, p, corrected = np.random.default_rng(0), [], []
    for _ in range(60):
        people = []
        for person in arithmetic.everybody:
            labels = rng.permutation([row["condition"] for row in person.rows]).tolist()
            rows = [row | {"condition": x} for row, x in zip(person.rows, labels, strict=True)]
            people.append(replace(person, rows=rows, carried=[{}] * len(rows)))
        comparisons = Findings(people, arithmetic.plan).comparisons
        p += [row["p"] for row in comparisons]
        corrected.append(any(row["p_holm"] < 0.05 for row in comparisons))
    assert 0.025 < np.mean(np.array(p) < 0.05) < 0.075
    assert np.mean(corrected) < 0.12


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
    choices = {"labelling": Labelling("", start_marker="trial"), "exports": ("epochs",)}
    found = measure_person("p", [path], plan(**choices, measuring=Measuring(max_gap=3)), "study")
    theirs = mne_epochs(path, 6)
    epochs = found.exports["epochs"][: theirs.size]
    ours = epochs["pupil"].to_numpy().reshape(theirs.shape)
    errors, bridged = np.abs(ours / theirs - 1).ravel(), epochs["measured"].to_numpy() < 1
    assert len(theirs) == 12 and bridged.sum() > 100
    assert errors[~bridged].max() < 0.005
    assert np.median(errors[bridged]) < 0.005
    assert np.mean(errors < 0.01) > 0.96  # the rest are half blinks, which MNE keeps
    assert ours.mean(axis=1) == pytest.approx(theirs.mean(axis=1), rel=0.012)
