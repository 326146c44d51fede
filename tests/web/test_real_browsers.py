"""What headless Chromium cannot show: a hidden tab, and another engine."""

import json

import pytest

from tests.daemon import wait_for
from tests.web.browsers import Tab, firefox, headed_chromium
from tests.web.calibrating import (
    BEGUN,
    ENDLESS_TRIAL,
    SET_PLAN,
    SPEED,
    VOID,
    fast_daemon,
    trial_markers,
)

ENTER, ESCAPE = "\ue007", "\ue00c"
READY = "document.querySelector('#start')?.disabled === false"
START = f"""({SET_PLAN})(["workload", {json.dumps({"practice": [], "blocks": [[ENDLESS_TRIAL]]})}])
  .then(() => {{
    document.querySelector("[name=profile]").value = "Ada";
    document.querySelector("#start").click();
  }})"""


def shows(selector, text):
    return f"document.querySelector({selector!r})?.textContent.includes({text!r}) === true"


@pytest.fixture
def daemon():
    with fast_daemon() as daemon:
        yield daemon


def test_switching_tabs_pauses_a_calibration(daemon, tmp_path):
    with headed_chromium(tmp_path) as browser:
        tab = Tab(browser, f"{daemon.url}/calibrate?speed={SPEED}")
        run = tab.run

        def go_on_until(marker_count):
            press = "document.querySelector('#scene button')?.click()"
            wait_for(lambda: run(press) or trial_markers(daemon)[marker_count:][-1:] == [BEGUN])

        wait_for(lambda: run(READY))
        run(START)
        go_on_until(0)

        browser.call("Target.createTarget", url="about:blank")
        wait_for(lambda: run("document.hidden"))
        wait_for(lambda: trial_markers(daemon)[-1] == VOID)

        browser.call("Target.activateTarget", **tab.target)
        wait_for(lambda: not run("document.hidden"))
        assert run(shows("#scene", "Paused"))
        go_on_until(2)


def test_the_main_pages_work_in_firefox(daemon, tmp_path):
    with firefox(tmp_path) as browser:
        browser.call("session.subscribe", events=["log.entryAdded"])
        tab = browser.call("browsingContext.create", type="tab")

        def run(script):
            answer = browser.call(
                "script.evaluate", expression=script, target=tab, awaitPromise=True
            )
            return answer["result"].get("value")

        def visit(path, condition):
            browser.call("browsingContext.navigate", url=daemon.url + path, wait="complete", **tab)
            wait_for(lambda: run(condition))

        def press(key):
            strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
            keyboard = {"type": "key", "id": "keys", "actions": strokes}
            browser.call("input.performActions", actions=[keyboard], **tab)

        visit("/", shows('[data-state="attention"] .label', "External"))
        run("document.querySelectorAll('details').forEach((panel) => (panel.open = true))")
        wait_for(lambda: run(shows("#images", "Markov")) and run(shows("#features", "ripa2")))
        visit("/docs", shows("#api", "/v1/status"))
        visit("/examples/reader/", "document.documentElement.dataset.attention === 'external'")

        visit(f"/calibrate?speed={SPEED}", READY)
        run(START)
        wait_for(lambda: run(shows("#scene", "real trials")))
        press(ENTER)
        wait_for(lambda: BEGUN in trial_markers(daemon))
        press(ESCAPE)
        wait_for(lambda: run(shows("#stage[open]", "Paused")))
        visit("/calibrate", READY)
        wait_for(lambda: daemon.http.get("/v1/simulator").json()["held"] == [])
        wait_for(lambda: trial_markers(daemon).count(VOID) == 2)  # the second is the daemon's

        entries = [event["params"] for event in browser.events]
        assert [entry["text"] for entry in entries if entry["level"] == "error"] == []
