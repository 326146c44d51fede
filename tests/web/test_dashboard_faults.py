"""The dashboard under a hasty hand, and when the signal or the daemon goes."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.daemon import Daemon, wait_for
from tests.web.helpers import overflows, wait_until
from tests.web.looking import Person, push_daemon

PLACES = """() => [...document.querySelectorAll("main :is(button, input, select)")]
  .map((control) => control.getBoundingClientRect())
  .map(({ x, y }) => [Math.round(x + scrollX), Math.round(y + scrollY)])"""
CATCH_SIGNAL = """() => {
  const bar = document.querySelector("#valid-bar");
  window.tones = new Set();
  const note = () =>
    document.querySelector("#valid").innerText.includes("%") && tones.add(bar.className);
  new MutationObserver(note).observe(bar, { attributes: true });
}"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.mark.parametrize("width", [1280, 360])
def test_no_control_moves_and_a_dead_daemon_is_not_said_to_record(page, width):
    page.expected_errors += ["ERR_CONNECTION", "ERR_EMPTY", "WebSocket"]
    page.set_viewport_size({"width": width, "height": 740})
    with Daemon("sim:calm", "--speed", 8, "--hop", 1) as daemon:
        page.goto(daemon.url)
        expect(page.locator('[data-state="attention"] .label')).to_have_text("External")
        places = page.evaluate(PLACES)

        button(page, "Record").dblclick()
        expect(page.locator("#recording")).to_contain_text("Recording to")
        page.get_by_label("Away").check()
        expect(page.locator('[data-state="attention"] .label')).to_have_text("Eyes lost")
        assert page.evaluate(PLACES) == places
        path = daemon.status()["recording"]["path"]
        assert list(daemon.data_dir.rglob("*.xdf")) == [Path(path)]

        daemon.stop()
        expect(page.locator("#problems")).to_contain_text("does not answer")
        expect(page.locator("#problems")).to_be_in_viewport()
        expect(page.locator("#recording")).to_contain_text(f"went away while it wrote {path}")
        expect(button(page, "Record")).to_be_disabled()
        assert page.evaluate(PLACES) == places
        assert not overflows(page)


def test_a_fixed_reference_is_given_up_only_when_the_user_agrees(page, calm):
    wait_until(calm, 60)
    page.goto(calm.url)
    button(page, "Fix reference").click()
    expect(page.locator("#reference-help")).to_contain_text("New reference releases it")

    page.agrees = False
    button(page, "New reference").click()
    button(page, "Fix reference").click()
    assert len(page.questions) == 2
    assert calm.status()["reference"]["kind"] == "fixed"


def record(page, daemon):
    """The new file's path. Until it has begun, the status still shows an earlier test's."""
    button(page, "Record").click()
    wait_for(lambda: daemon.status()["recording"]["active"])
    wait_for(lambda: daemon.status()["recording"]["samples"])
    return daemon.status()["recording"]["path"]


def test_the_saved_path_outlasts_the_participant(page, calm):
    page.goto(calm.url)
    path = record(page, calm)
    button(page, "Stop recording").click()
    button(page, "New participant").click()
    expect(page.locator("#toast")).to_contain_text("new participant")
    expect(page.locator("#toast")).to_be_hidden()
    expect(page.locator("#recording.good")).to_contain_text(path)


def test_each_participants_file_has_their_name_and_is_confirmed(page, calm):
    page.goto(calm.url)
    page.evaluate(CATCH_SIGNAL)
    page.get_by_label("Participant's name").fill("P07")
    path = record(page, calm)

    page.get_by_label("Participant's name").fill(" P08 ")
    page.keyboard.press("Enter")
    expect(page.locator("#sitting")).to_contain_text("ParticipantP08")
    expect(page.locator("#previous-recording.good")).to_contain_text(re.compile("Saved .*P07"))
    expect(page.locator("#previous-recording")).to_contain_text(path)
    expect(page.locator("#recording")).to_contain_text(re.compile("Recording to .*P08"))
    button(page, "Stop recording").click()
    expect(page.locator("#sitting")).to_contain_text("adaptive")
    assert "bad" not in page.evaluate("[...tones]")


def test_an_error_covers_no_remedy_can_be_closed_and_goes_with_its_fault(page):
    page.expected_errors += ["409", "422", "400"]
    toast, problems = page.locator("#toast.bad"), page.locator("#problems")
    with push_daemon() as daemon:
        page.goto(daemon.url)
        expect(problems).to_be_in_viewport(ratio=1)
        button(page, "Fix reference").click()
        expect(toast).to_be_in_viewport(ratio=1)
        box = toast.bounding_box()
        assert box["y"] + box["height"] <= problems.bounding_box()["y"]
        button(page, "Close this message").click()
        expect(toast).to_be_hidden()

        page.clock.install()
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)  # so that it cannot just expire
        button(page, "Fix reference").click()
        expect(toast).to_be_visible()
        with Person(daemon):
            expect(toast).to_be_hidden()
        page.goto("about:blank")


@pytest.mark.parametrize("new_person", [False, True])
def test_the_images_go_with_the_gaze(page, calm, new_person):
    page.goto(calm.url)
    page.locator("#images-panel summary").click()
    expect(page.locator("#images canvas")).to_have_count(12)
    page.get_by_label("Away").check()
    if new_person:
        button(page, "New participant").click()
    expect(page.locator("#images")).to_have_text("The images need gaze.")
    button(page, "Auto").click()
    expect(page.locator("#images canvas")).to_have_count(12)


def test_it_asks_again_after_a_wrong_token_and_after_a_restart_with_another(page):
    page.expected_errors += ["401", "ERR_CONNECTION", "ERR_EMPTY", "WebSocket"]

    def type_token(token):
        expect(page.get_by_role("textbox", name="Token")).to_be_focused()
        page.keyboard.type(f"{token}\n")

    with Daemon("sim:calm", env={"GAZESTATE_TOKEN": "first"}) as daemon:
        page.goto(daemon.url)
        type_token("wrong")
        expect(page.locator("#unlock")).to_contain_text("That token is wrong.")
        page.evaluate("location.hash = 'token=first'")
        expect(page.locator("#badges")).to_have_text("Simulated")
        assert "first" not in page.url

    with Daemon("sim:calm", port=daemon.port, env={"GAZESTATE_TOKEN": "second"}):
        type_token("second")
        expect(page.locator("#badges")).to_have_text("Simulated")
        button(page, "Record").click()
        expect(page.locator("#badges")).to_contain_text("Recording")
        page.goto("about:blank")
