"""`data-gaze-region`, in a page that fills its screen. test_page_place.py has real windows."""

import json

import pytest
from playwright.sync_api import expect

from tests.daemon import wait_for
from tests.web.helpers import MARKUP
from tests.web.looking import Person, application, push_daemon, rectangles

HALVES = """<div style="display: flex; height: 100vh">
  <p data-gaze-region="left" style="flex: 1; margin: 0"></p>
  <p data-gaze-region="right" style="flex: 1; margin: 0"></p>
</div>"""
# A window in the corner of a screen of 2000 x 1200, where the tracker's has 1920 x 1200.
PRETEND = """(status, display) => {
  const set = (object, values) => Object.entries(values).forEach(([name, value]) =>
    Object.defineProperty(object, name, { value }));
  set(screen, { width: 2000, height: 1200, availWidth: 2000, availHeight: 1200, ...display });
  if (status.wayland) set(window, { screenX: 0, screenY: 0 });
  const { parse } = JSON;
  JSON.parse = (text) => {
    const message = parse(text);
    return message?.type === "status" ? { ...message, ...status } : message;
  };
}"""
LEFT, RIGHT = (0.25, 0.5), (0.75, 0.5)


@pytest.fixture(scope="module")
def daemon():
    with push_daemon("--screen-px", "1920x1200") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def person(daemon):
    with Person(daemon) as person:
        yield person


def gazed(page):
    return page.locator("[data-gazed]")


def test_an_element_is_gazed_while_it_is_looked_at(page, daemon, person, tmp_path):
    with application(tmp_path, daemon, HALVES) as url:
        person.target = LEFT
        page.goto(url)
        expect(gazed(page)).to_have_attribute("data-gaze-region", "left")
        assert rectangles(daemon) == {"left": [0, 0, 0.5, 1], "right": [0.5, 0, 0.5, 1]}

        page.evaluate(
            "window.seen = []; gaze.on('region', (m) => seen.push(m.event + m.region)); 0"
        )
        person.target = RIGHT
        expect(gazed(page)).to_have_attribute("data-gaze-region", "right")
        assert page.evaluate("[gaze.region, seen]") == ["right", ["leaveleft", "enterright"]]
        page.wait_for_function("Math.abs(gaze.state.gaze?.x - 0.75) < 0.02")

        person.target = (1.4, 0.5)
        expect(page.locator("html")).to_have_attribute("data-presence", "off_screen")
        expect(gazed(page)).to_have_count(0)

        person.target = LEFT
        expect(gazed(page)).to_have_count(1)
        page.evaluate("gaze.close()")
        expect(gazed(page)).to_have_count(0)
        wait_for(lambda: rectangles(daemon) == {})


def test_only_what_can_be_seen_is_a_region(page, daemon, person, tmp_path):
    body = """
      <div style="width: 640px; height: 200px; overflow: hidden">
        <div data-gaze-region="clipped" style="height: 400px"></div>
        <div data-gaze-region="scrolled out" style="height: 400px"></div>
      </div>
      <p data-gaze-region="invisible" style="visibility: hidden">text</p>
      <p data-gaze-region="undisplayed" hidden>text</p>
      <dialog><p data-gaze-region="question">text</p></dialog>"""
    with application(tmp_path, daemon, body) as url:
        page.goto(url)
        wait_for(lambda: rectangles(daemon) == {"clipped": [0, 0, 0.5, 0.25]})
        page.evaluate("document.querySelector('div').scrollTop = 400")
        wait_for(lambda: list(rectangles(daemon)) == ["scrolled out"])
        page.evaluate("document.querySelector('dialog').showModal()")
        wait_for(lambda: list(rectangles(daemon)) == ["question"])
        page.evaluate("document.body.replaceChildren()")
        wait_for(lambda: rectangles(daemon) == {})


def test_two_applications_keep_their_own_regions_of_one_name(page, daemon, person, tmp_path):
    with application(tmp_path, daemon, HALVES) as url:
        other = page.context.new_page()
        for each in (page, other):
            each.goto(url)
        other.evaluate("document.querySelector('div').style.flexDirection = 'row-reverse'")
        person.target = LEFT
        expect(gazed(page)).to_have_attribute("data-gaze-region", "left")
        expect(gazed(other)).to_have_attribute("data-gaze-region", "right")

        other.close()
        person.target = RIGHT
        expect(gazed(page)).to_have_attribute("data-gaze-region", "right")
        page.goto("about:blank")
        wait_for(lambda: rectangles(daemon) == {})


