import numpy as np
import pytest

from gazestate_drivers.samples import Block
from gazestate_models import features
from gazestate_models.features.detector import Event, find_events
from gazestate_models.features.window import Window
from tools import events as lund

SACCADES_S = [0.5, 1.5, 3.0]


def scan(rate_hz, jitter=0.0):
    """Three saccades of 5 degrees, a blink at 2 s and a long loss at 4 s."""
    rng = np.random.default_rng(0)
    t = (np.arange(6 * rate_hz) + rng.uniform(-jitter, jitter, 6 * rate_hz)) / rate_hz
    x_deg = sum(5 * np.clip((t - start_s) / 0.035, 0, 1) for start_s in SACCADES_S)
    gaze_deg = np.column_stack((x_deg, np.zeros(len(t)))) + rng.normal(0, 0.01, (len(t), 2))
    gaze_deg[((t > 2) & (t < 2.2)) | ((t > 4) & (t < 5.2))] = np.nan
    block = Block.missing(t)
    block.gaze_deg[:, 0] = gaze_deg
    return block


def onsets_s(block, kind):
    return find_events([block])[kind].start_t.tolist()


@pytest.mark.parametrize("rate_hz", [30, 60, 250, 1000])
@pytest.mark.parametrize("jitter", [0, 0.3])
def test_events_are_found_at_any_rate_and_with_jitter(rate_hz, jitter):
    block = scan(rate_hz, jitter)
    assert onsets_s(block, Event.SACCADE) == pytest.approx(SACCADES_S, abs=0.05)
    assert onsets_s(block, Event.BLINK) == pytest.approx([2], abs=0.05)
    fixations = find_events([block])[Event.FIXATION]
    assert fixations.end_t == pytest.approx([0.5, 1.5, 2, 3, 4, 6], abs=0.05)
    assert fixations.at_deg[:, 0] == pytest.approx([0, 5, 10, 10, 15, 15], abs=0.1)


def test_a_jump_across_missing_rows_is_no_saccade():
    block = scan(250)
    block = block[(block.t < 1.2) | (block.t > 1.8)]
    assert onsets_s(block, Event.SACCADE) == pytest.approx([0.5, 3.0], abs=0.02)


def test_missing_rows_are_blinks_only_on_a_tracker_that_sends_no_empty_ones():
    block = scan(250)
    block = block[abs(block.t - 2.6) > 0.1]
    assert onsets_s(block, Event.BLINK) == pytest.approx([2], abs=0.01)
    block = block[~np.isnan(block.gaze_deg[:, 0, 0])]
    assert onsets_s(block, Event.BLINK) == pytest.approx([2, 2.5], abs=0.01)


def test_neither_a_dropout_nor_the_loss_of_one_eye_ends_a_fixation():
    block = scan(250)
    expected = onsets_s(block, Event.FIXATION)
    block.gaze_deg[:, 1] = block.gaze_deg[:, 0] + (2, 0)
    block.gaze_deg[abs(block.t - 1) < 0.2, 1] = block.gaze_deg[abs(block.t - 3.5) < 0.02] = np.nan
    assert onsets_s(block, Event.FIXATION) == pytest.approx(expected, abs=0.01)


def test_times_that_come_in_bursts_do_not_turn_noise_into_saccades():
    block = scan(250)
    rows = np.arange(len(block))
    block.t[:] = rows // 4 * 0.016 + rows % 4 * 1e-5
    assert onsets_s(block, Event.SACCADE) == pytest.approx(SACCADES_S, abs=0.05)


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_a_handful_of_samples_has_no_events(count):
    assert not any(len(events.start_t) for events in find_events([scan(250)[:count]]).values())


def test_the_feature_set_counts_and_measures_them():
    found = features.compute(Window(scan(250), 0, 6), "events")
    assert found["events.saccade_rate_hz"] == pytest.approx(3 / 6)
    assert found["events.saccade_amplitude_deg"] == pytest.approx(5, abs=0.1)
    assert found["events.blink_duration_s"] == pytest.approx(0.2, abs=0.04)


def test_it_agrees_with_a_human_coder_on_recordings_that_it_was_not_tuned_on(shared):
    kappas = lund.kappas(lund.load(shared / "corpora" / "lund2013", images=True))
    assert kappas["fixation"] >= 0.83
    assert kappas["saccade"] >= 0.82
    assert kappas["blink"] >= 0.88
