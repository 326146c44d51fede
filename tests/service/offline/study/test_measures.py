import numpy as np
import polars as pl
import pytest

from gazestate.offline.study import measures, participant
from gazestate.offline.study.plan import Measuring
from gazestate.offline.study.scores import tiles
from gazestate_drivers.errors import GazestateError
from gazestate_models.sittings import survey, trace
from tests.constructed import as_table, blink, still_eyes
from tests.service.offline.study.made import (
    FIRST_S,
    STARTS_S,
    column,
    measured,
    recording,
    without_eyes,
)

PUPILS = pl.col("left_pupil_mm", "right_pupil_mm")


def near(values, tolerance=0.003):
    return pytest.approx(values, abs=tolerance)


def test_each_trial_gets_the_pupil_that_it_was_made_with(tmp_path):
    found = measured(tmp_path, recording())
    assert column(found, "start_s") == near(STARTS_S)
    assert column(found, "pupil") == near([3, 3.3, 3.3, 3])
    assert column(found, "pupil_baseline") == near([3] * 4)
    assert column(found, "pupil_change_share") == near([0, 0.1, 0.1, 0])
    assert column(found, "pupil_relative") == near([0, 0.1, 0.1, 0])
    assert column(found, "pupil_valid") == near([1 - 0.2 / 8] * 4)
    assert column(found, "blink_rate_per_min") == near([60 / 8] * 4)
    assert column(found, "fixation_duration_s") == near([0.3] * 4, 0.06)
    assert None not in column(found, "ipa") + column(found, "ripa2")


def test_peak_latency_and_saccades_are_where_they_were_put(tmp_path):
    block = still_eyes(20, 250)
    block.pupil[:] += 0.3 * np.exp(-(((block.t - 8.5) / 2) ** 2))[:, None]
    block.gaze_deg[..., 0] = np.interp(block.t, [7, 7.03, 12, 12.04], [0, 4, 4, -4])[:, None]
    blink(block, 14, 14.2)
    load = np.where((block.t >= 5) & (block.t < 15), "a", "")
    found = measured(tmp_path, as_table(block, load=load), export="saccades,blinks,epochs")
    (row,) = found.trials.to_dicts()
    assert (row["pupil_peak"], row["pupil_peak_latency_s"]) == near((3.8, 3.5), 0.03)
    assert row["saccade_amplitude_deg"] == near(6, 0.05)
    assert found.saccades["start_s"].to_list() == near([2, 7], 0.01)
    assert found.saccades["to_x_deg"].to_list() == near([4, -4], 0.05)
    assert found.blinks.select("start_s", "duration_s").row(0) == near((9, 0.2), 0.04)
    epoch = found.epochs
    expected = 3.5 + 0.3 * np.exp(-(((epoch["time_s"].to_numpy() + 0.025 - 3.5) / 2) ** 2))
    assert (epoch["time_s"][0], len(epoch)) == (-1, 220)
    assert epoch["pupil"].to_numpy() == near(expected, 0.001)
    assert epoch["gaze_x_deg"][[30, 100, 210]].to_list() == near([0, 4, -4])
    assert epoch.filter(measured=0)["time_s"].to_list() == near(np.arange(8.95, 9.26, 0.05))


def test_scores_owe_nothing_to_the_trial_before(tmp_path):
    """Each trial follows one of the other kind, so a score that looks back is inverted."""
    found = measured(tmp_path, recording(loads=["easy", "hard"] * 4, pause_s=0))
    for name in ("workload.score", "effort.score"):
        easy, hard = column(found, name)[2::2], column(found, name)[1::2]
        assert min(hard) > max(easy) + 0.2, name


@pytest.mark.parametrize(
    ("pause_s", "asked", "kind", "baselines"),
    [
        (4, "auto", "window", [3, 3, 3, 3]),
        (0, "auto", "reference", [3, 3, 3, 3]),
        (0, "-1,0", "window", [3, 3, 3.3, 3]),
        (4, "2,3", "window", [3, 3.3, 3, 3.3]),
        (4, "8,9", "window", [None] * 4),
        (4, "reference", "reference", [3, 3, 3, 3]),
    ],
)
def test_the_baseline_keeps_out_of_other_trials_unless_set(
    tmp_path, pause_s, asked, kind, baselines
):
    found = measured(
        tmp_path,
        recording(loads=["easy", "hard"] * 2, pause_s=pause_s),
        baseline=asked,
    )
    assert set(column(found, "baseline")) == {kind}
    assert column(found, "pupil_baseline") == near(baselines, 0.005)


@pytest.mark.parametrize("text", ["", "1", "0,-1", "a,b", "-999,0", "nan,0"])
def test_a_baseline_that_is_none_is_refused(text):
    with pytest.raises(GazestateError, match="--baseline"):
        Measuring(baseline=text)


