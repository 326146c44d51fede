import numpy as np
import pytest
from pytest import approx

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.readers import find_recordings
from gazestate_drivers.samples import EYELID
from tests import needs
from tests.drivers.readers.binary.made import NEON_START_NS, neon, read


@pytest.fixture(autouse=True)
def library():
    needs.module("pupil_labs.neon_recording")


def test_the_case(shared):
    _, block, markers = read(shared / "cases/more/neon_native")
    assert (len(block), 1 / np.diff(block.t).mean()) == (400, approx(200, rel=1e-4))
    assert [text for _, text in markers] == ["recording.begin", "recording.end"]
    assert np.median(block.pupil, axis=0) == approx([3.5, 3.4], abs=0.01)
    assert np.isfinite(block.gaze_deg).all() and not block.channels


def test_a_recording_in_parts_with_eyelids(tmp_path):
    recording, block, markers = read(neon(tmp_path / "a", parts=11))
    assert markers == [(1.7e9, "recording.begin"), (1.7e9 + 1, "Größe 1")]
    assert np.flatnonzero(np.isnan(block.pupil[:, 0])).tolist() == [
        *range(100, 130),
        *range(300, 310),
    ]
    np.testing.assert_equal(block.channel(EYELID)[[0, 100, 300], 0], [10, 1, np.nan])
    assert block.gaze_deg[80, 0] == approx([5.15, -19.25])
    assert len(recording.notes) == 1 and find_recordings(tmp_path) == [tmp_path / "a"]


def test_the_phones_own_blinks_count_where_it_gives_them(tmp_path):
    folder = neon(tmp_path / "a")
    (NEON_START_NS + np.array([248_000_000, 298_000_000])).tofile(folder / "blinks ps1.raw")
    np.array([NEON_START_NS]).tofile(folder / "blinks ps1.time")
    assert np.flatnonzero(np.isnan(read(folder)[1].pupil[:300, 0])).tolist() == [*range(50, 60)]


@pytest.mark.parametrize(
    ("name", "kept_bytes", "note", "pupils"),
    [
        ("eye_state ps1.raw", 32 * 50, "pupil is cut short, by 350", 50),
        ("eye_state.dtype", 9, "without its pupil", 0),
        ("event.txt", 20, "without its events", 360),
    ],
)
def test_a_damaged_stream_costs_only_itself_and_is_named(tmp_path, name, kept_bytes, note, pupils):
    file = neon(tmp_path / "a") / name
    file.write_bytes(file.read_bytes()[:kept_bytes] if name != "event.txt" else b"\xff\n\xfe\n")
    recording, block, _ = read(tmp_path / "a")
    assert note in " ".join(recording.notes)
    assert (len(block), np.isfinite(block.pupil[:, 0]).sum()) == (400, pupils)


def test_a_recording_with_nothing_left_is_refused(tmp_path):
    for path in neon(tmp_path / "a").glob("*.time"):
        path.write_bytes(b"")
    with pytest.raises(RecordingError, match="empty or damaged"):
        read(tmp_path / "a")
