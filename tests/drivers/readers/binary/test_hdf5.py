import os

import numpy as np
import pytest
from pytest import approx

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.samples import EYELID
from tests import needs
from tests.drivers.readers.binary.made import iohub, iohub_samples, read, titta, titta_gaze

SCREEN = {"size_px": (2000, 1000), "size_mm": (600, 300), "distance_mm": 600}
WOBBLE = 1 + np.arange(300) % 7 / 1e4
TOBII = {"pupil_measure1": 3.5 * WOBBLE, "pupil_measure1_type": 77}


def test_the_case_from_iohub(shared):
    needs.module("h5py")
    recording, block, markers = read(shared / "cases/more/iohub.hdf5")
    assert (recording.format, len(block), markers) == ("ioHub HDF5", 300, [(6, "trial_start")])
    assert (np.median(block.pupil, axis=0), block.pupil_unit) == (
        approx([3.5, 3.4], abs=0.01),
        "mm",
    )


@pytest.mark.parametrize(
    ("x", "y", "query"),
    [
        (500, 250, ""),
        (0.5, 0.25, ""),
        (0.5, 0.5, "?units=norm"),
        (15, 7.5, "?units=cm"),
        (14.32, 7.16, "?units=deg"),
    ],
)
def test_iohubs_gaze_in_each_unit_of_a_window(tmp_path, x, y, query):
    status = [0] * 297 + [20, 2, 22]
    samples = iohub_samples(gaze_x=x * WOBBLE, gaze_y=y, status=status, **TOBII)
    _, block, _ = read(
        f"{iohub(tmp_path / 'a.hdf5', BinocularEyeSampleEvent=samples)}{query}", **SCREEN
    )
    np.testing.assert_allclose(
        block.gaze_deg[:297], np.full((297, 2, 2), [14.04, -7.13]), atol=0.02
    )
    for values in (block.pupil, block.gaze_deg[..., 0]):
        assert np.isnan(values[297:]).tolist() == [[True, False], [False, True], [True, True]]


def test_gaze_whose_unit_does_not_show_is_left_out_until_it_is_named(tmp_path):
    samples = iohub_samples(gaze_x=15 * WOBBLE, gaze_y=7.5, **TOBII)
    recording, block, _ = read(path := iohub(tmp_path / "a.hdf5", BinocularEyeSampleEvent=samples))
    assert np.isnan(block.gaze_deg).all() and np.isfinite(block.pupil).all()
    assert "a.hdf5?units=" in recording.notes[0]
    with pytest.raises(RecordingError, match="height, norm, pix"):
        read(f"{path}?units=inch")


@pytest.mark.parametrize(
    ("option", "diameter"), [({}, 20), ({"pupil_size": "diameter"}, 100 * np.pi)]
)
def test_an_eyelinks_one_eye_in_iohub(tmp_path, option, diameter):
    sizes = {"pupil_measure1": 100 * np.pi * WOBBLE, "pupil_measure1_type": 70}
    samples = iohub_samples(prefixes=[""], eye=22, status=[0] * 299 + [2], **sizes)
    _, block, _ = read(iohub(tmp_path / "a.hdf5", MonocularEyeSampleEvent=samples), **option)
    assert np.isfinite(block.pupil).sum(axis=0).tolist() == [0, 299]
    assert (block.pupil[0, 1], block.pupil_unit) == (approx(diameter), "au")


def test_a_gazepoints_millimetres_go_before_its_pixels(tmp_path):
    sizes = {"pupil_measure1": 17, "pupil_measure1_type": 71}
    samples = iohub_samples(pupil_measure2=3.5 * WOBBLE, pupil_measure2_type=77, **sizes)
    _, block, _ = read(iohub(tmp_path / "a.hdf5", GazepointSampleEvent=samples))
    assert (block.pupil[0].tolist(), block.pupil_unit) == ([3.5, 3.5], "mm")


def test_two_sessions_never_pass_for_one(tmp_path):
    samples = iohub_samples(session_id=[1] * 100 + [2] * 200, **TOBII)
    messages = [(1, 5.5, 0, b"first"), (2, 8, -0.25, "Größe".encode())]
    path = iohub(tmp_path / "a.hdf5", messages, ["ann", "bo"], BinocularEyeSampleEvent=samples)
    with pytest.raises(RecordingError, match=r"sessions ann, bo.*a.hdf5#ann"):
        read(path)
    _, block, markers = read(f"{path}#bo")
    assert (len(block), markers) == (200, [(7.75, "Größe")])


@pytest.mark.parametrize("texts", [[], ["onset", "Größe"], ["onset", 5, np.str_("é"), np.int64(7)]])
def test_titta(tmp_path, texts):
    messages = [[5_100_000 + 1000 * n, text] for n, text in enumerate(texts)]
    recording, block, markers = read(titta(tmp_path / "a.h5", titta_gaze(), messages), **SCREEN)
    assert (recording.format, len(block), block.t[0]) == ("Titta HDF5", 300, 5)
    assert markers == [(t_us / 1e6, str(text)) for t_us, text in messages]
    assert np.isfinite(block.pupil).sum(axis=0).tolist() == [290, 300]
    assert np.nanmedian(block.gaze_deg, axis=(0, 1)) == approx([14.04, 0], abs=0.01)
    assert block.channel(EYELID)[[0, 15]].tolist() == [[11, 11], [0, 11]]


class Planted:
    def __init__(self, folder):
        self.folder = str(folder)

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_a_pickle_in_the_file_runs_no_code(tmp_path):
    path = titta(tmp_path / "a.h5", titta_gaze(), [[5_100_000, Planted(tmp_path / "ran")]])
    with pytest.raises(RecordingError, match=r"Python object \(\w+.mkdir\)"):
        read(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("cut", "damaged or cut short"),
        ("other", "neither ioHub's nor Titta's"),
        ("empty", "no eye samples"),
        ("huge", "claims 1000000000 rows"),
        ("linked", "lies in another file"),
        ("foreign", "lacks the column"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, change, cause):
    h5py, path = needs.module("h5py"), iohub(tmp_path / "a.hdf5")
    name = "data_collection/events/eyetracker/GazepointSampleEvent"
    with h5py.File(path, "a") as file:
        if change == "other":
            file.move("data_collection", "weights")
        elif change == "huge":
            file.create_dataset(name, (10**9,), iohub_samples().dtype, chunks=(100,))
        elif change == "linked":
            other = iohub(tmp_path / "b.hdf5", GazepointSampleEvent=iohub_samples())
            file[name] = h5py.ExternalLink(str(other), name)
        elif change == "foreign":
            file[name] = iohub_samples()[["session_id", "time"]]
    if change == "cut":
        path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(RecordingError, match=cause):
        read(path)
