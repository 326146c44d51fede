import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.samples import Block
from gazestate_models.engine.ring_buffer import RingBuffer


def numbered(first, count):
    t = np.arange(first, first + count, dtype=float)
    return Block(t, np.tile(t[:, None, None], (2, 2)) + 0.25, np.tile(t[:, None], 2) + 0.5)


@given(
    capacity=st.integers(1, 20),
    sizes=st.lists(st.integers(0, 45), max_size=8),
    start=st.integers(-5, 200),
    length=st.integers(0, 200),
)
def test_it_gives_what_a_list_of_the_newest_samples_would(capacity, sizes, start, length):
    buffer, written = RingBuffer(capacity), 0
    for size in sizes:
        buffer.append(numbered(written, size))
        written += size
        kept = list(range(written))[-capacity:]
        assert buffer.between(-np.inf, np.inf).t.tolist() == kept
        found = buffer.between(start, start + length)
        assert found.t.tolist() == [t for t in kept if start <= t < start + length]
        assert (found.gaze_deg == found.t[:, None, None] + 0.25).all()
        assert (found.pupil == found.t[:, None] + 0.5).all()


def test_a_window_is_not_overwritten_by_later_samples():
    buffer = RingBuffer(4)
    buffer.append(numbered(0, 3))
    window = buffer.between(0, 3)
    buffer.append(numbered(3, 9))
    assert window.t.tolist() == [0, 1, 2]


@given(kept_s=st.integers(0, 30), sizes=st.lists(st.integers(1, 20), max_size=30))
def test_it_grows_only_as_far_as_the_kept_time_needs(kept_s, sizes):
    buffer, written = RingBuffer(1000, kept_s), 0
    for size in sizes:
        buffer.append(numbered(written, size))
        wanted = range(max(written - kept_s, 0), written + size)
        assert buffer.between(wanted.start, np.inf).t.tolist() == list(wanted)
        assert len(buffer) <= 2 * (kept_s + max(sizes))
        written += size
