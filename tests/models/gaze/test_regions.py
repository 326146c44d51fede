import numpy as np
import pytest
from pydantic import TypeAdapter

from gazestate_drivers import inputs
from gazestate_models.gaze.regions import RegionLayout
from gazestate_models.gaze.visits import Look, Visits
from gazestate_models.messages import Rectangles
from tests.models.gaze.looking import (
    BELOW,
    HALVES,
    LEFT,
    LOST,
    RIGHT,
    SCREEN,
    looks,
    moves,
    of_type,
    state_at,
    told,
    watching,
)
from tools import events as lund


def region_at(rectangles, *shares):
    return RegionLayout(rectangles, SCREEN).region_at(
        *SCREEN.to_deg(np.array(shares) * SCREEN.size_px)
    )


def test_the_smallest_region_counts_or_one_within_the_trackers_error():
    button, page = {"button": (0.4, 0.4, 0.1, 0.1)}, {"page": (0, 0, 1, 3)}
    assert region_at(button | page, 0.45, 0.45) == region_at(page | button, 0.45, 0.45) == "button"
    assert region_at(button | page, 0.505, 0.45) == "page"
    assert region_at(button, 0.505, 0.45) == "button"
    assert region_at(button, 0.53, 0.45) is None
    assert region_at(page, *BELOW) is None  # that part of it has scrolled off the screen


@pytest.mark.parametrize("rate_hz", [30, 60, 500])
def test_entering_and_leaving_are_told_promptly(rate_hz):
    messages = told(looks((1, LEFT), (1, RIGHT), (1, BELOW), rate_hz=rate_hz), HALVES)
    events = ["enter", "leave", "enter", "leave"]
    assert moves(messages) == list(zip(events, ["left", "left", "right", "right"], strict=True))
    entered = of_type(messages, "region")[2]
    assert entered["start_t"] == pytest.approx(1, abs=0.04)
    assert entered["t"] < 1.2


@pytest.mark.parametrize("noise_deg", [0.1, 0.5, 1, 2])
def test_noisy_gaze_on_a_border_does_not_flicker(noise_deg):
    messages = told(looks((60, (0.5, 0.5)), noise_deg=noise_deg), HALVES)
    assert len(moves(messages)) <= (1 if noise_deg < 1 else 5)


def test_a_blink_that_drags_the_gaze_out_of_the_region_does_not_end_the_visit():
    block = looks((1, LEFT), (0.3, LOST), (1, LEFT), rate_hz=250, noise_deg=0.02)
    block.gaze_deg[..., 1] += np.interp(block.t, [0.95, 1, 1.3, 1.4], [0, 8, 8, 0])[:, None]
    assert moves(told(block, {"word": (0.2, 0.45, 0.1, 0.1)})) == [("enter", "word")]


def test_the_next_line_of_a_text_is_entered_although_it_is_narrow():
    lines = {str(line): (0, line * 0.03, 1, 0.03) for line in range(30)}
    messages = told(looks(*((1, (0.5, (line + 0.5) * 0.03)) for line in (15, 16, 17))), lines)
    assert [region for event, region in moves(messages) if event == "enter"] == ["15", "16", "17"]


def test_a_layout_that_changes_under_a_still_gaze():
    block, engine = looks((4, LEFT)), watching(HALVES)
    layouts = [{"left": (0.1, 0, 0.3, 1)}, {"left": HALVES["right"], "new": HALVES["left"]}, {}]
    items = [block[:60]]
    for second, layout in enumerate(layouts, 1):
        items += [inputs.Regions(second, layout), block[60 * second : 60 * second + 60]]
    told_of = moves(engine.run(items))
    assert told_of == [("enter", "left"), ("leave", "left"), ("enter", "new"), ("leave", "new")]
    found = engine.region_statistics()
    dwells_s = {name: each["dwell_s"] for name, each in found.items()}
    assert dwells_s == pytest.approx({"left": 2, "new": 1}, abs=0.1)
    assert not any(each["shown"] for each in found.values())


def test_two_applications_keep_their_own_regions_even_under_one_name():
    block, engine = looks((2, LEFT), (3, RIGHT)), watching()
    engine.push(inputs.Regions(0, {"main": HALVES["left"], "all": (0, 0, 1, 1)}, "reader"))
    engine.push(inputs.Regions(0, {"main": HALVES["right"]}, "chat"))
    gaze = state_at(engine.push(block[:240]), 3)["gaze"]
    assert gaze["region"] == "main"
    assert gaze["region_by_owner"] == {"reader": "all", "chat": "main"}
    assert moves(engine.push(inputs.Regions(4, {}, "reader"))) == [("leave", "all")]
    assert not moves(engine.push(block[240:]))
    found = [engine.region_statistics(owner)["main"] for owner in ("reader", "chat", None)]
    assert [each["dwell_s"] for each in found] == pytest.approx([2, 3, 5], abs=0.15)


def test_statistics_add_up_until_a_new_person_sits_down():
    engine = watching(HALVES | {"corner": (0, 0, 0.1, 0.1)})
    engine.push(looks((2, LEFT), (1, RIGHT), (1, LEFT), (0.2, LOST), (0.8, LEFT)))
    found = engine.region_statistics()
    numbers = [found["left"][name] for name in ("dwell_s", "visits", "first_look_t", "last_look_t")]
    assert numbers == pytest.approx([4, 2, 0, 5], abs=0.15)
    assert (found["corner"]["visits"], found["corner"]["first_look_t"]) == (0, None)
    assert moves(engine.push(inputs.NewPerson(5, 0, 0))) == [("leave", "left")]
    assert [each["visits"] for each in engine.region_statistics().values()] == [0, 0, 0]


def test_a_score_goes_to_what_was_looked_at_a_second_before_unless_that_was_brief():
    visits = Visits()
    visits.show(0, "", HALVES | {"glance": (0.45, 0.45, 0.1, 0.1)}, SCREEN)
    for t in np.arange(1, 160) / 16:
        start_t, at_deg = (0, -10) if t <= 4 else (4, 0) if t <= 4.5 else (4.5, 10)
        visits.judge(t, Look(complex(at_deg), start_t, t), lambda look: 0.0)
        effort = 0.9 if t < 5 else 0.5 if t < 5.5 else 0.2
        visits.credit(t, {"effort": effort, "attention": None})
    found = visits.statistics(["effort", "attention"], None)
    scores = {name: each["scores"]["effort"] for name, each in found.items()}
    assert scores == {"left": 0.9, "right": 0.2, "glance": None}
    assert found["left"]["scores"]["attention"] is None


def test_a_new_region_is_announced_within_200_ms_of_a_coded_landing(shared):
    recordings = lund.load(shared / "corpora" / "lund2013", images=True)
    delays_s = lund.region_delays_s(recordings)
    assert len(delays_s) > 100
    assert np.median(delays_s) < 0.2


@pytest.mark.parametrize(
    ("rectangle", "why"),
    [
        ((100, 200, 300, 50), "not as pixels"),
        ((0, 0, 0, 1), "than 0"),
        ((np.nan, 0, 1, 1), "finite"),
    ],
)
def test_what_is_no_rectangle_in_shares_is_refused(rectangle, why):
    with pytest.raises(ValueError, match=why):
        TypeAdapter(Rectangles).validate_python({"hint": rectangle})
