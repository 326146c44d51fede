from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter

from gazestate_drivers import inputs
from gazestate_drivers.samples import EYELID
from gazestate_models.engine import Engine
from gazestate_models.features.detector import Event, find_events
from gazestate_models.messages import Message
from gazestate_models.settings import Settings
from tests.models.gaze.looking import (
    HALVES,
    LEFT,
    LOST,
    RIGHT,
    SCREEN,
    looks,
    of_type,
    state_at,
    told,
    watching,
)
from tests.models.helpers import push_all


def restless(rate_hz, seed=0):
    """Glances, blinks, long losses, one eye lost, rows left out, and lids that droop."""
    rng = np.random.default_rng(seed)
    stays = [
        (rng.exponential(0.4) + 0.02, LOST if rng.random() < 0.25 else rng.uniform(-0.2, 1.2, 2))
        for _ in range(90)
    ]
    block = looks(*stays, rate_hz=rate_hz, noise_deg=0.05)
    block.gaze_deg[:, 1, 0] += 1
    block.gaze_deg[block.t % 3 < 0.5, 1] = block.gaze_deg[rng.random(len(block)) < 0.02] = np.nan
    lids = np.where(block.t % 4 > 3.3, 2.0, 10.0)[:, None].repeat(2, axis=1)
    t = block.t + rng.uniform(0, 0.4 / rate_hz, len(block)) * (block.t > 0)
    block = replace(block, t=t, channels={EYELID: lids})
    return block[(block.t % 7 < 6.7) & (abs(block.t - 12) > 1)]


def cut(block, rng):
    ends = np.unique(rng.integers(1, len(block), 500))
    return [block[first:end] for first, end in zip([0, *ends], [*ends, None], strict=True)]


@pytest.mark.parametrize("rate_hz", [20, 60, 500])
def test_the_messages_do_not_depend_on_how_the_samples_are_cut(rate_hz):
    block, rng = restless(rate_hz, rate_hz), np.random.default_rng(1)
    whole, live = told(block, HALVES), watching(HALVES)
    pieces = []
    for piece in cut(block, rng):
        pieces += live.push(inputs.Silence(piece.t[0] - 1e-4)) + live.push(piece)
    assert pieces + live.advance(block.t[-1]) == whole
    assert {each["type"] for each in whole} == {"state", "change", "fixation", "blink", "region"}
    assert np.diff([each["t"] for each in whole]).min() >= 0
    TypeAdapter(list[Message]).validate_python(whole)


def test_neither_the_hop_nor_a_subscriber_nor_regions_change_the_rest():
    block = restless(60)
    usual = told(block, HALVES)
    seldom = Engine([], Settings(hop_s=0.7), screen=SCREEN)
    found = list(seldom.run([inputs.Regions(0, HALVES), block]))
    assert of_type(found, "region") == of_type(usual, "region")
    assert not of_type(found, "fixation")
    assert of_type(told(block), "change") == of_type(usual, "change")


@pytest.mark.parametrize("from_s", [0.05, 5.03, 12.5, 23.4, 26.9])
def test_a_recording_begun_at_any_time_replays_to_the_same_messages(from_s):
    block, live, replay = restless(60), watching(HALVES), watching(screen=None)
    live.push(block[block.t < from_s])
    push_all(replay, live.opening_inputs())
    rest = block[block.t >= from_s]
    assert replay.push(rest) == live.push(rest)
    assert replay.region_statistics() == live.region_statistics()


def test_the_offline_lists_are_the_topics():
    block = restless(250)
    messages, lists = told(block), find_events([block])
    ends = [each for each in of_type(messages, "fixation") if each["event"] == "end"]
    for kind, found in ((Event.FIXATION, ends), (Event.BLINK, of_type(messages, "blink"))):
        listed = np.column_stack((lists[kind].start_t, lists[kind].duration_s))
        assert len(listed) - len(found) in (0, 1)  # the last fixation has not ended
        sent = np.array([(each["start_t"], each["duration_s"]) for each in found])
        assert sent == pytest.approx(listed[: len(found)], abs=1e-6)


def test_a_state_has_the_fixations_place_and_keeps_it_through_a_blink():
    messages = told(looks((2, LEFT), (0.4, LOST), (0.6, LEFT), (2, RIGHT), (3, LOST)), HALVES)
    for t, place, region in ((1, LEFT, "left"), (2.25, LEFT, "left"), (3.25, RIGHT, "right")):
        gaze = state_at(messages, t)["gaze"]
        assert (gaze["x"], gaze["y"]) == pytest.approx(place, abs=0.01)
        assert (gaze["region"], gaze["region_by_owner"]) == (region, {"": region})
    last = state_at(messages, 6.5)
    assert (last["gaze"], last["gaze_reason"]) == (None, "eyes_lost")
    assert [each["event"] for each in of_type(messages, "fixation")] == ["start", "end"] * 3


def test_the_place_follows_a_pursuit():
    block = looks((4, (0.5, 0.5)))
    block.gaze_deg[..., 0] += 4 * block.t[:, None]
    x, _ = SCREEN.to_shares(12, 0)
    assert state_at(told(block), 3)["gaze"]["x"] == pytest.approx(x, abs=0.02)


def test_glasses_give_fixations_in_degrees_but_no_place_or_region():
    messages = told(looks((1, LEFT), (1, RIGHT)), HALVES, screen=None)
    assert state_at(messages, 1.5)["gaze_reason"] == "no_screen"
    assert not of_type(messages, "region")
    last = of_type(messages, "fixation")[-1]
    assert (last["x"], last["x_deg"]) == (None, pytest.approx(10.5, abs=0.3))


def test_a_pupil_alone_gives_blinks_but_no_fixations():
    block = looks((1, LEFT), (0.2, LOST), (1, LEFT))
    block.gaze_deg[:] = np.nan
    messages = told(block)
    assert state_at(messages, 2)["gaze_reason"] == "no_gaze"
    assert (len(of_type(messages, "blink")), of_type(messages, "fixation")) == (1, [])


def test_a_tracker_that_stops_ends_the_fixation_and_the_visit_however_long_it_stays_away():
    engine = watching(HALVES)
    engine.push(looks((2, LEFT)))
    ended = [each for each in engine.advance(1e9) if "event" in each]
    assert [each["event"] for each in ended] == ["end", "leave"]
    assert [each["duration_s"] for each in ended] == pytest.approx([2, 2], abs=0.1)
