import gzip

import numpy as np
import polars as pl
import pytest

from gazestate_drivers.errors import GazestateError
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.people import Roster
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trial_log import TrialLog
from tests.constructed import as_table, still_eyes
from tests.drivers.readers.test_bids import dataset

EXPECTED = [(2.5, 10, "easy", "A1", "0.5"), (12, 20, "schwer ä", "A2", "1.25")]


def find_people(paths, **options):
    return Roster.find(paths, **options).recordings


@pytest.fixture
def trials(tmp_path):
    def trials(log, origin_t=0, clock=None, encoding="utf-8", columns=None, **options):
        table = as_table(still_eyes(30, 20), **(columns or {}))
        table.with_columns(pl.col("t") + origin_t).write_parquet(tmp_path / "p01.parquet")
        (tmp_path / "log.csv").write_bytes(log.encode(encoding))
        labelling = Labelling("Load", log=TrialLog.read(tmp_path / "log.csv", clock), **options)
        found = labelling.trials(Survey.read(tmp_path / "p01.parquet"), "p01")
        return [
            (round(t.start_s, 3), round(t.end_s, 3), t.label, t.name, t.columns.get("rt"))
            for t in found
        ]

    return trials


@pytest.mark.parametrize(
    ("log", "options"),
    [
        ("trial,start,end,load,rt\nA1,2.5,10,easy,0.5\nA2,12,20,schwer ä,1.25", {}),
        (
            "Subject;Trial;Onset (s);Duration;Load;RT\r\n1;A2;12;8;schwer ä;1,25\r\n"
            "1;A1;2,5;7,5;easy;0,5\r\n2;A1;3;9;easy;1\r\n1;;;;;\r\n",
            {"encoding": "utf-8-sig"},
        ),
        (
            "My experiment\n\nfile\ttrial_id\tstart_ms\tend_ms\tlabel\trt\n"
            "p01\tA1\t2500\t10000\teasy\t0.5\np01.parquet\tA2\t12000\t20000\tschwer ä\t1.25\n",
            {"encoding": "utf-16"},
        ),
        (
            "trial,start,stop,load,rt\nA1,502.5,510,easy,0.5\nA2,512,520,schwer ä,1.25",
            {"origin_t": 500},
        ),
        ("trial,start,end,load,rt\nA1,2.5,10,easy,0.5\nA2,12,20,schwer ä,1.25", {"origin_t": 500}),
        ("trial,start,end,load,rt\nA1,0:02.5,0:10,easy,0.5\nA2,0:12,0:20,schwer ä,1.25", {}),
    ],
)
def test_a_log_as_people_save_it_gives_the_same_trials(trials, log, options):
    assert trials(log, **options) == EXPECTED


def test_a_log_without_times_labels_the_recordings_own_trials(trials):
    log = "participant,trial,load,rt\nP1,A1,easy,0.5\nP1,A2,schwer ä,1.25\nP2,A1,other,9"
    names = np.repeat(["", "A1", "", "A2", "A3"], [50, 150, 40, 160, 200])
    assert trials(log, columns={"trial": names}) == EXPECTED

    marker = np.repeat(["", "TRIALID A1", "done", "TRIALID A2", "done"], [50, 150, 40, 160, 200])
    by_marker = {"start_marker": "TRIALID *", "end_marker": "done"}
    assert trials(log, columns={"marker": marker}, **by_marker) == EXPECTED
    with pytest.raises(GazestateError, match="--start-marker"):
        trials(log, columns={"marker": marker})


def test_rows_that_no_recording_has_are_named(tmp_path, trials):
    log = "participant,trial,load\nP1,1,a\nP1,2,b\nP1,3,a\nP2,4,a"
    names = [row[3] for row in trials(log, columns={"trial": np.repeat([1.0, 2.0], 300)})]
    recordings = find_people([tmp_path / "p01.parquet"])
    (omission,) = TrialLog.read(tmp_path / "log.csv").unrecorded(recordings, names)
    assert omission.reason.endswith("the trial '3' is in no recording of p01.")


def test_trials_without_ends_last_until_the_next(trials):
    assert [row[:3] for row in trials("onset,load\n2,a\n9,b")] == [(2, 9, "a"), (9, 30, "b")]


def test_a_row_with_no_condition_ends_the_trial_before_it_and_is_named(tmp_path, trials):
    log = "trial,onset,load\nA1,2,a\nbreak,5,\nA2,9,b\nA3,20,NA\n,,\n"
    assert [row[:3] for row in trials(log)] == [(2, 5, "a"), (9, 20, "b")]
    labelling = Labelling("load", log=TrialLog.read(tmp_path / "log.csv"))
    found = labelling.find(Survey.read(tmp_path / "p01.parquet"))
    assert [(each.rule, each.trial, each.start_s) for each in found.omissions] == [
        ("no_condition", "break", 5),
        ("no_condition", "A3", 20),
    ]
    assert "gives no ends" in found.notes[0]


