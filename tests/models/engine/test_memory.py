"""A recording that begins at any time opens with what the engine remembered."""

from dataclasses import replace
from functools import cache

import pytest

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import FixReference, Luminance, Memory, NewPerson, ScreenReading
from gazestate_drivers.samples import Block
from gazestate_drivers.simulator import simulate
from gazestate_models.engine import Engine
from tests.models.helpers import Course, engine, phase, push_all, scenario


@cache
def sitting():
    """In pieces of a second, with a fixed reference, a reported and a measured light."""
    phases = [
        phase(40, luminance_cd_m2=150),
        phase(30, luminance_cd_m2=40, load=1, attention="internal"),
        phase(5, luminance_cd_m2=40, absent=True),
        phase(45, luminance_cd_m2=150, load=1),
    ]
    items = []
    for item in simulate(scenario(*phases, report_luminance=True)):
        if isinstance(item, Block):
            items += [item[row : row + 31] for row in range(0, len(item), 31)]
        elif isinstance(item, Luminance):
            items += [item, ScreenReading(item.t, item.cd_m2, 1, named=False)]
    fixed_at = next(n for n, item in enumerate(items) if isinstance(item, Block) and item.t[0] > 35)
    return [*items[:fixed_at], FixReference(items[fixed_at].t[0], 30), *items[fixed_at:]]


def begin_recording(after):
    """What was served from then on, and what a recording would hold."""
    live = engine(hop_s=0.25)
    push_all(live, sitting()[:after])
    recorded = [*live.opening_inputs(), *sitting()[after:]]
    return push_all(live, sitting()[after:]), recorded, live.settings


@pytest.mark.parametrize("after", [3, 12, 38, 45, 76, 85])
def test_it_replays_to_the_states_that_were_served(after):
    served, recorded, settings = begin_recording(after)
    assert push_all(Engine([], settings), recorded) == served
    assert Course(served, "workload").share("high", 100) == 1


def test_it_can_be_played_again_later_on_the_same_clock():
    served, recorded, settings = begin_recording(45)
    again = [replace(i, t=i.t + 500) for i in recorded if not isinstance(i, NewPerson)]
    looped = Course(push_all(Engine([], settings), [*recorded, *again]), "workload")
    assert looped.scores(560, 610) == pytest.approx(Course(served, "workload").scores(60, 110))


def test_a_new_persons_recording_holds_nothing_of_the_one_before():
    live = engine()
    push_all(live, sitting()[:30])
    live.push(NewPerson(live.now_t, live.origin_t, live.seq))
    assert not any(isinstance(item, Memory) for item in live.opening_inputs())


@pytest.mark.parametrize("content", ["", "[]", '{"t": 1}'])
def test_a_damaged_memory_is_refused(content):
    with pytest.raises(GazestateError, match="damaged"):
        engine().push(Memory(0, content))
