import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from gazestate_drivers.errors import GazestateError, RecordingError
from gazestate_drivers.inputs import Luminance, Marker, Memory, NewPerson, Silence
from gazestate_drivers.recording import Recording
from gazestate_drivers.replay import Replay
from gazestate_drivers.samples import Block


def samples(start_t, duration_s):
    return Block.missing(start_t + np.arange(round(duration_s * 100)) / 100)


class Player:
    """A replay on a clock that the test moves."""

    def __init__(self, items, **options):
        self.wall_s = 0.0
        recording = Recording(Path("a"), "test", items if callable(items) else lambda: iter(items))
        self.replay = Replay(recording, clock=lambda: self.wall_s, **options)
        self.status = self.replay.status
        self.items = self.replay.read(0)

    def play(self, duration_s, step_s=0.05):
        for _ in range(round(duration_s / step_s)):
            self.wall_s += step_s
            self.items += self.replay.read(0)

    @property
    def t(self):
        return np.concatenate([item.t for item in self.items if isinstance(item, Block)])


@pytest.mark.parametrize("speed", [0.5, 1, 8])
def test_samples_come_when_they_are_due(speed):
    player = Player([samples(500, 100)], speed=speed)
    player.play(10)
    assert player.t[-1] == approx(500 + 10 * speed, abs=0.011)
    assert player.replay.time_at(9.0) == approx(500 + 9 * speed)
    assert player.status.connected
    assert player.status.samples == len(player.t)


def test_late_reads_cause_no_drift():
    player = Player([samples(0, 100)])
    for step_s in (0.013, 7.0, 0.4, 20.0):
        player.play(step_s, step_s)
    assert player.t[-1] == approx(27.413, abs=0.01)


def test_a_moment_keeps_its_time_while_a_hurried_replay_waits():
    player, moments = Player([samples(0, 100)], speed=30), {}
    for step_s in (0.05, 0.3, 0.02, 0.15, 0.05):
        player.wall_s += step_s
        moments[player.wall_s] = player.replay.time_at(player.wall_s)
        player.replay.read(0)
    assert [*map(player.replay.time_at, moments)] == approx([*moments.values()])


def test_a_hurried_replay_waits_for_its_reader():
    player = Player([samples(0, 100)], speed=10)
    player.wall_s = 5.0
    assert player.replay.time_at(5.0) == approx(1)
    player.play(0.05)
    assert player.t[-1] == approx(1, abs=0.011)


@pytest.mark.parametrize(("gap_s", "wait_s"), [(1.5, 1.5), (354, 2)])
def test_a_gap_is_silence_for_at_most_two_seconds(gap_s, wait_s):
    around = Block.join([samples(0, 1.01), samples(1 + gap_s, 5)])
    player = Player([around])
    player.play(0.95 + wait_s)
    assert not player.status.connected
    assert player.t[-1] == 1
    assert 1 + gap_s * 0.9 < player.items[-1].t < 1 + gap_s
    player.play(1.05)
    assert player.status.connected
    assert player.t[-1] == approx(2 + gap_s, abs=0.011)
    assert player.replay.time_at(1 + wait_s / 2) == approx(1 + gap_s / 2)


def test_after_the_end_time_goes_on_at_its_usual_pace():
    player = Player([samples(0, 4.01), Marker(1e9, "stray")], speed=4)
    player.play(11)
    assert (player.status.connected, player.status.problem) == (False, "ended")
    assert player.items[-1] == Silence(approx(14))
    assert Marker(1e9, "stray") in player.items


def test_a_fault_further_on_ends_the_replay_with_its_cause():
    def items():
        yield samples(0, 1)
        raise RecordingError("a: time goes back.")

    player = Player(items)
    player.play(2)
    assert (player.status.problem, player.status.last_error) == ("unreadable", "a: time goes back.")
    assert len(player.t) == 100


def test_a_loop_is_one_person_on_one_clock():
    person, memory = NewPerson(7.0, 0.0, 28), Memory(7.0, "{}")
    player = Player([person, memory, Marker(7.0, "go"), samples(7, 1)], loop=True)
    player.play(3.5)
    np.testing.assert_allclose(np.diff(player.t), 0.01)
    others = [item for item in player.items if not isinstance(item, Block)]
    assert others == [person, memory, *(Marker(approx(t), "go") for t in (7, 8, 9, 10))]


@given(
    st.lists(st.tuples(st.sampled_from([0.01, 0.3, 1, 50]), st.integers(0, 3)), max_size=8),
    st.sampled_from([1, 3, 200]),
)
def test_everything_arrives_in_order_and_silence_never_overtakes_a_sample(script, speed):
    items, t = [samples(0, 0.1)], 0.09
    for step_s, kind in script:
        t += step_s
        items.append([samples(t, 0.01), Luminance(t, 9), Marker(t + 99, ""), Marker(-9, "")][kind])
    player = Player(items, speed=speed)
    player.play(20, 0.1)

    def flat(items):
        return [x for i in items for x in (i.t if isinstance(i, Block) else [i])]

    assert flat(item for item in player.items if not isinstance(item, Silence)) == flat(items)
    times = [x.t if isinstance(x, Silence) else x for x in flat(player.items)]
    times = [x for x in times if isinstance(x, float)]
    assert times == sorted(times)


def test_on_the_real_clock_no_sample_is_early_and_closing_ends_it():
    replay = Replay(Recording(Path("a"), "test", lambda: iter([samples(0, 0.3)])))
    assert replay.time_at(time.perf_counter()) is None
    started_s = time.perf_counter()
    while replay.status.samples < 30:
        assert replay.read(5)
    assert time.perf_counter() - started_s >= 0.29
    replay.close()
    assert replay.read(60) == []


@pytest.mark.parametrize("speed", [0, -1, np.inf, np.nan])
def test_a_senseless_speed_is_refused(speed):
    with pytest.raises(GazestateError, match="above 0"):
        Player([], speed=speed)
