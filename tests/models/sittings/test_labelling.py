import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Marker
from gazestate_models.engine.offline import windows_at
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trial_log import TrialLog
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.data.windows import window_ends
from tests.constructed import as_table, sitting, still_eyes, write_study


def markers(*texts):
    marked = [Marker(10.0 * number, text) for number, text in enumerate(texts)]
    return Survey.of([still_eyes(99, 10), *marked])


def spans(labelling, survey):
    return [(each.start_s, round(each.end_s), each.label) for each in labelling.trials(survey)]


def find(paths, labelling=None, **options):
    return Corpus.find(paths, Selection(labelling or Labelling("fatigue"), **options))


@given(
    runs=st.lists(
        st.tuples(
            st.sampled_from(["a", "b", ""]), st.integers(2, 200), st.sampled_from([0, 0, 1.2])
        ),
        min_size=1,
        max_size=6,
    ),
    stride_s=st.sampled_from([0.3, 2]),
)
def test_a_window_never_spans_two_labels_or_a_gap(tmp_path_factory, runs, stride_s):
    names, counts, gaps_s = zip(*runs, strict=True)
    labels = np.repeat(names, counts)
    block = still_eyes(len(labels) / 40, 40)
    block.t[:] += 1000 + np.repeat(np.cumsum(gaps_s), counts)
    block.t[:] += np.random.default_rng(0).uniform(0, 0.005, len(block))
    block.gaze_deg[:, 0, 0] = (labels == "a") + 2 * (labels == "b")
    path = tmp_path_factory.mktemp("runs") / "p.parquet"
    as_table(block, state=labels).write_parquet(path)

    survey = Survey.read(path)
    trials = Labelling("state").trials(survey)
    ends = window_ends(survey.t, trials, 2, stride_s)
    windows = list(windows_at(survey.items(), [end_s for end_s, _ in ends], 2))
    for window, (_, index) in zip(windows, ends, strict=True):
        assert set(window.samples.gaze_deg[:, 0, 0]) == {" ab".index(trials[index].label)}
        assert len(window.samples) >= 79
        assert np.diff(window.samples.t).max() < 1
    assert len(windows) >= sum(bool(name) and count > 80 for name, count, _ in runs)


def test_trials_as_long_as_the_window_each_give_one(tmp_path):
    windows = find([write_study(tmp_path, people=1)], window_s=6).windows
    assert windows["trial", "task"].rows() == list(enumerate("aabbaabb"))


def test_state_markers_ignore_other_markers():
    survey = markers("load=low task=x", "key", "load=", "load=high", "mood=a")
    assert spans(Labelling("load"), survey) == [(0, 20, "low"), (30, 99, "high")]
    assert [trial.task for trial in Labelling("load").trials(survey)] == ["x", ""]


def test_a_broken_attempt_is_no_trial():
    first, second = "load=low trial=1", "load=high trial=2"
    survey = markers(first, "load= void=true", first, "load=", second, second, "load=")
    assert spans(Labelling("load"), survey) == [(20, 30, "low"), (50, 60, "high")]
    by_glob = Labelling("load", markers={"*low*": "low", "*high*": "high"})
    assert spans(by_glob, survey) == spans(Labelling("load"), survey)


def test_globs_end_at_the_markers_that_are_named():
    survey, labels = markers("easy 1", "key", "stop", "hard 2"), {"easy*": "low", "hard*": "high"}
    until_any = Labelling("x", markers=labels, end_marker="*")
    assert spans(until_any, survey) == [(0, 10, "low"), (30, 99, "high")]
    until_stop = Labelling("x", markers=labels, end_marker="stop")
    assert spans(until_stop, survey) == [(0, 20, "low"), (30, 99, "high")]
    with pytest.raises(GazestateError, match="matches both"):
        Labelling("x", markers=labels | {"* 1": "high"}).trials(survey)


