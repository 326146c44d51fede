"""Inputs in the layouts of other labs' files and of bug reports, against their right values."""

import numpy as np
import polars as pl
import pytest
from numpy import nan
from pytest import approx

import gazestate
from gazestate.offline.inspection import inspect_source
from gazestate_drivers.errors import PupilSizeError, RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers import find_recordings
from gazestate_drivers.readers.timeline import typical_step_s
from tests.drivers.readers.made import read

# Samples, rate, median pupils, markers, person
EXPORTS = {
    "gazepoint_resaved_all_gaze.csv": (300, 60, [3.5, 3.4], 0, None),
    "gazepoint_no_pupil_all_gaze.csv": (300, 60, [nan, nan], 0, None),
    "tobii_studio3.tsv": (480, 60, [3.5, 3.4], 4, "P01"),
    "tobii_pro_lab.xlsx": (300, 60, [3.5, 3.4], 0, "P1"),
    "eprime": (420, 60, [3.5, 3.4], 0, "1"),
    "imotions_old.txt": (300, 60, [3.5, 3.4], 0, "p1"),
    "imotions_new.csv": (300, 60, [3.5, 3.4], 1, None),
    "varjo_base.csv": (300, 100, [0.3, 0.3], 0, None),
}
# The options, the number of trials and their length. In each, hard is 10% wider.
STUDIES = {
    "marker_na": ({"condition": "load", "marker": ["easy=easy", "hard=hard"]}, 12, 3),
    "tobii_pupil_every_third": (
        {"condition": "load", "marker": ["easy=easy*", "hard=hard*"]},
        6,
        3.33,
    ),
    "eyelink_trial_var": ({"condition": "condition"}, 6, 3),
    "long_table.csv": ({"condition": "condition"}, 12, 3),
    "dataviewer_report": ({"condition": "condition", "pupil_size": "area"}, 6, 3),
    "bids_starttime_tracker_clock": ({"condition": "trial_type"}, 2, 10),
}


@pytest.fixture
def more(shared):
    return shared / "cases/more"


def problems(path):
    report = inspect_source(str(path), ScreenHints(), 1)
    return {each["problem"]: each["cause"] for each in report["problems"]}


@pytest.mark.parametrize("name", EXPORTS)
def test_common_exports_need_no_map(more, name):
    samples, rate_hz, pupils, markers, person = EXPORTS[name]
    got = read(more / name)
    assert (len(got.t), len(got.markers), got.recording.person) == (samples, markers, person)
    assert 1 / typical_step_s(got.t) == approx(rate_hz, rel=0.002)
    assert np.median(got.pupil, axis=0) == approx(pupils, abs=0.002, nan_ok=True)
    assert np.isfinite(got.gaze).all()
    assert not got.recording.dropped
    if screen := got.recording.screen:  # gaze goes equally far to either side of the centre
        shares = screen.to_px(got.gaze[:, 0]) / screen.size_px
        side = 0 if name.endswith("xlsx") else 0.1
        assert np.percentile(shares[:, 0] - 0.5, [10, 90]) == approx([-side, side], abs=0.025)
        assert shares[:, 1] == approx(0.5, abs=0.01)


def test_tobii_studios_screen_and_e_primes_trials(more):
    assert read(more / "tobii_studio3.tsv").recording.screen.size_px == (1280, 1024)
    assert gazestate.read(more / "eprime").samples["trial"].unique().sort().to_list() == [1, 2]


def test_varjos_gaze_is_its_direction(more):
    got = read(more / "varjo_base.csv")
    assert (got.unit, {*got.gaze[..., 0].round().flat}) == ("au", {-14, 0, 14})
    assert got.gaze[..., 1] == approx(-10, abs=0.3)


@pytest.mark.parametrize("name", STUDIES)
def test_hard_is_a_tenth_wider(more, name):
    options, count, duration_s = STUDIES[name]
    trials = gazestate.study(more / name, **options).trials
    assert (len(trials), trials["excluded"].count()) == (count, 0)
    assert trials["duration_s"].to_list() == approx([duration_s] * count, abs=0.01)
    means = dict(trials.group_by(options["condition"]).agg(pl.col("pupil").mean()).rows())
    assert means["hard"] / means["easy"] == approx(1.1, abs=0.002)


def test_markers_and_people(more):
    assert len(read(more / "marker_na/p01.csv").markers) == 8
    bids = read(more / "bids_starttime_tracker_clock")
    assert [t - bids.t[0] for t, _ in bids.markers] == [2, 15]
    people = [*map(read, find_recordings(more / "long_table.csv"))]
    assert [each.recording.person for each in people] == ["p1", "p2", "p3"]
    assert 1 / typical_step_s(people[2].t) == approx(50)
    report = read(more / "dataviewer_report/p01.txt.gz", screen=ScreenHints(pupil_size="area"))
    assert [text for _, text in report.markers] == ["stim_on"] * 2


def test_a_size_that_may_be_an_area_is_asked_about(more):
    with pytest.raises(PupilSizeError, match="--pupil-size area"):
        gazestate.study(more / "dataviewer_report", condition="condition")


def test_markers_far_away_are_a_problem_and_fixating_is_none(more):
    assert "All 3 markers" in problems(more / "xdf_markers_far_away.xdf")["markers_outside"]
    assert "gaze_unit" not in problems(more / "eyelink_fixating.asc.gz")
    reasons = gazestate.analyze(more / "eyelink_fixating.asc.gz")["attention.reason"]
    assert {*reasons} == {"warming_up", None}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("eyelink_samples_only.asc", "EyeLink samples.*edf2asc again with both"),
        ("pygaze_tobii_blocks.tsv", "line 156 repeats the header.*PyGaze.*Save each block"),
        ("glasses2", "Glasses 2.*Tobii Pro Lab"),
    ],
)
def test_rarer_formats_are_named_with_the_way_out(more, name, said):
    with pytest.raises(RecordingError, match=said):
        read(more / name)