def test_a_file_for_each_condition_shares_one_reference_whatever_their_names(tmp_path):
    easy = recording(loads=["easy"] * 4)
    hard = recording(1, 3.3, 0, loads=["hard"] * 4)
    found = measured(tmp_path, easy, hard)
    scores = column(found, "workload.score")
    renamed = column(measured(tmp_path, hard, easy), "workload.score")
    assert renamed[4:] + renamed[:4] == scores
    assert min(scores[4:]) > max(scores[:4]) + 0.2
    assert len(set(column(found, "pupil_reference"))) == 1
    assert column(found, "order") == [None] * 8


def test_files_are_put_in_the_order_of_their_clocks(tmp_path):
    later = recording(loads=["hard"]).with_columns(pl.col("t") + 5000)
    found = measured(tmp_path, later, recording(loads=["easy"]))
    assert found.trials["condition", "order"].rows() == [("easy", 0), ("hard", 1)]


def test_the_rest_block_may_be_in_a_file_of_its_own(tmp_path):
    rest = recording(size_mm=2.5).drop("load").with_columns(phase=pl.lit("rest"))
    found = measured(tmp_path, recording(dilation=0), rest, reference="rest")
    assert column(found, "pupil_relative") == near([0.2] * 4)
    assert min(column(found, "workload.score")) > 0.7
    with pytest.raises(GazestateError, match="no such rest block"):
        measured(tmp_path, recording(), reference="rest")


def test_blinks_are_found_without_gaze_and_without_their_rows(tmp_path):
    whole = recording()
    for table in (
        whole.select("t", PUPILS, "load"),
        whole.filter(pl.col("left_pupil_mm").is_not_nan()),
    ):
        found = measured(tmp_path, table)
        assert column(found, "blink_rate_per_min") == near([7.5] * 4)
        assert column(found, "pupil_valid") == near([0.975] * 4)


def test_dropped_rows_are_no_blinks_on_a_tracker_that_marks_its_blinks(tmp_path):
    found = measured(
        tmp_path,
        recording().filter(
            ~((pl.col("t") - FIRST_S) % 12).is_between(6, 6.2) | (pl.col("t") < FIRST_S)
        ),
    )
    assert column(found, "blink_rate_per_min") == near([60 / 7.8] * 4, 0.05)


def test_a_half_blink_is_removed_and_a_light_reflex_is_not(tmp_path):
    block = still_eyes(10, 500, pupil=4)
    reflex = np.interp(block.t, [5, 5.9, 9], [1, 0.65, 0.9])
    half_blink = np.interp(block.t, [2, 2.06, 2.18], [1, 0.6, 1])
    block.pupil[:] *= (reflex * half_blink)[:, None]
    found = measured(tmp_path, as_table(block, load=np.full(len(block), "a")), export="epochs")
    epoch = found.epochs.filter(pl.col("time_s") >= 0)
    assert epoch["pupil"].to_numpy() == near(4 * reflex.reshape(-1, 25).mean(axis=1))
    assert epoch.filter(pl.col("time_s").is_between(3, 9))["measured"].min() == 1


def test_gaze_on_a_wrong_scale_is_named_and_not_measured(tmp_path):
    found = measured(tmp_path, recording().with_columns(pl.col("^.*_deg$") / 57.3))
    assert "radians" in found.notes[0]
    assert column(found, "saccade_amplitude_deg") == column(found, "attention.score") == [None] * 4
    assert column(found, "pupil") == near([3, 3.3, 3.3, 3])


def test_a_long_gap_is_not_bridged(tmp_path):
    table = without_eyes(recording(), FIRST_S + 1, FIRST_S + 3)
    epochs = [measured(tmp_path, table, max_gap=gap_s, export="epochs") for gap_s in (1, 3)]
    assert [each.epochs["pupil"].null_count() for each in epochs] == near([42, 0], 2)


def test_neither_pieces_nor_reading_again_change_a_measure(tmp_path, monkeypatch):
    whole = measured(tmp_path, recording(), features="state,marshall")
    monkeypatch.setattr(trace, "PIECE_S", 3)
    monkeypatch.setattr(trace, "LOOK_BACK_S", 1)
    monkeypatch.setattr(survey, "BATCH_SAMPLES", 1)
    monkeypatch.setattr(participant, "HELD_SAMPLES", 0)
    pieces = measured(tmp_path, recording(), features="state,marshall")
    assert whole.trials[1, "state.shifts"] and whole.trials[1, "marshall.divergence_mean"]
    assert pieces.trials.rows() == [pytest.approx(row, abs=0.03) for row in whole.trials.rows()]


def test_a_long_trials_features_are_joined_from_its_parts(tmp_path, monkeypatch):
    whole = measured(tmp_path, recording(), features="summary").trials.row(1, named=True)
    monkeypatch.setattr(measures, "MAX_FEATURES_S", 3)
    joined = measured(tmp_path, recording(), features="summary").trials.row(1, named=True)
    assert joined != whole
    for name in (
        "blink_quantity",
        "fixations_total_duration",
        "pupil_diameter_range",
        "pupil_diameter_mean",
    ):
        assert joined[f"summary.{name}"] == pytest.approx(whole[f"summary.{name}"], rel=0.02)


