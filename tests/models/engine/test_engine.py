import json
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazestate_drivers.inputs import Luminance, Marker, ModelSwap, NewPerson, Silence
from gazestate_drivers.samples import Block
from gazestate_models import features
from gazestate_models.engine.offline import windows_at
from gazestate_models.model_file import load_model
from tests.models.helpers import Course, course, engine, person, phase, push_all


@cache
def calm():
    return person(phase(40), rate_hz=60)


@cache
def untidy():
    """With a gap, and repeated, backward and missing times."""
    block = calm()[(calm().t < 30) | (calm().t > 33)]
    t = block.t + 1000
    t[[100, 700, 701, 1500]] = t[99], t[20], np.nan, t[1530]
    return replace(block, t=t)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 2220), max_size=60))
def test_the_output_is_the_same_however_the_samples_are_cut(cuts):
    edges = [0, *sorted(cuts), len(untidy())]
    blocks = [untidy()[start:end] for start, end in pairwise(edges)]
    assert push_all(engine(hop_s=0.7), blocks) == engine(hop_s=0.7).push(untidy())


def test_one_sample_at_a_time_gives_the_same_output_and_counts():
    whole, single = engine(), engine()
    blocks = [untidy()[i : i + 1] for i in range(len(untidy()))]
    assert push_all(single, blocks) == whole.push(untidy())
    single.advance(0)
    assert single.dropped == whole.dropped == 33


def test_running_in_batches_gives_what_pushing_each_item_gives():
    block, items = person(phase(50)), []
    for row in range(0, len(block), 4):
        items += [Luminance(block.t[row], 20 + row % 150), block[row : row + 4]]
        if row % 400 == 0:
            items.append(Marker(block.t[row], "go"))
    assert list(engine().run(items)) == push_all(engine(), items)


def test_the_quality_of_a_new_person_counts_from_their_start():
    target = engine()
    push_all(target, [calm(), Silence(40)])
    messages = push_all(target, [NewPerson(40, 0, 40), replace(calm(), t=calm().t + 40)[:130]])
    assert next(m for m in messages if m["type"] == "state")["quality"]["valid"] > 0.7


FAULTS = st.tuples(
    st.sampled_from(["t", "gaze_deg", "pupil"]),
    st.integers(0, 2399),
    st.sampled_from([1, 3, 50, 900, 2400]),
    st.sampled_from([np.nan, np.inf, -np.inf, 0.0, -1.0, 4.0, 35.0, 1e-300, 1e300, 1e9]),
)


@pytest.mark.filterwarnings("error")
@given(st.lists(FAULTS, max_size=6), st.sampled_from(["mm", "px"]))
def test_no_input_raises_or_puts_nan_in_a_message(faults, unit):
    columns = {name: getattr(calm(), name).copy() for name in ("t", "gaze_deg", "pupil")}
    for name, start, count, value in faults:
        columns[name][start : start + count] = value
    target = engine(hop_s=4)
    target.feature_sets = features.SETS
    messages = [*target.push(Block(**columns, pupil_unit=unit)), target.idle_state()]
    json.dumps([messages, target.reference_status()], allow_nan=False)
    assert target.model_errors == 0
    states = [message for message in messages if message["type"] == "state"]
    assert [state["t"] for state in states] == sorted(state["t"] for state in states)
    for estimate in (each for state in states for each in state["states"].values()):
        assert (estimate["score"] is None) == (estimate["reason"] is not None)


def test_a_silence_gives_the_same_states_as_a_gap():
    before, after = calm()[calm().t < 25], calm()[calm().t > 31]
    live = push_all(engine(), [before, *map(Silence, np.arange(25.1, 31, 0.3)), after])
    assert live == push_all(engine(), [before, after])
    assert set(Course(live, "attention").values("reason", 27, 31)) == {"disconnected"}


@pytest.mark.parametrize("state", ["workload", "attention"])
def test_neither_the_hop_nor_skipped_states_change_a_score(state):
    fine = Course(engine(hop_s=0.25).push(calm()), state)
    behind = engine(hop_s=3)
    behind.skip_before_t = 29
    coarse = Course(behind.push(calm()), state)
    assert (list(coarse.estimates), behind.skipped) == ([30, 33, 36, 39], 9)
    assert coarse.values("score") == [fine.estimates[t]["score"] for t in coarse.estimates]
    assert None not in coarse.values("score")


@pytest.mark.parametrize(("state", "within_s"), [("attention", 10), ("workload", 30)])
def test_it_warms_up_and_then_answers(state, within_s):
    found = course(state, calm())
    assert set(found.values("reason", 0, 5)) == {"warming_up"}
    assert set(found.values("reason", within_s)) == {None}


def test_a_state_says_what_moved_it():
    loaded = course("workload", person(phase(60), phase(20, load=1))).estimates[75]
    (cause,) = loaded["because"]
    assert cause["text"] == "pupils wider than usual"
    assert cause["effect"] == pytest.approx(loaded["score"] - 0.5, abs=1e-3)


def test_changes_follow_the_labels():
    messages = engine("workload").push(person(phase(60), phase(20, load=1), phase(20, absent=True)))
    changes = [m for m in messages if m["type"] == "change" and m["state"] == "workload"]
    assert [change["to"] for change in changes] == ["medium", "high", None]
    assert [change["from"] for change in changes] == [None, "medium", "high"]
    assert Course(messages, "workload").estimates[75]["since"] == changes[1]["t"]


def test_a_marker_is_passed_on_without_moving_time():
    target = engine()
    target.push(untidy()[:60])
    assert target.push(Marker(1500, "go")) == [{"type": "marker", "t": 500, "text": "go"}]
    assert target.now_t < 1001


def test_models_can_be_removed_and_swapped_in():
    swap = ModelSwap(20, "attention", load_model("attention").archive)
    items = [calm()[:600], ModelSwap(10, "attention", None), calm()[600:1200], swap, calm()[1200:]]
    states = {m["t"]: m["states"] for m in push_all(engine(), items) if m["type"] == "state"}
    assert list(states[15]) == ["workload", "effort", "presence", "drowsiness"]
    assert states[25]["attention"]["score"] == course("attention", calm()).estimates[25]["score"]


def test_a_new_person_inherits_nothing_but_the_clock():
    target, later = engine(), replace(calm(), t=calm().t + 60)
    push_all(target, [person(phase(30), phase(30, load=1), seed=5), Silence(60)])
    start = NewPerson(60, target.origin_t, target.seq)
    continued, afresh = push_all(target, [start, later]), push_all(engine(), [start, later])
    assert [m for m in continued if m["type"] == "state"] == [
        m for m in afresh if m["type"] == "state"
    ]
    assert (afresh[0]["t"], afresh[0]["seq"]) == (61, 61)


def test_training_windows_hold_what_serving_sees():
    target = engine()
    target.feature_sets = ["state"]
    served = {m["t"]: m["features"] for m in target.push(calm()) if m["type"] == "features"}
    for window in windows_at([calm()[:1000], calm()[1000:]], [28, 35], 10):
        assert features.compute(window, "state") == served[window.end_t]


def test_a_feature_set_that_fails_costs_no_state(monkeypatch):
    def fail(window):
        raise ZeroDivisionError

    monkeypatch.setattr("gazestate_models.features.events.compute", fail)
    target = engine()
    target.feature_sets = ["events", "state"]
    messages = target.push(calm())
    assert [m for m in messages if m["type"] != "features"] == engine().push(calm())
    found = messages[-1]["features"]
    assert found["events.blink_rate_hz"] is None
    assert found["state.shifts"] > 0
