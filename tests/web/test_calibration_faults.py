"""The calibration page when a run is interrupted, the signal is lost or the daemon stops."""

from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers import read_recording
from tests.daemon import Daemon, wait_for
from tests.web.calibrating import (
    BEGUN,
    BRIEF_TRIAL,
    ENDLESS_TRIAL,
    SPEED,
    VOID,
    begin_endless_trial,
    button,
    fast_daemon,
    prepare,
    start,
    trial_markers,
)
from tests.web.helpers import force

END_TRIALS_AT_ONCE = """async () => {
  (await import("/static/calibrate/workload.js")).workload.run = async () => ({ tally: {} });
}"""


@pytest.fixture(scope="module")
def daemon():
    with fast_daemon() as daemon:
        yield daemon


def set_absent(daemon, absent):
    daemon.http.patch("/v1/simulator", json={"absent": absent}).raise_for_status()


def recording_of(daemon):
    return Path(daemon.status()["recording"]["path"])


@pytest.mark.parametrize("forced", [False, True])
def test_losing_the_eyes_pauses_until_they_are_back(page, daemon, forced):
    begin_endless_trial(page, daemon, waits_at="Eyes lost")
    if forced:
        force(daemon, "workload", "low")
    set_absent(daemon, True)
    expect(page.locator("#scene")).to_contain_text("Eyes lost")
    expect(button(page, "Go on")).to_be_disabled()
    wait_for(lambda: trial_markers(daemon)[-2:] == [BEGUN, VOID])

    set_absent(daemon, False)
    expect(button(page, "Go on")).to_be_focused()
    page.keyboard.press("Enter")
    wait_for(lambda: trial_markers(daemon)[-2:] == [VOID, BEGUN])


def test_a_forced_label_does_not_hide_an_unfit_signal(page, tmp_path):
    slow = tmp_path / "slow.toml"
    slow.write_text("rate_hz = 12\n[[phases]]\nduration_s = 100000")
    with Daemon(f"sim:{slow}", "--speed", SPEED, "--hop", 2) as daemon:
        force(daemon, "attention", "external")
        prepare(page, daemon, "attention", "Ada")
        expect(page.locator("#checks")).to_contain_text("Too few samples")
        expect(page.locator("#start")).to_be_disabled()
        page.goto("about:blank")


def test_another_window_that_takes_the_focus_pauses(page, daemon):
    begin_endless_trial(page, daemon)
    page.evaluate("dispatchEvent(new FocusEvent('blur'))")  # Playwright keeps every page focused
    expect(page.locator("#scene")).to_contain_text("Another window")
    wait_for(lambda: trial_markers(daemon)[-2:] == [BEGUN, VOID])


def test_a_pause_at_the_question_does_not_repeat_the_trial(page, daemon):
    trial = {"task": "verbal", "label": "external", "screens": 1, "checked": True}
    start(page, daemon, "attention", "Ada", trials=[trial], waits_at="How many|Paused")
    expect(page.locator("#scene")).to_contain_text("How many")
    set_absent(daemon, True)  # looking at the keyboard
    wait_for(lambda: daemon.http.get("/v1/state").json()["states"]["attention"]["reason"])
    expect(page.locator("#scene")).to_contain_text("How many")

    set_absent(daemon, False)
    page.keyboard.press("Escape")
    button(page, "Go on").click()
    expect(page.locator("#scene")).to_contain_text("How many")
    assert trial_markers(daemon, "attention").count("attention=") == 1


def test_stopping_deletes_the_recording_or_keeps_it_as_asked(page, daemon):
    begin_endless_trial(page, daemon, "full")
    path = recording_of(daemon)
    expect(page.locator("#stage footer")).to_contain_text(str(path))
    page.keyboard.press("Escape")
    button(page, "Stop and discard").click()
    expect(button(page, "Back")).to_be_focused()
    page.keyboard.press("Enter")
    assert path.exists()
    button(page, "Stop and discard").click()
    expect(page.locator("#scene")).to_contain_text("deleted, for good")
    button(page, "Discard").click()
    wait_for(lambda: not path.exists())
    expect(page.locator("#recording")).to_be_hidden()

    begin_endless_trial(page, daemon, "full")
    path = recording_of(daemon)
    page.keyboard.press("Escape")
    button(page, "Stop, and keep the recording").click()
    expect(page.locator("#recording")).to_contain_text(f"so far are recorded in {path}")
    assert path.exists()


