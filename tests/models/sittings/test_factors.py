import numpy as np
import pytest

from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.people_table import PeopleTable
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trial_log import TrialLog
from gazestate_models.sittings.trials import AmbiguityError
from tests.constructed import as_table, still_eyes


def survey_of(path, **columns):
    """Each column has a value for every 10 s."""
    cells = {name: np.repeat(values, 100) for name, values in columns.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    as_table(still_eyes(40, 10), **cells).write_csv(path)
    return Survey.read(path)


def test_a_change_of_any_factor_starts_a_trial(tmp_path):
    survey = survey_of(tmp_path / "p.csv", load=[*"aabb"], pace=["2", "0.50", "2.0", "NA"])
    trials, (omission,), _ = Labelling("Load", more_factors=("pace",)).find(survey)
    assert [(trial.start_s, trial.levels) for trial in trials] == [
        (0, {"Load": "a", "pace": "2"}),
        (10, {"Load": "a", "pace": "0.5"}),
        (20, {"Load": "b", "pace": "2"}),
    ]
    assert omission.reason.endswith("p.csv: the trial 'b' at 30.0 s has no `pace`.")


def test_another_spelling_of_a_level_starts_none(tmp_path):
    survey = survey_of(tmp_path / "p.csv", load=["2", "2.0", "\u00e9", "e\u0301"])
    trials = Labelling("load").trials(survey)
    assert [(trial.start_s, trial.label) for trial in trials] == [(0, "2"), (20, "\u00e9")]


def test_a_named_trial_with_no_label_is_counted(tmp_path):
    survey = survey_of(tmp_path / "p.csv", load=["", "a", "", "b"], trial=[*"1123"])
    trials, omissions, _ = Labelling("load").find(survey)
    assert [trial.name for trial in trials] == ["1", "3"]
    assert [(each.rule, each.trial) for each in omissions] == [("no_condition", "2")]


def test_factors_may_come_from_the_log_and_the_recording(tmp_path):
    survey = survey_of(tmp_path / "p.csv", load=[*"aabb"])
    (tmp_path / "log.csv").write_text("start,end,task\n1,9,x\n21,29,y")
    log = TrialLog.read(tmp_path / "log.csv")
    for first, second in ("load", "task"), ("task", "load"):
        trials = Labelling(first, log=log, more_factors=(second,)).trials(survey)
        assert [t.levels for t in trials] == [
            {"load": "a", "task": "x"},
            {"load": "b", "task": "y"},
        ]


@pytest.mark.parametrize("source", ["column", "marker", "log", "participants.tsv", "--people"])
def test_a_persons_group_is_found_wherever_it_is(tmp_path, source):
    columns = {"column": {"group": ["old"] * 4}, "marker": {"marker": ["group=old", "", "", ""]}}
    path = tmp_path / "sub-01/beh/run.csv"
    survey, options = survey_of(path, load=[*"aabb"], **columns.get(source, {})), {}
    table = tmp_path / ("participants.tsv" if source == "participants.tsv" else "table.tsv")
    table.write_text("participant_id\tGroup\tstart\tend\nsub-01\told\t0\t9\nsub-02\tyoung\t0\t9")
    if source == "log":
        options["log"] = TrialLog.read(table)
    if source == "--people":
        options["people"] = PeopleTable.read(table)
    labelling = Labelling("load", between=("Group",), **options)
    assert labelling.groups("P1", labelling.trials(survey, "P1")) == {"Group": "old"}


@pytest.mark.parametrize(("columns", "starts_s"), [({}, [0]), ({"trial": [*"1122"]}, [0, 20])])
def test_groups_alone_take_the_trials_there_are_or_the_whole(tmp_path, columns, starts_s):
    survey = survey_of(tmp_path / "p.csv", group=["old"] * 4, **columns)
    trials = Labelling("", between=("group",)).trials(survey)
    assert [(t.start_s, t.label, t.levels) for t in trials] == [(s, "all", {}) for s in starts_s]
    assert trials[-1].end_s == pytest.approx(40)


def test_nobody_is_in_two_groups(tmp_path):
    labelling = Labelling("load", between=("group",))
    trials = labelling.trials(survey_of(tmp_path / "p.csv", load=[*"aabb"], group=[*"xxyy"]))
    with pytest.raises(AmbiguityError, match="p has both 'x' and 'y'"):
        labelling.groups("p", trials)
    (tmp_path / "people.csv").write_text("id,group\np1,x\n01,y")
    with pytest.raises(AmbiguityError, match="two rows for 01"):
        PeopleTable.read(tmp_path / "people.csv")