def test_start_markers_run_to_the_next_start_or_end():
    survey = markers("go a=1", "key", "gazestate: forced", "go a=2", "stop")
    found = spans(Labelling("", start_marker="*", end_marker="stop"), survey)
    assert found == [(0, 10, "go a=1"), (10, 30, "key"), (30, 40, "go a=2")]
    assert spans(Labelling("a", start_marker="go *"), survey) == [(0, 30, "1"), (30, 99, "2")]


def test_column_markers_and_intervals_give_the_same_windows(tmp_path):
    table = sitting(0).with_columns(pl.col("t") + 500)
    starts = table.filter(pl.col("trial").is_first_distinct())
    text = pl.when(pl.col("trial").is_first_distinct()).then("fatigue=" + pl.col("fatigue"))
    table.write_csv(tmp_path / "column.csv")
    table.with_columns(marker=text).drop("fatigue").write_csv(tmp_path / "markers.csv")
    rows = [f"markers;{t - 500:.1f};{t - 494:.1f};{x}" for t, x in starts["t", "fatigue"].rows()]
    saved = "\ufeffFile;Start;End;Label\r\n" + "\r\n".join(rows).replace(".", ",")
    (tmp_path / "labels.csv").write_text(saved, encoding="utf-8", newline="")

    def windows(path, **source):
        found = find([path], Labelling("fatigue", **source), window_s=3).windows
        return found.select(pl.col("end_s").round(1), "label").rows()

    expected = windows(tmp_path / "column.csv")
    assert len(expected) == 16
    assert windows(tmp_path / "markers.csv") == expected
    globs = {"*alert": "alert", "*fatigued": "fatigued"}
    assert windows(tmp_path / "markers.csv", markers=globs) == expected
    assert windows(tmp_path, log=TrialLog.read(tmp_path / "labels.csv")) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("from,to,label\n0,6,a", "no header"),
        ("file,start,end,label\np0,6,0,a", "later end"),
        ("file,start,end,label\np0,0,,a", "later end"),
        ("file,start,end,label\np0,0,7,a\np0,6,12,b", "overlap"),
        ("file,start,end,label\np0,0,6000,a\np0,6000,12000,b", "seconds since"),
        ("start,end,label\n0,6,a\n6,12,b", "several recordings"),
    ],
)
def test_bad_intervals_are_refused(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(GazestateError, match=cause):
        labelling = Labelling("x", log=TrialLog.read(tmp_path / "labels.csv"))
        find([write_study(tmp_path / "study", people=2)], labelling, window_s=3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window_s": 7}, "shorter --window"),
        ({"window_s": 121}, "limit of 120"),
        ({"stride_s": 0}, "--stride"),
        ({"labelling": Labelling("mood")}, "No label was found for 'mood'"),
        ({"labels": ("alert", "tired")}, "No trial is labelled 'tired'"),
        ({"labels": ("alert",)}, "needs two labels"),
        ({"person_pattern": "("}, "no regular expression"),
        ({"person_pattern": "subject"}, "matches nothing"),
    ],
)
def test_unusable_selections_name_their_cause(tmp_path, options, cause):
    with pytest.raises(GazestateError, match=cause):
        find([write_study(tmp_path, people=1)], **{"window_s": 3} | options)


def test_labels_that_differ_in_case_are_refused(tmp_path):
    table = sitting(0, labels=("alert", "fatigued", "asleep"))
    table.with_columns(pl.col("fatigue").replace("asleep", "Alert")).write_csv(tmp_path / "p.csv")
    with pytest.raises(GazestateError, match="letter case"):
        find([tmp_path], window_s=3)


def test_high_is_the_scored_label_and_a_file_counts_once(tmp_path):
    names = {"alert": "low", "fatigued": "high"}
    sitting(0).with_columns(pl.col("fatigue").replace(names)).write_csv(tmp_path / "p.csv")
    corpus = find([tmp_path, tmp_path / "p.csv"], window_s=3)
    assert (corpus.labels, len(corpus.sittings)) == (("low", "high"), 1)
