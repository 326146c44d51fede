import pytest

from gazestate_drivers.inputs import Marker
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trials import AmbiguityError, describe_ends
from tests.constructed import still_eyes

GLOBS = {"easy": "easy", "hard": "hard"}


def marked(*markers):
    return Survey.of([still_eyes(400, 2), *(Marker(t, text) for t, text in markers)])


def four_trials(*within):
    """A trial starts every 100 s, and each has these markers."""
    return marked(
        *(
            (100 * number + after_s, text)
            for number, label in enumerate(("easy", "hard") * 2)
            for after_s, text in ((0, label), *within)
        )
    )


def lengths_s(survey, **options):
    trials = Labelling("load", markers=GLOBS, **options).trials(survey)
    return [round(trial.end_s - trial.start_s) for trial in trials]


@pytest.mark.parametrize(
    ("within", "expected_s"),
    [
        ([], 100),
        ([(90, "end")], 90),
        ([(3, "TrialEnd"), (8, "key")], 3),
        ([(3, "rest")], 3),
        ([(90, "questionnaire")], 90),
        ([(1, "!V IMGLOAD cat.png"), (90, "TRIAL_RESULT 0")], 90),
    ],
)
def test_a_clear_end_needs_no_option(within, expected_s):
    assert lengths_s(four_trials(*within)) == [expected_s] * 4


@pytest.mark.parametrize(
    "within",
    [
        [(3, "hint shown")],
        [(3, "hint shown"), (90, "end")],
        [(60, "hint shown"), (90, "end")],
        [(3, "adaptation stopped"), (90, "end")],
    ],
)
def test_an_applications_own_marker_ends_no_trial_unasked(within):
    survey = four_trials(*within)
    with pytest.raises(AmbiguityError, match=f"{within[0][1]}' comes .* --end-marker"):
        lengths_s(survey)
    assert lengths_s(survey, end_marker="end") == [90 if len(within) > 1 else 100] * 4
    assert lengths_s(survey, end_marker="none") == [100] * 4


def test_a_marker_in_only_some_trials_is_in_doubt():
    with pytest.raises(AmbiguityError, match="'simpler' comes 70 s into the trial 'hard'"):
        lengths_s(marked((0, "easy"), (100, "hard"), (170, "simpler"), (200, "easy")))


def test_what_ended_the_trials_is_told():
    survey = marked((0, "easy"), (90, "end 1"), (100, "hard"), (150, "easy"), (180, "end 3"))
    survey.markers.append(Marker(390, "hard"))
    assert describe_ends(Labelling("load", markers=GLOBS).trials(survey)) == (
        "Trials were ended by 'end N' (2) or the next trial's start (1) or the recording's end "
        "(1), and lasted 10 to 90 s (median 40 s)."
    )


@pytest.mark.parametrize("lost", [0, 1, 3])
def test_a_trial_that_was_never_ended_is_none(lost):
    starts = [(100 * n, f"load=high trial={n}") for n in range(4)]
    ends = [(100 * n + 40, "load=") for n in range(4) if n != lost]
    trials, (omission,), _ = Labelling("load").find(marked(*starts, *ends))
    assert [trial.end_s - trial.start_s for trial in trials] == [40] * 3
    assert (omission.rule, omission.trial) == ("never_ended", str(lost))


def test_trials_that_follow_each_other_need_no_ends():
    survey = marked((0, "load=a"), (10, "load=b"), (20, "load=a"), (30, "load="))
    assert [trial.end_s for trial in Labelling("load").trials(survey)] == [10, 20, 30]


CALIBRATION = [
    (0, "calibration of workload: form=full participant=1"),
    (10, "practice task=dual"),
    (20, "workload="),
    (30, "workload=high task=dual trial=1"),
    (70, "workload="),
    (70, "result trial=1 answers=9"),
    (80, "workload=low task=single trial=2"),
    (90, "workload= void=true"),
    (100, "workload=low task=single trial=2"),
    (140, "workload="),
    (150, "rating task=dual level=high perceiving=0.7"),
    (160, "workload=low task=dual trial=3"),
]


@pytest.mark.parametrize("more_factors", [(), ("workload",)])
def test_a_calibration_by_task_has_only_its_real_trials(more_factors):
    found = Labelling("task", more_factors=more_factors).find(marked(*CALIBRATION))
    spans = [(trial.start_s, trial.end_s, trial.label) for trial in found.trials]
    assert spans == [(30, 70, "dual"), (100, 140, "single")]
    assert [each.rule for each in found.omissions][-2:] == ["void", "never_ended"]


def test_a_calibration_that_dies_in_its_first_trial_has_none():
    assert Labelling("workload").trials(marked(*CALIBRATION[:4])) == []


@pytest.mark.parametrize("factors", [("load", "task"), ("task", "load")])
def test_each_factor_may_have_markers_of_its_own(factors):
    survey = marked(
        *[(0, "task=single"), (1, "load=low"), (11, "load=high"), (21, "load=")],
        *[(30, "task=dual"), (30.001, "load=low"), (40, "load=high"), (50, "task=single")],
        *[(50.001, "load=low"), (60, "load=")],
    )
    trials = Labelling(factors[0], more_factors=factors[1:]).trials(survey)
    assert [(round(t.start_s), t.levels["task"], t.levels["load"]) for t in trials] == [
        (1, "single", "low"),
        (11, "single", "high"),
        (30, "dual", "low"),
        (40, "dual", "high"),
        (50, "single", "low"),
    ]
