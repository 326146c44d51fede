import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.clients.hosting import hosted
from tests.daemon import Daemon, free_port, wait_for
from tests.web.helpers import ROOT, force, markers, overflows, wait_until
from tests.web.looking import Person, push_daemon

INK, FADED = "rgb(34, 32, 28)", "rgb(118, 114, 107)"
NO_DAEMON = ["ERR_CONNECTION", "WebSocket", "ERR_EMPTY_RESPONSE"]
# The page's `notify` is the one timer of five seconds; this lets a test call it.
CATCH_NOTIFY = """{
  const every = setInterval;
  setInterval = (action, ms) => (ms === 5000 ? (window.notify = action) : every(action, ms));
}"""


@pytest.fixture
def reader(page, calm):
    calm.http.delete("/v1/force")
    page.add_init_script(CATCH_NOTIFY)
    page.goto(f"{calm.url}/examples/reader/")
    expect(page.locator("#status")).to_contain_text("effort")
    return page


def hold(page, daemon, **labels):
    for state, label in labels.items():
        force(daemon, state, label)
        expect(page.locator("html")).to_have_attribute(f"data-{state}-forced", "true")
        expect(page.locator("html")).to_have_attribute(f"data-{state}", label)


def luminance(colour):
    shares = np.array(re.findall(r"\d+", colour), float) / 255
    return ((shares + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722)


def test_it_adapts_to_the_simulated_person(reader, calm):
    wait_until(calm, 90)
    aside = reader.locator("span.extra").first
    reader.get_by_label("working hard").check()
    expect(aside).to_have_css("color", FADED)
    reader.get_by_label("working hard").uncheck()
    expect(aside).to_have_css("color", INK)

    reader.get_by_label("counting in the head").check()
    expect(reader.locator(".drifted")).to_have_count(1)
    place = reader.locator("article p", has_text=reader.locator(".drifted").inner_text()[:30])
    reader.evaluate("scrollTo(0, 9999)")
    reader.get_by_label("counting in the head").uncheck()
    reader.get_by_role("button", name="Go back").press("Enter")
    expect(place).to_be_focused()
    expect(place).to_be_in_viewport()
    assert "reader drifted" in markers(calm)


def test_it_marks_the_very_paragraph_from_which_the_reader_looked_away(page):
    with push_daemon() as daemon, Person(daemon) as person:
        page.goto(f"{daemon.url}/examples/reader/")
        paragraph = page.locator('[data-gaze-region="reference"]')
        paragraph.evaluate("p => p.scrollIntoView({ block: 'end' })")
        box = paragraph.bounding_box()
        person.target = (box["x"] + box["width"] / 2) / 1280, (box["y"] + box["height"] / 2) / 800
        expect(paragraph).to_have_attribute("data-gazed", "")
        wait_until(daemon, daemon.http.get("/v1/state").json()["t"] + 1)

        person.target = (1.5, 0.5)
        expect(page.locator(".drifted")).to_have_attribute("data-gaze-region", "reference")
        expect(page.locator("#offer")).to_be_hidden()
        page.evaluate("scrollTo(0, 0)")
        person.target = (0.4, 0.3)
        page.get_by_role("button", name="Go back to that paragraph").click()
        expect(paragraph).to_be_focused()
        expect(paragraph).to_be_in_viewport(ratio=1)
        page.goto("about:blank")


def test_faded_text_can_be_read_and_the_reader_can_undo_it_all(reader, calm):
    aside = reader.locator("span.extra").first
    hold(reader, calm, workload="high")
    expect(aside).to_have_css("color", FADED)
    expect(aside).to_have_css("opacity", "1")
    paper = reader.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (luminance(paper) + 0.05) / (luminance(FADED) + 0.05) >= 4.5

    reader.locator("blockquote").hover()
    expect(reader.locator("blockquote")).not_to_have_css("color", FADED)

    reader.evaluate("notify()")
    expect(reader.locator("#held")).to_contain_text("1 waiting")
    reader.get_by_label("Adapt this page").press("Space")
    expect(aside).to_have_css("color", INK)
    expect(reader.locator("#notifications li")).to_have_count(2)
    reader.reload()
    expect(reader.locator("html")).to_have_attribute("data-workload", "high")
    expect(reader.get_by_label("Adapt this page")).not_to_be_checked()
    expect(aside).to_have_css("color", INK)


@pytest.mark.parametrize("state", ["workload", "effort"])
def test_every_held_notification_is_delivered(reader, calm, state):
    hold(reader, calm, **{"workload": "low", "effort": "low", state: "high"})
    reader.evaluate("for (let i = 0; i < 12; i++) notify()")
    said = {"workload": "Paused while you work: 12 waiting", "effort": ""}
    expect(reader.locator("#held")).to_have_text(said[state])
    expect(reader.locator("#notifications li")).to_have_count(1)
    force(calm, state, "low")
    expect(reader.locator("#notifications li")).to_have_count(13)
    reader.set_viewport_size({"width": 360, "height": 700})
    assert not overflows(reader)
    reader.get_by_role("button", name="Clear").click()
    expect(reader.locator("#notifications li")).to_have_count(0)


def test_the_switches_show_the_simulated_person_after_a_reload_or_anothers_change(reader, calm):
    reader.get_by_label("working hard").check()
    wait_for(lambda: calm.http.get("/v1/simulator").json()["load"] == 1)
    reader.reload()
    expect(reader.get_by_label("working hard")).to_be_checked()
    calm.http.patch("/v1/simulator", json={"load": 0, "attention": "internal"})
    expect(reader.get_by_label("working hard")).not_to_be_checked()
    expect(reader.get_by_label("counting in the head")).to_be_checked()
    calm.http.patch("/v1/simulator", json={"attention": None})


def test_hosted_elsewhere_it_waits_for_the_daemon_asks_for_its_token_and_outlasts_it(
    page, tmp_path
):
    page.expected_errors += [*NO_DAEMON, "401"]
    script = shutil.copytree(ROOT / "examples/reader", tmp_path / "reader") / "reader.js"
    port, status = free_port(), page.locator("#status")
    source = script.read_text("utf-8").replace("location.origin", f'"http://127.0.0.1:{port}"')
    script.write_text(source, "utf-8")
    with hosted(script.parent) as site_port:
        origin = f"http://app.test:{site_port}"
        page.goto(origin)
        expect(status).to_contain_text("No daemon answers")
        expect(page.locator("#notifications li").first).to_be_visible()

        env = {"GAZESTATE_TOKEN": "secret"}
        with Daemon("sim:calm", "--allow-origin", origin, port=port, env=env) as daemon:
            for said, token in (("needs its token", "wrong"), ("token is wrong", "secret")):
                expect(status).to_contain_text(said)
                page.get_by_label("Token").fill(token)
                page.get_by_label("Token").press("Enter")
            hold(page, daemon, workload="high")
            expect(page.get_by_label("Token")).to_be_hidden()
            page.reload()
            hold(page, daemon, workload="high", attention="internal")
            expect(page.locator(".drifted")).to_have_count(1)

        expect(status).to_contain_text("No daemon answers")
        expect(page.locator(".drifted")).to_have_count(0)
        expect(page.locator("span.extra").first).to_have_css("color", INK)
        expect(page.locator("#held")).to_be_empty()
        expect(page.locator("#simulator")).to_be_hidden()
        page.goto("about:blank")
