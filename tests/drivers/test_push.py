from contextlib import closing

import numpy as np
import pytest

from gazestate_drivers import push as push_module
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Luminance, Marker, NewPerson
from gazestate_drivers.opening import open_source
from gazestate_drivers.push import Sender
from gazestate_drivers.samples import EYELID, Block
from tests.daemon import wait_for

A = Sender(None, "127.0.0.1", 1, streaming=False)
STREAM = A._replace(streaming=True)


@pytest.fixture
def push(monkeypatch):
    monkeypatch.setattr(push_module, "HOLD_S", 100)  # so that a slow machine frees no seat
    with closing(open_source("push:")) as source:
        yield source


def batch(number, clock_s=0.0, **more):
    """20 ms at 500 Hz, whose pupil tells each sample's place."""
    rows = np.arange(10) + 10 * number
    return {"t": clock_s + rows / 500, "left_pupil_mm": 3 + rows / 10_000, **more}


def read_samples(push, count, kinds=Marker | NewPerson):
    items = []

    def blocks():
        return [item for item in items if isinstance(item, Block)]

    wait_for(lambda: items.extend(push.read(0.01)) or sum(map(len, blocks())) >= count)
    return Block.join(blocks()), [item for item in items if isinstance(item, kinds)]


def test_batches_that_overtake_each_other_are_put_in_order(push):
    for port, number in enumerate((0, 2, 1, 3, 5, 4)):
        push.offer(batch(number), A._replace(port=port))
    block, _ = read_samples(push, 60)
    np.testing.assert_array_equal(block.t, np.arange(60) / 500)
    assert push.status.dropped == 0


def test_each_batch_is_read_by_its_own_columns(push):
    push.offer(batch(0), A)
    push.offer(batch(1, left_valid=[1] * 5 + [0] * 5), A)
    push.offer({"t_ms": np.arange(40, 60, 2), "right_pupil_m": [0.004] * 10}, A)
    block, _ = read_samples(push, 30)
    assert np.isfinite(block.pupil[:, 0]).tolist() == [True] * 15 + [False] * 15
    np.testing.assert_array_equal(block.pupil[20:, 1], 4)


def test_a_sender_faster_than_life_ends_every_doze_until_all_is_read(push):
    for number in range(45):
        push.offer(batch(number), A)
    while push.status.samples < 400:
        push.doze(10_000)
        push.read(0.01)
    assert push.status.dropped == 0


@pytest.mark.parametrize("jump_s", [-500, 86_400])
def test_time_runs_on_across_a_jump_of_the_senders_clock_and_markers_go_with_it(push, jump_s):
    push.offer(batch(0), A)
    push.offer(batch(1, jump_s, marker=[None] * 5 + ["after"] * 5), A)
    block, (marker,) = read_samples(push, 20)
    assert (np.diff(block.t) > 0).all() and block.t[-1] < 60
    assert (marker.t, push.status.clock_jumps) == (block.t[15], 1)


@pytest.mark.parametrize(
    ("first", "second", "columns"),
    [
        (A._replace(name="a"), A._replace(name="b"), batch(1)),
        (A._replace(name="a"), A, batch(1)),
        (A, A._replace(host="::1"), batch(1)),
        (A._replace(streaming=True), A._replace(port=2, streaming=True), batch(1)),
        (A._replace(streaming=True), A._replace(port=2), batch(1)),
        (A, A._replace(port=2), batch(1, clock_s=5000)),
        (A, A._replace(port=2), batch(0, clock_s=0.001)),
    ],
)
def test_a_second_sender_is_refused_until_the_first_leaves(push, first, second, columns):
    push.offer(batch(0), first)
    for refused in (columns, batch(1)):
        with pytest.raises(GazestateError, match="Another sender"):
            push.offer(refused, second)
    push.offer(batch(1), first)
    push.leave(first.host, first.port)
    push.offer(batch(2), second)
    block, (new_person,) = read_samples(push, 30)
    assert (len(block), new_person.t) == (30, block.t[20])


