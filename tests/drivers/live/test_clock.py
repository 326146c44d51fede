import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.driver import Sample
from gazestate_drivers.inputs import Marker, NewPerson
from gazestate_drivers.live.clock import Reorderer, Timeline
from gazestate_drivers.source import SourceStatus


class Bench:
    """A timeline, and a host clock that the test moves. Samples carry their number."""

    def __init__(self):
        self.status = SourceStatus("bench")
        self.timeline = Timeline(self.status)
        self.host_s = 50.0
        self.sent = 0
        self.placed = []

    def burst(self, times):
        samples = [Sample(t, self.sent + n, 0, 0, 0, 3, 3) for n, t in enumerate(times)]
        self.sent += len(samples)
        self.placed += self.timeline.place(samples, self.host_s)

    def stream(self, start_t, count=100, host_step_s=0.01):
        for t in start_t + np.arange(count) * 0.01:
            self.host_s += host_step_s
            self.burst([t])

    @property
    def times(self):
        return np.array([sample.t for sample in self.placed])

    @property
    def numbers(self):
        return [sample.left_x_deg for sample in self.placed]


def test_a_sound_clock_is_kept_as_it_is_even_if_negative():
    bench = Bench()
    assert bench.timeline.time_at(0) is None
    bench.stream(-323801.6)
    assert bench.times.tolist() == (-323801.6 + np.arange(100) * 0.01).tolist()
    assert bench.timeline.time_at(bench.host_s + 2) == pytest.approx(bench.times[-1] + 2, abs=1e-6)


@pytest.mark.parametrize("jump_s", [-47721.86, -5, -0.5, 3, 1e6])
def test_a_clock_jump_loses_nothing_and_leaves_no_gap(jump_s):
    bench = Bench()
    bench.stream(100)
    bench.stream(101 + jump_s)
    assert bench.numbers == list(range(200))
    np.testing.assert_allclose(np.diff(bench.times), 0.01, atol=1e-6)
    assert (bench.status.clock_jumps, bench.status.dropped) == (1, 0)


def frame_loop(times, frames_per_sample):
    """Each frame sends the tracker's newest sample."""
    return times[(np.arange(len(times) * frames_per_sample) / frames_per_sample).astype(int)]


def swapped(times):
    return times.reshape(-1, 2)[:, ::-1].ravel()


@pytest.mark.parametrize("jump_s", [-5000, -5, -0.5, 3, 1e6])
@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        (lambda times: frame_loop(times, 120 / 60), 120),
        (lambda times: frame_loop(times, 144 / 60), 120),
        (lambda times: frame_loop(times, 500 / 60), 120),
        (lambda times: np.lib.stride_tricks.sliding_window_view(times, 3).ravel(), 120),
        (swapped, 60),
    ],
    ids=["120 Hz", "144 Hz", "500 Hz", "the newest three", "swapped pairs"],
)
def test_samples_that_repeat_or_are_late_do_not_hide_a_jump(sent, kept, jump_s):
    bench = Bench()
    for start_t in (5000, 5001 + jump_s):
        times = sent(start_t + np.arange(60) / 60)
        for t in times:
            bench.host_s += 1 / len(times)
            bench.burst([t])
    assert (len(bench.placed), bench.status.clock_jumps) == (kept, 1)
    assert 0 < np.diff(bench.times).min() <= np.diff(bench.times).max() < 0.1


def test_a_dropped_sample_hands_its_marker_on_unless_that_is_a_repeat_too():
    timeline = Timeline(SourceStatus("bench"))
    sent = [(1.0, "a"), (1.0, "a"), (1.01, None), (1.01, "b"), (9e9, "c"), (1.02, "d"), (1.0, "a")]
    samples = [
        Sample(t, 0, 0, 0, 0, 3, 3, inputs=(Marker(t, text),) if text else ())
        for t, text in [*sent, (1.03, None)]
    ]
    placed = [kept for sample in samples for kept in timeline.place([sample], 50.0)]
    texts = [[marker.text for marker in sample.inputs] for sample in placed]
    assert texts == [["a"], [], ["b", "c", "d"], []]


def test_a_new_person_whose_first_sample_is_dropped_is_still_announced():
    timeline, new = Timeline(SourceStatus("bench")), (NewPerson(0.0, np.nan, 0),)
    for _ in range(3):
        sent = [Sample(t / 100, 0, 0, 0, 0, 3, 3) for t in range(20)]
        stray = Sample(9e9, 0, 0, 0, 0, 3, 3, inputs=new)
        placed = timeline.place([stray, *sent], 50.0)
        assert [sample.inputs for sample in placed if sample.inputs] == [new]


