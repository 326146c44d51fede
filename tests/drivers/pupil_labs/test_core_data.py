import math
from operator import itemgetter

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.driver import to_blocks
from gazestate_drivers.emulator import SCREEN
from gazestate_drivers.pupil_labs.core_data import Merger, read_datum, read_message

NAN = math.nan


def pupil(t, eye_id, mm=None, px=40.0, confidence=1.0, **more):
    datum = {"id": eye_id, "timestamp": t, "confidence": confidence, "diameter": px}
    if mm is None:
        return datum | {"topic": f"pupil.{eye_id}.2d", "method": "2d c++"} | more
    return datum | {"topic": f"pupil.{eye_id}.3d", "method": "pye3d", "diameter_3d": mm} | more


def gaze(t, ids="01", confidence=1.0, norm_pos=(0.5, 0.5), **more):
    datum = {"topic": f"gaze.3d.{ids}.", "timestamp": t, "confidence": confidence}
    return datum | {"norm_pos": norm_pos} | more


def merge(*data):
    readings = sorted((r for datum in data for r in read_datum(datum)), key=itemgetter(0))
    return to_blocks(Merger().merge(readings))


def test_eye_0_is_the_right_one_and_2d_twins_add_no_sample():
    (block,) = merge(*(pupil(t, 0, mm) for t in (1.0, 1.008) for mm in (None, 4.0)))
    np.testing.assert_equal(block.pupil, [[NAN, 4], [NAN, 4]])
    assert block.pupil_unit == "mm"
    assert np.isnan(block.gaze_deg).all()


def test_unsynchronised_cameras_and_double_rate_gaze_give_one_full_sample_a_frame():
    frames = np.arange(20) * 0.008
    (block,) = merge(
        *(pupil(t, 0, 4.0) for t in frames),
        *(pupil(t - 0.003, 1, 5.0) for t in frames + 0.008),
        *(gaze(t) for t in np.arange(40) * 0.004),
    )
    assert block.t.tolist() == frames.tolist()
    assert (block.pupil[1:] == [5, 4]).all()
    assert (block.gaze_deg == 0).all()


def test_when_the_pacing_camera_stops_the_other_takes_over_and_nothing_stale_is_kept():
    frames = np.arange(50) * 0.01
    (block,) = merge(*(pupil(t, 0, 4.0) for t in frames[:10]), *(pupil(t, 1, 5.0) for t in frames))
    assert np.diff(block.t).max() < 0.07
    np.testing.assert_equal(block.pupil[10:], [[5, NAN]] * (len(block) - 10))


def test_without_the_3d_detector_pupils_are_pixels():
    in_mm, in_px = merge(pupil(0.0, 0, 4.0), *(pupil(t / 10, 0) for t in range(15)))
    assert (in_mm.pupil_unit, in_px.pupil_unit, in_px.pupil[0, 1]) == ("mm", "px", 40)


@pytest.mark.parametrize(
    "datum",
    [
        pupil(0, 0, 5.9, confidence=0.59),
        pupil(0, 0, 22.0),
        pupil(0, 0, -0.07),
        pupil(0, 0, topic="pupil.0.3d", method="pye3d 0.3.0 real-time"),
    ],
    ids=["low confidence", "bad eye model", "impossible", "no diameter_3d"],
)
def test_doubtful_pupils_are_missing(datum):
    (block,) = merge(datum)
    assert np.isnan(block.pupil).all()
    assert block.pupil_unit == "mm"


def test_the_gaze_of_a_lost_eye_does_not_disturb_the_other():
    bad = gaze(0.006, "1", confidence=0.2, norm_pos=(9, 9))
    (block,) = merge(pupil(0, 0, 4.0), gaze(0), gaze(0.004, "0"), bad, pupil(0.008, 0, 4.0))
    np.testing.assert_equal(block.gaze_deg[1], [[NAN, NAN], [0, 0]])


@pytest.mark.parametrize("depth", [1, -1])
def test_gaze_is_the_direction_of_the_3d_point_even_behind_the_head(depth):
    (reading,) = read_datum(gaze(0, gaze_point_3d=[depth * 500, 0, depth * 500]))
    assert reading.deg == pytest.approx((45, 0))


def test_y_points_down_in_the_scene_and_on_a_surface():
    top_right = gaze(0, norm_pos=(1, 1))
    (in_scene,) = read_datum(top_right)
    (on_screen,) = read_datum({"topic": "surfaces.a", "gaze_on_surfaces": [top_right]}, SCREEN)
    assert in_scene.deg[0] > 0 > in_scene.deg[1]
    assert on_screen.deg == pytest.approx((22.22, -12.95), abs=0.01)


def test_old_messages_with_integer_keys_are_read():
    packed = msgpack.packb(gaze(-5.0, eye_centers_3d={0: [0, 0, 0], 1: [0, 0, 0]}))
    assert read_message(b"gaze.3d.01.", packed)[0].t == -5


values = st.recursive(
    st.none() | st.floats() | st.integers(-2, 2) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)
sound = [pupil(1.0, 0, 4.0), pupil(1.0, 1), gaze(1.0, gaze_point_3d=[1, 2, 3])]
sound.append({"topic": "surfaces.a", "gaze_on_surfaces": [gaze(1.0)]})
damaged = st.sampled_from(sound).flatmap(
    lambda datum: st.dictionaries(st.sampled_from(sorted(datum)), values, max_size=2).map(
        lambda changes: datum | changes
    )
)


@given(st.lists(st.binary() | (damaged | values).map(msgpack.packb)))
def test_any_message_gives_sound_samples_or_a_value_error(messages):
    readings = []
    for packed in messages:
        try:
            readings += read_message(b"pupil.0", packed, SCREEN)
        except ValueError:
            continue
    for block in to_blocks(Merger().merge(sorted(readings, key=itemgetter(0)))):
        assert np.isfinite(block.t).all()
        assert not np.isinf(block.gaze_deg).any()
        assert not ((block.pupil < 1) | (block.pupil > 1000)).any()