def test_a_reload_voids_the_open_trial_and_frees_the_simulated_person(page, daemon):
    begin_endless_trial(page, daemon, "full")
    path = recording_of(daemon)
    wait_for(lambda: daemon.http.get("/v1/simulator").json()["load"] == 1)
    page.reload()
    wait_for(lambda: daemon.http.get("/v1/simulator").json()["held"] == [])

    def last_marker():
        return [i.text for i in read_recording(path).items() if isinstance(i, Marker)][-1]

    wait_for(lambda: last_marker() == VOID)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="limits another process's files")
def test_a_recording_that_fails_is_told_at_once_and_never_offered(page):
    with fast_daemon() as daemon:
        begin_endless_trial(page, daemon, "full", waits_at="has stopped")
        size = recording_of(daemon).stat().st_size
        psutil.Process(daemon.process.pid).rlimit(psutil.RLIMIT_FSIZE, (size, size))
        expect(page.locator("#scene")).to_contain_text("has stopped")
        expect(page.locator("#stage footer")).not_to_contain_text("Recording to")

        page.evaluate(END_TRIALS_AT_ONCE)
        button(page, "Go on").click()
        button(page, "Skip").click()
        expect(page.locator("#failure")).not_to_be_empty()  # one trial is too few to train on
        expect(page.locator("#recording")).to_contain_text("The recording is incomplete.")
        expect(page.locator("#recording")).not_to_contain_text("Labelled")
        page.goto("about:blank")


def test_nothing_goes_on_while_the_daemon_is_down(page):
    page.expected_errors += ["ERR_CONNECTION", "ERR_EMPTY", "WebSocket", "404"]
    with fast_daemon() as daemon:
        begin_endless_trial(page, daemon)
        daemon.stop()
        expect(page.locator("#scene")).to_contain_text("does not answer")
        expect(page.locator("#scene")).to_contain_text("A restart ends this run")
        expect(page.locator("#scene")).not_to_contain_text("Unknown")
        expect(button(page, "Go on")).to_be_disabled()
        daemon.start()
        expect(page.locator("#failure")).to_contain_text("the daemon restarted")
        expect(button(page, "Train again")).to_be_hidden()

        start(page, daemon, "workload", "Ada", trials=[BRIEF_TRIAL])
        expect(button(page, "Skip")).to_be_visible()
        daemon.stop()
        button(page, "Skip").click()
        expect(page.locator("#failure")).to_contain_text("does not answer")
        button(page, "Start over").click()
        expect(page.locator("#checks")).to_contain_text("No daemon")


def test_a_second_tab_asks_before_it_ends_a_calibration(page, daemon):
    page.expected_errors += ["404"]
    begin_endless_trial(page, daemon)
    second, answers, questions = page.context.new_page(), ["dismiss", "accept"], []

    def answer(dialog):
        questions.append(dialog.message)
        getattr(dialog, answers.pop(0))()

    second.on("dialog", answer)
    prepare(second, daemon, "attention", "Bo", waits_at="Practice")
    with second.expect_event("dialog"):
        second.locator("#start").click()
    assert "'Ada' is not finished" in questions[0]
    with page.expect_response("**/v1/calibrations/*") as still_there:
        pass
    assert still_there.value.json()["stage"] == "capturing"

    second.locator("#start").click()
    expect(second.locator("#stage")).to_be_visible()
    expect(page.locator("#failure")).to_contain_text("another began")


def test_a_double_click_starts_one_calibration(page, daemon):
    daemon.http.post("/v1/session")
    starts = []
    page.on("request", lambda request: request.url.endswith("/calibrations") and starts.append(1))
    prepare(page, daemon, "workload", "Ada", trials=[ENDLESS_TRIAL])
    page.locator("#start").dblclick()
    wait_for(lambda: BEGUN in trial_markers(daemon))
    expect(page.locator(".trial")).to_be_visible()
    assert len(starts) == 1