@pytest.mark.parametrize("duration_s", [0.5, 10, 10.4, 19, 173])
def test_tiles_stay_inside_their_trial_and_cover_it(duration_s):
    starts, ends = np.array(tiles(5, 5 + duration_s, 10)).T
    assert starts[0] >= 5 and ends[-1] == 5 + duration_s
    assert ends - starts == near(min(duration_s, 10))
    assert (starts - np.r_[5, ends[:-1]]).max() <= 1


@pytest.mark.parametrize(
    ("rules", "excluded"),
    [
        ({}, [None, "min_valid", None, None]),
        ({"min_valid": 0.2}, [None] * 4),
        ({"min_trials": 2}, [None, "min_valid", "min_trials", None]),
        ({"max_excluded": 0.2}, ["max_excluded", "min_valid", "max_excluded", "max_excluded"]),
        ({"min_duration": 9}, ["min_duration"] * 4),
        ({"exclude": ["p1:4"]}, [None, "min_valid", None, "exclude"]),
        ({"min_valid": 0, "exclude": ["p1"]}, ["exclude"] * 4),
    ],
)
def test_each_rule_excludes_what_it_says(tmp_path, rules, excluded):
    found = measured(tmp_path, without_eyes(recording(), STARTS_S[1], STARTS_S[1] + 5), **rules)
    assert column(found, "excluded") == excluded
    assert set(found.exclusions["rule"]) >= set(excluded) - {None}


def test_a_blink_in_the_baseline_is_bridged_as_the_methods_say(tmp_path):
    found = measured(tmp_path, without_eyes(recording(), STARTS_S[1] - 0.8, STARTS_S[1] - 0.2))
    assert column(found, "pupil_change_share") == near([0, 0.1, 0.1, 0])
    assert "interpolated linearly, also in baselines" in found.methods


def test_one_empty_row_erases_no_blink(tmp_path):
    table = without_eyes(recording().filter(pl.col("left_pupil_mm").is_not_nan()), 10, 10)
    assert table["left_pupil_mm"].null_count() == 1
    assert column(measured(tmp_path, table), "blink_rate_per_min") == near([7.5] * 4)


def test_a_trial_has_one_blink_rate(tmp_path):
    found = measured(tmp_path, recording(), features="events", export="blinks")
    assert column(found, "blink_rate_per_min") == near(60 * found.trials["events.blink_rate_hz"])
    assert len(found.blinks) == 4


@pytest.mark.parametrize("every", [3, 6])
def test_a_pupil_that_is_measured_more_slowly_than_gaze_is_not_lost(tmp_path, every):
    slow = recording().with_columns(pl.when(pl.int_range(pl.len()) % every == 0).then(PUPILS))
    found = measured(tmp_path, slow)
    assert min(column(found, "pupil_valid")) > 0.95
    assert column(found, "pupil") == near([3, 3.3, 3.3, 3])


def one_eye_for(load, lost_eye, seed):
    """Two minutes, so that no stretch that is cleaned at once holds another file's samples."""
    table = recording(seed, dilation=0, loads=[load] * 8)
    table = table.with_columns(pl.col("left_pupil_mm") * 1.2)
    return table.drop(f"^{lost_eye}_.*$")


def test_an_eye_that_is_missing_after_a_pause_changes_nothing(tmp_path):
    later = one_eye_for("hard", "left", 1).with_columns(pl.col("t") + 200)
    found = measured(tmp_path, one_eye_for("easy", "neither", 0), later)
    assert column(found, "pupil") == near([3.3] * 16)
    assert column(found, "workload.score") == near([0.5] * 16, 0.05)


def test_conditions_that_share_no_eye_are_not_compared(tmp_path):
    found = measured(tmp_path, one_eye_for("easy", "right", 0), one_eye_for("hard", "left", 1))
    assert "They share no eye" in str(found)
    assert column(found, "excluded").count("other_eye") == 8
    assert found.comparisons.is_empty() and not found.is_complete


@pytest.mark.parametrize(
    ("rate_hz", "noise_deg", "reason"), [(60, 0, None), (30, 0, "slower"), (60, 0.5, "noisy")]
)
def test_saccades_are_left_out_where_the_tracker_cannot_see_them(
    tmp_path, rate_hz, noise_deg, reason
):
    table = recording(rate_hz=rate_hz)
    noise = np.random.default_rng(0).normal(0, noise_deg, len(table))
    found = measured(tmp_path, table.with_columns(pl.col("^.*_x_deg$") + noise))
    left_out = [note for note in found.notes if "saccades are left out" in note]
    assert found.trials["saccade_amplitude_deg"].null_count() == (4 if reason else 0)
    assert reason in left_out[0] if reason else not left_out
    assert None not in column(found, "blink_rate_per_min")


def test_a_luminance_that_changes_in_every_row_is_averaged(tmp_path):
    flicker = 100 + 20 * (pl.col("t") * 40).sin() + 50 * pl.col("load").eq_missing("hard")
    found = measured(tmp_path, recording().with_columns(luminance_cd_m2=flicker))
    assert column(found, "luminance_cd_m2") == near([100, 150, 150, 100], 3)