@pytest.mark.parametrize("strays", [[1e9], [0.0], [100.99], [100.5, 100.51, 100.52, 100.53]])
def test_stray_times_are_dropped_and_are_no_jump(strays):
    bench = Bench()
    bench.stream(100)
    bench.burst(strays)
    bench.stream(101)
    assert len(bench.placed) == 200
    assert bench.times[-1] == 101.99
    assert (bench.status.clock_jumps, bench.status.dropped) == (0, len(strays))


def test_a_brief_leap_far_into_the_past_is_not_taken_for_late_packets():
    bench = Bench()
    bench.stream(50_000)
    bench.stream(0, count=5)
    bench.stream(50_001.05)
    assert bench.numbers == list(range(205))


def test_a_real_pause_stays_a_gap():
    bench = Bench()
    bench.stream(100)
    bench.host_s += 30
    assert bench.timeline.pass_until(bench.host_s - 0.5, 0.01) == pytest.approx(130.49)
    bench.stream(131)
    assert bench.times[-1] == 131.99
    assert bench.status.clock_jumps == 0


def test_a_backlog_that_comes_after_a_silence_is_kept_and_placed_after_it():
    bench = Bench()
    bench.stream(100)
    bench.host_s += 2
    silence_t = bench.timeline.pass_until(bench.host_s - 0.5, 0.01)
    bench.burst(101 + np.arange(200) * 0.01)
    assert bench.numbers == list(range(300))
    assert bench.times[100] > silence_t


def test_after_a_suspension_old_samples_are_known_to_be_old():
    bench = Bench()
    bench.stream(100)
    bench.host_s += 20
    bench.burst(101 + np.arange(100) * 0.01)  # all that the socket could hold
    assert bench.timeline.time_at(bench.host_s) == pytest.approx(120.99)
    bench.stream(121)
    assert bench.times[-1] == 121.99
    assert bench.status.clock_jumps == 0


@pytest.mark.parametrize("host_step_s", [0.001, 0.0101, 0.013])
def test_the_host_clock_follows_a_fast_or_slow_device(host_step_s):
    bench = Bench()
    bench.stream(100, count=3000, host_step_s=host_step_s)
    assert bench.timeline.time_at(bench.host_s) == pytest.approx(bench.times[-1], abs=0.25)


steps = st.one_of(st.just(0.004), st.floats(-2, 2), st.floats(-1e9, 1e9))


@given(st.lists(st.tuples(st.lists(steps, min_size=1), st.floats(0, 5), st.booleans())))
def test_whatever_the_device_does_time_moves_forward_and_every_sample_is_counted(events):
    bench, given_out, t = Bench(), [], 0.0
    for device_steps, wait_s, is_silent in events:
        bench.host_s += wait_s
        if is_silent and (silence_t := bench.timeline.pass_until(bench.host_s, 0.01)) is not None:
            given_out.append(silence_t)
        before = len(bench.placed)
        times = t + np.cumsum(device_steps)
        bench.burst(times.tolist())
        given_out += bench.times[before:].tolist()
        t = times[-1]
    assert (np.diff(given_out) > 0).all()
    assert len(bench.placed) + bench.status.dropped + len(bench.timeline._suspects) == bench.sent


@given(st.lists(st.floats(0, 0.09), min_size=1, max_size=200))
def test_readings_late_by_less_than_the_delay_come_out_in_order(delays_s):
    arrivals = sorted((n * 0.004 + delay_s, n * 0.004) for n, delay_s in enumerate(delays_s))
    reorderer, released = Reorderer(), []
    for now_s, t in arrivals:
        released += reorderer.push([(t,)], now_s, 0.1)
    released += reorderer.push([], now_s + 1, 0.1)
    assert released == [(n * 0.004,) for n in range(len(delays_s))]


def test_readings_are_not_sorted_across_a_jump_and_the_delay_is_not_taken_for_lag():
    reorderer = Reorderer()
    assert reorderer.push([(100.0,), (100.05,), (5.0,), (5.15,)], 7.0, 0.1) == [
        (100.0,),
        (100.05,),
        (5.0,),
    ]
    assert reorderer.arrival_s(5.0) == pytest.approx(6.85)