@pytest.mark.parametrize(
    "cells", [("dur", 3), ("Dur (ms)", 3000), ("trial_dur", 3), ("stopped", 5)]
)
def test_other_words_for_an_end(trials, cells):
    assert trials("start,load,{}\n2,a,{}".format(*cells))[0][:3] == (2, 5, "a")


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("start,load,stim_length\n2,a,3", "`stim_length` may say when a trial ends"),
        ('start,load\n2,a\n9,b\n"1,050",a', "line 4 has '1,050'"),
        ("start;load\n2;a\n9;b\n1.050;a", "line 4 has '1.050'"),
        ("start,load\n2,a\n2,b", "overlap"),
        ("participant,start,load\n1,2,a\n,9,b\n2,2,a\n,12,b", "merged cells"),
    ],
)
def test_times_in_doubt_are_refused(trials, log, cause):
    with pytest.raises(GazestateError, match=cause):
        trials(log)


def test_times_that_fit_both_clocks_are_refused_until_one_is_named(trials):
    log = "start,end,load\n6,10,a\n12,20,b"
    with pytest.raises(GazestateError, match="--trials-clock"):
        trials(log, origin_t=5)
    assert trials(log, origin_t=5, clock="recording")[0][:2] == (1, 5)
    assert trials(log, origin_t=5, clock="first-sample")[0][:2] == (6, 10)


def test_a_missing_column_is_named_with_those_there_are(trials):
    with pytest.raises(GazestateError, match=r"no column `load`\. Times aside, it has level, rt"):
        trials("start,end,level,rt\n0,5,a,1")


@pytest.mark.parametrize("owner", ["participant,ann", "file,ann", "file,ann.csv"])
def test_a_gzipped_recording_is_named_as_if_it_were_not(tmp_path, owner):
    (tmp_path / "ann.csv.gz").write_bytes(
        gzip.compress(as_table(still_eyes(9, 20)).write_csv().encode())
    )
    (tmp_path / "log.csv").write_text("{},start,end,load\n{},0,5,a".format(*owner.split(",")))
    (found,) = find_people([tmp_path / "ann.csv.gz"])
    assert (found.person, TrialLog.read(tmp_path / "log.csv").check([found])) == ("ann", [])


def test_rows_of_nobody_are_told(tmp_path, trials):
    trials("participant,start,end,load\n1,0,5,a\n7,0,5,a")
    log = TrialLog.read(tmp_path / "log.csv")
    assert log.check(find_people([tmp_path], skip=[log.path])) == [
        "The rows of log.csv for 7 fit no recording."
    ]
    trials("file,start,end,load\ncat.png,0,5,a")
    with pytest.raises(GazestateError, match=r"no row fits a recording\. One is for cat\.png"):
        TrialLog.read(log.path).check(find_people([tmp_path], skip=[log.path]))


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (
            [[0, 0.5, "easy"], [0.2, 0, "key"], [1, 0.5, "hard"]],
            [(2, 2.5, "easy"), (3, 3.5, "hard")],
        ),
        (
            [[0, 0.5, "easy"], [0.45, 0.1, "key"], [0.7, 0.1, "key"], [1, 0.5, "hard"]],
            [(2, 2.5, "easy"), (3, 3.5, "hard")],
        ),
        (
            [[0, 1.9, "block"], [0, 0.5, "easy"], [0.1, 0.1, "key"], [1, 0.5, "hard"]],
            [(2, 2.5, "easy"), (3, 3.5, "hard")],
        ),
        ([[0, 0, "easy"], [1, "n/a", "hard"]], [(2, 3, "easy"), (3, 4, "hard")]),
    ],
)
def test_bids_events_are_the_trials_of_their_run(tmp_path, events, expected):
    dataset(tmp_path, events=events)
    (who,) = find_people([tmp_path])
    found = Labelling("load").trials(Survey.read(who.path), who.person)
    assert [(round(t.start_s, 3), round(t.end_s, 3), t.label) for t in found] == expected


def test_a_workbook_is_a_log_too(tmp_path, trials):
    trials("trial,start,end,load,rt\nA1,2.5,10,easy,0.5\nA2,12,20,schwer ä,1.25")
    pl.read_csv(tmp_path / "log.csv").write_excel(tmp_path / "log.xlsx")
    assert TrialLog.read(tmp_path / "log.xlsx").rows == TrialLog.read(tmp_path / "log.csv").rows
