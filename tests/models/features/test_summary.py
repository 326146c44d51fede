import numpy as np
import pytest
from scipy import stats

from gazestate_models.features import summary
from tests.constructed import blink, during, still_eyes, window_of

# Five fixations. The right eye is 0.3 degrees right of the left and 0.4 below it.
PLACES = [0, 3 + 4j, 3 - 2j, -5 - 2j, -5 + 8j]
FIXATION_SAMPLES = np.array([200, 300, 300, 500, 1140])
FLIGHT_SAMPLES = np.array([9, 9, 19, 23])


def eight(quantity, values):
    values = np.asarray(values, float)
    expected = [
        *(values.mean(), values.std(), np.median(values), values.min(), values.max()),
        *(np.ptp(values), stats.kurtosis(values), stats.skew(values)),
    ]
    return {f"{quantity}_{n}": x for n, x in zip(summary.STATISTICS, expected, strict=True)}


def known_path():
    """5 s at 500 Hz. In flight the gaze is far from both fixations, so their edges are exact."""
    parts = [np.full(FIXATION_SAMPLES[0], PLACES[0])]
    for place, count, flight in zip(PLACES[1:], FIXATION_SAMPLES[1:], FLIGHT_SAMPLES, strict=True):
        parts += [np.full(flight, 20), np.full(count, place)]
    block, path = still_eyes(5), np.concatenate(parts)
    block.gaze_deg[:] = np.column_stack((path.real, path.imag))[:, None]
    block.gaze_deg[:, 1] += (0.3, 0.4)
    return block


def test_there_are_76_names():
    assert len(set(summary.NAMES)) == len(summary.NAMES) == 76


def test_fixations_and_saccades_of_a_known_path():
    fixation_s, saccade_s = FIXATION_SAMPLES / 500, (FLIGHT_SAMPLES + 1) / 500
    length_deg = np.array([5, 6, 8, 10])
    first_deg = np.degrees(np.arctan2(4, 3))
    expected = {
        **eight("fixation_duration", fixation_s),
        **eight("saccade_duration", saccade_s),
        **eight("saccade_length", length_deg),
        **eight("saccade_velocity", length_deg / saccade_s),
        **eight("saccade_x_axis_angle", [first_deg, -90, 180, 90]),
        **eight("between_saccades_angle", [first_deg + 90, 90, 90]),
        "fixation_quantity": 5,
        "fixations_total_duration": 4.88,
        "saccade_quantity": 4,
        "saccades_total_duration": 0.128,
        "fixation_saccade_duration_ratio": 4.88 / 0.128,
    }
    found = summary.compute(window_of(known_path()))
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_vergence_of_two_known_clouds():
    block = still_eyes(2)
    # The left eye's centroid is (0.05, 0) and its circle (0.1, 0); the right eye's are the same.
    block.gaze_deg[:, 0] = np.tile([(0, 0), (0, 0), (0, 0), (0.2, 0)], (250, 1))
    block.gaze_deg[:, 1] = np.tile([(1, 0.8), (1, 1.2)], (500, 1))
    pairs = np.array([1 + 0.8j, 1 + 1.2j, 1 + 0.8j, 0.8 + 1.2j])
    expected = {
        "eyes_distance_mean": np.abs(pairs).mean(),
        "eyes_distance_sd": np.abs(pairs).std(),
        "eyes_angle_mean": np.angle(pairs, deg=True).mean(),
        "eyes_angle_sd": np.angle(pairs, deg=True).std(),
        "centroids_distance": abs(0.95 + 1j),
        "centroids_angle": np.angle(0.95 + 1j, deg=True),
        "circles_distance": abs(0.9 + 1j),
        "circles_angle": np.angle(0.9 + 1j, deg=True),
        "circles_normalized_distance": abs(0.9 + 1j) / 0.3,
        "circle_radius_left": 0.1,
        "circle_radius_right": 0.2,
    }
    found = summary.compute(window_of(block))
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_blinks_count_from_50_ms_and_hide_no_saccade():
    block = still_eyes(5)
    block.gaze_deg[during(block, 3.1, 5)] = 5
    for start_s, end_s in [(1, 1.048), (2, 2.05), (3, 3.25)]:
        blink(block, start_s, end_s)
    expected = {
        "blink_quantity": 2,
        "blinks_total_duration": 0.3,
        "blink_duration_mean": 0.15,
        "blink_duration_sd": 0.1,
        "fixation_quantity": 3,
        "saccade_quantity": 0,
    }
    found = summary.compute(window_of(block))
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_pupil_statistics_are_of_the_mean_of_the_eyes():
    block = still_eyes(5)
    block.pupil[:] = (3 + (block.t / 5) ** 2)[:, None] + (0, 0.4)
    expected = eight("pupil_diameter", 3.2 + (block.t / 5) ** 2)
    found = summary.compute(window_of(block))
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_losing_one_eye_makes_no_saccade():
    block = still_eyes(2)
    block.gaze_deg[:, 1, 0] = 3
    blink(block, 0.8, 1.2, eye=1)
    found = summary.compute(window_of(block))
    assert (found["fixation_quantity"], found["blink_quantity"]) == (1, 0)


def test_copied_gaze_has_no_vergence():
    block = known_path()
    block.gaze_deg[:, 1] = block.gaze_deg[:, 0]
    assert not set(summary.compute(window_of(block))) & set(summary.VERGENCE)