@pytest.mark.parametrize("count, length", [(501, 3), (400, 200)], ids=["many", "long"])
def test_refused_regions_leave_no_old_ones_standing(page, daemon, person, tmp_path, count, length):
    too_much = {f"{index:0{length}}": [0, 0, 1, 1] for index in range(count)}
    with application(tmp_path, daemon, HALVES) as url:
        page.goto(url)
        page.evaluate("gaze.on('error', (error) => (window.refused = error.refused)); 0")
        page.evaluate("gaze.setRegions(JSON.parse('{\"__proto__\": [0, 0, 0.1, 0.1]}'))")
        wait_for(lambda: rectangles(daemon).keys() == {"left", "right", "__proto__"})

        page.evaluate(f"gaze.setRegions({json.dumps(too_much)})")
        page.wait_for_function("window.refused === 'regions'")
        wait_for(lambda: rectangles(daemon) == {})
        page.evaluate("gaze.setRegions({})")
        wait_for(lambda: rectangles(daemon).keys() == {"left", "right"})


def test_in_a_frame_it_says_that_it_cannot_know_its_place(page, daemon, person, tmp_path):
    (tmp_path / "outer.html").write_text('<link rel="icon" href="data:,"><iframe src="."></iframe>')
    with application(tmp_path, daemon, HALVES) as url:
        with page.expect_console_message(lambda message: "inside a frame" in message.text):
            page.goto(f"{url}outer.html")
        html = page.frame_locator("iframe").locator("html")
        expect(html).to_have_attribute("data-gaze-place", "in_frame")
        assert rectangles(daemon) == {}


@pytest.mark.parametrize(
    "status, display, place",
    [
        ({"wayland": True}, {}, "needs_fullscreen"),
        ({}, {"availLeft": 3000, "availWidth": 1900}, "needs_fullscreen"),
        ({}, {"isExtended": True}, "other_screen"),
        ({"source": {"screen": None}}, {}, "no_screen"),
    ],
    ids=["wayland", "task bar", "other monitor", "glasses"],
)
def test_on_desktops_that_hide_the_place_no_element_is_named(
    page, daemon, person, tmp_path, status, display, place
):
    """These desktops are made up: the page is only told of them."""
    page.add_init_script(f"({PRETEND})({json.dumps(status)}, {json.dumps(display)})")
    with application(tmp_path, daemon, HALVES) as url:
        page.goto(url)
        for x in (100, 300):
            page.mouse.move(x, 100)
        expect(page.locator("html")).to_have_attribute("data-gaze-place", place)
        assert rectangles(daemon) == {}


def test_regions_come_back_with_the_daemon(page, tmp_path):
    page.expected_errors += ["WebSocket"]
    with push_daemon() as daemon, application(tmp_path, daemon, HALVES) as url, Person(daemon):
        page.goto(url)
        expect(gazed(page)).to_have_count(1)
        daemon.stop()
        expect(gazed(page)).to_have_count(0)
        daemon.start()
        expect(gazed(page)).to_have_count(1)
        page.goto("about:blank")


def test_the_dashboard_draws_the_gaze_and_the_regions(page, daemon, person):
    layout = {MARKUP: [0, 0, 0.5, 1], "right": [0.5, 0, 0.5, 1]}
    daemon.http.put("/v1/regions", json={"regions": layout}).raise_for_status()
    person.target = (0.25, 0.75)
    page.goto(daemon.url)
    expect(page.locator("#screen .gazed")).to_have_text(MARKUP)
    view = page.locator("#screen-view").bounding_box()
    assert view["width"] / view["height"] == pytest.approx(480 / 300, rel=0.02)

    def dot_shares():
        dot = page.locator("#screen-gaze").bounding_box()
        x, y = dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2
        return (x - view["x"]) / view["width"], (y - view["y"]) / view["height"]

    wait_for(lambda: dot_shares() == pytest.approx(person.target, abs=0.03))
    page.locator("#regions-panel summary").click()
    expect(page.locator("#regions")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    daemon.http.put("/v1/regions", json={"regions": {}}).raise_for_status()
    expect(page.locator("#screen-regions span")).to_have_count(0)