@pytest.fixture
def wait(monkeypatch):
    """Lets seconds pass for the seat alone."""
    now_s = [0.0]
    monkeypatch.setattr(push_module, "HOLD_S", 2.0)
    monkeypatch.setattr(push_module, "perf_counter", lambda: now_s[0])
    return lambda duration_s: now_s.append(now_s.pop() + duration_s)


@pytest.mark.parametrize(
    ("first", "port", "clock_s", "is_new"),
    [
        (STREAM, 2, -0.02, True),
        (STREAM, 2, 3, True),
        (STREAM, 2, 0, True),
        (STREAM, 1, -500, False),
        (A, 2, -0.02, True),
        (A, 2, 3, True),  # both people's scripts use the time of day
        (A, 1, -500, True),  # a proxy lends one connection to all
        (A, 1, 3, False),
        (A, 2, 0, False),  # it was held up, and carries on where it stopped
        (A._replace(name="a"), 2, -500, False),
    ],
)
def test_who_counts_as_a_new_person_after_3_s_of_silence(push, wait, first, port, clock_s, is_new):
    push.offer(batch(0, marker=["go"] * 10), first)
    wait(3)
    push.offer(batch(1, clock_s, marker=["go"] * 10), first._replace(port=port))
    push.offer(batch(10, clock_s), first._replace(port=port))
    inputs = [type(item) for item in read_samples(push, 20)[1]]
    assert inputs == ([Marker, NewPerson, Marker] if is_new else [Marker])


def test_a_stream_without_a_name_that_follows_a_goodbye_is_a_new_person(push):
    push.offer(batch(0), STREAM)
    push.leave(STREAM.host, STREAM.port)
    push.offer(batch(1), STREAM._replace(port=2))
    assert [type(item) for item in read_samples(push, 20)[1]] == [NewPerson]


def test_a_sender_that_comes_back_tells_its_light_again(push, wait):
    for number, pause_s in enumerate((0, 3, 0)):
        push.offer(batch(number, luminance=[0.5] * 10), STREAM)
        wait(pause_s)
    assert [light.t for light in read_samples(push, 30, Luminance)[1]] == [0, 0.04]


def test_a_frame_loop_that_doubles_each_sample_outlasts_a_restart_of_its_clock(push):
    for start_t in (5000, 0):
        for t in np.repeat(start_t + np.arange(60) / 60, 2):
            push.offer({"t": t, "left_pupil_mm": 3.5}, A)
    block, _ = read_samples(push, 120)
    assert (len(block), push.status.clock_jumps) == (120, 1)


def test_a_marker_on_the_last_sample_counts_although_that_sample_is_a_repeat(push):
    push.offer(batch(0), A)
    push.offer({"t": 0.018, "left_pupil_mm": 3.0009, "marker": "the end"}, A._replace(port=2))
    found = wait_for(lambda: [item for item in push.read(0.05) if isinstance(item, Marker)])
    assert [marker.text for marker in found] == ["the end"]


def test_eyelids_pass_through_and_are_a_signal_on_their_own(push):
    push.offer(batch(0), A)
    push.offer({"t": batch(1)["t"], "left_eyelid": [9] * 10, "right_eyelid": [0, None] * 5}, A)
    expected = [[np.nan, np.nan]] * 10 + [[9, 0], [9, np.nan]] * 5
    np.testing.assert_array_equal(read_samples(push, 20)[0].channel(EYELID), expected)


def test_a_sender_with_a_name_is_the_same_person_on_any_connection(push):
    push.offer(batch(0), Sender("a", "127.0.0.1", 1, streaming=True))
    push.offer(batch(1, clock_s=-900), Sender("a", "::1", 2, streaming=False))
    assert read_samples(push, 20)[1] == []


def test_a_refused_batch_leaves_no_trace(push):
    push.offer(batch(0), A)
    with pytest.raises(GazestateError):
        push.offer(batch(0, marker=["go"] * 10), A._replace(port=2))
    push.offer(batch(1, marker=["go"] * 10), A)
    assert read_samples(push, 20)[1] == [Marker(0.02, "go")]


@pytest.mark.parametrize(("spec", "speed"), [("push://host", 1), ("push:", 2)])
def test_it_takes_no_address_and_no_speed(spec, speed):
    with pytest.raises(GazestateError, match="push:"):
        open_source(spec, speed=speed)
