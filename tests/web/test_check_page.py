"""The check before a sitting, in a real browser, done by simulated people."""

from base64 import b64encode
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gazestate_drivers.readers import read_recording
from gazestate_models.check.result import CheckResult
from tests.daemon import Daemon, wait_for
from tests.web.calibrating import MEAN_LUMINANCE, SPEED, button, trial_markers

# Answers every question, and presses the first button of a slide that does not match `waitsAt`.
PERSON = """(waitsAt) => {
  const scene = document.querySelector("#scene");
  new MutationObserver(() => {
    const text = scene.textContent;
    if (text.includes("F yes")) dispatchEvent(new KeyboardEvent("keydown", { key: "f" }));
    else if (!text.match(waitsAt)) scene.querySelector("button")?.click();
  }).observe(scene, { childList: true });
}"""
# At this speed, a request's way to the simulated person takes much of a dot's 2 s.
CHANGE_PLAN = """async (changes) => {
  const { check } = await import("/static/calibrate/check.js");
  const plan = check.plan();
  const dots = plan.dots.map((dot) => ({ ...dot, ms: 6000 }));
  check.plan = () => ({ ...plan, dots, ...changes });
}"""
DOTS_ONLY = {"lights": [], "pairCount": 0}


def person(tmp_path, **traits):
    """A daemon with such a person at a 60 Hz tracker."""
    lines = [f"{name} = {value}" for name, value in {"rate_hz": 60, **traits}.items()]
    path = tmp_path / "person.toml"
    path.write_text("\n".join([*lines, "[[phases]]", "duration_s = 100000"]))
    return Daemon(f"sim:{path}", "--speed", SPEED, "--hop", 1)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with person(tmp_path_factory.mktemp("person")) as daemon:
        yield daemon


def begin(page, daemon, waits_at="Paused|Discard", **plan):
    daemon.http.post("/v1/session").raise_for_status()
    page.set_viewport_size({"width": 800, "height": 600})
    page.goto(f"{daemon.url}/calibrate?speed={SPEED}")
    page.evaluate(PERSON, f"Follow the dot|{waits_at}")
    page.evaluate(CHANGE_PLAN, plan)
    button(page, "Run the check").click()
    button(page, "Continue").click()  # only a real click may fill the screen


def verdicts(page):
    expect(page.locator("#verdicts li")).to_have_count(5)
    return page.locator("#verdicts .badge").all_inner_texts()


def test_an_interrupted_check_runs_to_its_verdicts_and_the_offer(page, daemon):
    begin(page, daemon)
    path = Path(daemon.http.post("/v1/recording").json()["path"])
    page.wait_for_function("() => document.querySelector('#stage').dataset.shade === 'dark'")
    page.keyboard.press("Escape")
    expect(page.locator("#stage")).to_have_attribute("data-shade", "grey")
    button(page, "Go on").click()
    wait_for(lambda: "check=multiply" in trial_markers(daemon, "check"))
    daemon.http.patch("/v1/simulator", json={"absent": True})
    expect(page.locator("#scene")).to_contain_text("Eyes lost")
    daemon.http.patch("/v1/simulator", json={"absent": False})
    button(page, "Go on").click()

    assert verdicts(page) == ["Good", "Can answer", "Learnt", "Clear", "On offer"]
    assert "check= void=true" in trial_markers(daemon, "check")
    expect(page.locator("#effort-verdict")).to_contain_text("nothing about workload")
    wait_for(lambda: daemon.http.get("/v1/state").json()["light"] == "unknown")
    status = daemon.status()
    assert status["reference"]["kind"] == "adaptive"
    assert status["reference"]["light_gain"] == pytest.approx(
        status["check"]["light"]["gain"], abs=0.05
    )

    page.locator("#fix-reference").click()
    expect(page.locator("#reference-verdict")).to_contain_text("was fixed")
    status = daemon.status()
    assert status["reference"]["kind"] == "fixed"
    daemon.http.delete("/v1/recording")
    assert CheckResult.last_in(read_recording(path).items()).model_dump() == status["check"]
    button(page, "Done").click()
    expect(button(page, "Run the check")).to_be_visible()


def test_a_known_offset_and_a_person_who_does_not_respond(page, tmp_path):
    with person(
        tmp_path,
        gaze_offset_deg=[2.4, -1.8],
        light_gain=0,
        load_dilation=0,
        pupil_unrest=0,
        pupil_noise_mm=0.02,
    ) as daemon:
        begin(page, daemon)
        assert verdicts(page) == [
            "Calibrate again",
            "Can answer",
            "No response",
            "Weak",
            "On offer",
        ]
        assert daemon.status()["check"]["gaze"]["accuracy_deg"] == pytest.approx(3, abs=0.3)
        expect(page.locator("#gaze-verdict")).to_contain_text("Calibrate the tracker again")
        button(page, "Done").click()
        assert daemon.status()["reference"]["kind"] == "adaptive"
        page.goto("about:blank")


@pytest.mark.parametrize(
    ("fault", "verdict"), [({"rate_hz": 5}, "Too much loss"), ({"gaze_noise_deg": 4}, "Too noisy")]
)
def test_a_poor_tracker_is_judged_and_not_waited_for(page, tmp_path, fault, verdict):
    with person(tmp_path, **fault) as daemon:
        begin(page, daemon, **DOTS_ONLY)
        assert verdicts(page) == [verdict, "Silent", "Skipped", "Skipped", "Skipped"]
        expect(page.locator("#fix-reference")).to_be_hidden()
        page.goto("about:blank")


def test_stopping_leaves_no_result_and_no_report_of_the_light(page, daemon):
    begin(page, daemon, dots=[], lights=[{"shade": "bright", "ms": 1e8}])
    wait_for(lambda: daemon.status()["reference"]["luminance_cd_m2"] == 200)
    page.keyboard.press("Escape")
    button(page, "Stop and discard").click()
    button(page, "Discard").click()
    wait_for(lambda: daemon.http.get("/v1/state").json()["light"] == "unknown")
    assert daemon.status()["check"] is None

    begin(page, daemon, dots=[], lights=[{"shade": "bright", "ms": 1e8}])
    daemon.http.post("/v1/session")
    expect(page.locator("#failure")).to_contain_text("new participant was started during the check")


def test_dots_are_shown_only_on_the_full_screen(page, daemon):
    page.add_init_script("Element.prototype.requestFullscreen = () => Promise.reject()")
    begin(page, daemon, waits_at="full screen", **DOTS_ONLY)
    button(page, "Skip the dots").click()
    assert verdicts(page)[0] == "Skipped"


def test_the_page_reports_the_light_that_it_shows_and_sums_do_not_change_it(page, daemon):
    def shown():
        return page.evaluate(MEAN_LUMINANCE, b64encode(page.screenshot()).decode())

    begin(page, daemon, dots=[], lights=[], stepMs=1e8)
    expect(page.locator(".word")).not_to_be_empty()
    working = shown()
    assert daemon.status()["reference"]["luminance_cd_m2"] == pytest.approx(
        5 + 195 * working, rel=0.01
    )
    page.locator(".word").evaluate(
        "word => word.textContent = word.textContent.replace(/\\d/g, '#')"
    )
    assert shown() == pytest.approx(working, rel=0.01)
