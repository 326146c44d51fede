import json
import re
import subprocess
from base64 import b64encode
from collections import Counter
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from gazestate import profiles
from gazestate_models.model_file import load_model
from tests.daemon import wait_for
from tests.web.calibrating import (
    BRIEF_TRIAL,
    MEAN_LUMINANCE,
    fast_daemon,
    prepare,
    start,
    trial_markers,
)
from tests.web.helpers import STATIC, markers, node

# So late that the broken attempt holds whole windows, which training could take.
ESCAPE_LATE_IN_TRIAL_2 = """async () => {
  const { workload } = await import("/static/calibrate/workload.js");
  const { run } = workload;
  workload.run = (stage, trial, { labelled }) => {
    if (document.querySelector("#progress").textContent !== "Trial 2 of 12")
      return run(stage, trial, { labelled });
    workload.run = run;
    const escape = () => dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
    const interrupted = (body) => labelled(() => (stage.wait(15_000).then(escape), body()));
    return run(stage, trial, { labelled: interrupted });
  };
}"""

# Shows one trial, and keeps it on its first stimulus.
HOLD_TRIAL = """async ([state, trial]) => {
  const experiment = (await import(`/static/calibrate/${state}.js`))[state];
  const { Stage } = await import("/static/calibrate/stage.js");
  const stage = (window.heldStage ??= new Stage());
  let waits = 0;
  await new Promise((shown) => {
    stage.ask = async () => {};
    stage.wait = () => new Promise((go) => (++waits < 3 ? go() : shown()));
    stage.key = () => new Promise(() => {});
    const labelled = (body) => new Promise(() => body().then(shown));
    experiment.run(stage, trial, { labelled });
  });
}"""


@pytest.fixture(scope="module")
def daemon():
    with fast_daemon() as daemon:
        yield daemon


def test_a_workload_calibration_runs_to_a_saved_active_profile(page, daemon):
    for state in ("attention", "workload"):
        profiles.save_model(daemon.data_dir, "Zoë Ng", load_model(state))
    start(page, daemon, "workload", "zoë ng")
    page.evaluate(ESCAPE_LATE_IN_TRIAL_2)

    expect(page.locator("#ratings")).to_be_visible(timeout=150_000)
    assert "workload= void=true" in trial_markers(daemon)
    for cell in page.locator("#rating-table input").all():
        cell.fill("0.1")
    page.get_by_label("Letters, hard: Verbal").fill("0.33")
    page.get_by_role("button", name="Continue").click()
    expect(page.locator("#verdict")).to_contain_text("We recommend")
    expect(page.locator("#trial-count")).to_have_text("12 trials were used.")
    expect(page.locator(".score-row .range")).to_have_count(2)
    letters = page.locator("#performance tr", has_text="Letters, hard")
    right, answers = letters.locator("td").nth(1).inner_text().split()[:3:2]
    assert right == answers
    expect(page.locator("#rating-check")).to_contain_text("1 of 3")
    expect(page.locator("#replaces")).to_contain_text("Zoë Ng")
    assert daemon.status()["profile"] is None

    page.locator("#save").press("Enter")
    expect(page.locator("#badges")).to_contain_text("Profile: Zoë Ng")
    expect(page.locator("#profiles li")).to_contain_text(["Zoë Ng attention and workloadIn use"])
    expect(page.locator("#profiles li")).to_have_count(1)
    card = daemon.http.get("/v1/models").json()["workload"]
    assert card["name"] == "Zoë Ng"
    # Only trials marked at the right time and with the right label can give this.
    assert card["results"][0]["value"] > 0.7
    assert (daemon.data_dir / "profiles/Zoë Ng/workload.gsm").is_file()

    page.get_by_role("button", name="Delete Zoë Ng").click()
    expect(page.locator("#profiles")).to_have_text("None yet.")
    assert daemon.status()["profile"] is None


def test_attention_is_calibrated_and_closing_a_later_tab_loses_nothing(page, daemon):
    start(page, daemon, "attention", "Ada")
    expect(page.locator("#verdict")).to_contain_text("We recommend", timeout=150_000)
    expect(page.locator("#performance tbody tr")).to_have_count(6)
    daemon.http.post("/v1/session").raise_for_status()
    page.locator("#save").click()
    expect(page.locator("#profiles")).to_contain_text("Ada attention")
    expect(page.locator("#toast")).to_contain_text("not in use")
    saved = daemon.data_dir / "profiles/Ada/attention.gsm"
    before = saved.read_bytes()

    daemon.http.post("/v1/session", json={"profile": "Ada"}).raise_for_status()
    start(page, daemon, "attention", "Ada", form="full")
    expect(page.locator("#progress")).to_contain_text("of 96")
    wait_for(
        lambda: any(text.startswith("attention=") and "trial=2" in text for text in markers(daemon))
    )
    assert daemon.status()["recording"]["active"]
    page.goto("about:blank")

    wait_for(lambda: not daemon.status()["recording"]["active"])
    assert saved.read_bytes() == before
    assert daemon.status()["profile"] == "Ada"


def test_the_person_is_not_left_working_on_a_spoilt_calibration(page, daemon):
    start(page, daemon, "workload", "Bo")
    expect(page.locator("#progress")).to_contain_text("Practice")
    daemon.http.post("/v1/session", json={})
    expect(page.locator("#failure")).to_contain_text("new participant")
    expect(page.locator("#stage")).to_be_hidden()


def test_enter_moves_through_the_ratings_and_submits_no_empty_cell(page, daemon):
    start(page, daemon, "workload", "Cy", trials=[BRIEF_TRIAL])
    page.get_by_label("Letters, easy: Perceiving").fill("0.5")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Letters, easy: Responding")).to_be_focused()
    page.get_by_role("button", name="Continue").click()
    expect(page.locator("#ratings")).to_be_visible()
    page.get_by_role("button", name="Skip").click()
    expect(page.locator("#failure")).to_contain_text("trials")
    assert not any("level=" in text and "perceiving=0.5" in text for text in markers(daemon))


def test_a_hidden_participant_number_does_not_hold_attention_back(page, daemon):
    prepare(page, daemon, "workload", "प्रिया", waits_at="Practice")
    page.get_by_label("Participant number").fill("0")
    page.locator('[value="attention"]').check()
    page.locator("#start").click()
    expect(page.locator("#scene")).to_contain_text("# signs")


def test_practice_explains_itself(page, daemon):
    path_only = {"task": "tracking", "label": "low", "seconds": 100_000}
    start(page, daemon, "workload", "Di", trials=[path_only], practice=[path_only], waits_at="#")
    expect(page.locator("#scene")).to_contain_text("ignore the #")
    expect(page.locator("#scene")).not_to_contain_text("hand on the keys")
    page.keyboard.press("Enter")
    expect(page.locator(".hint")).to_have_text("Stay on the path")

    sums = {"task": "numerical", "label": "external", "screens": 2, "checked": True}
    start(page, daemon, "attention", "Di", trials=[sums], practice=[sums], waits_at="right")
    expect(page.locator("#scene")).to_contain_text(re.compile(r"The right answer is [012]\."))


def test_every_condition_gives_the_same_light(page, daemon):
    page.goto(f"{daemon.url}/calibrate")
    trials = [
        ("workload", {"task": task, "label": label, "seconds": 1})
        for task in ("sternberg", "tracking", "dual")
        for label in ("low", "high")
    ]
    trials += [
        ("attention", {"task": "verbal", "label": label, "screens": 2})
        for label in ("external", "internal")
    ]
    luminances = []
    for state, trial in trials:
        page.evaluate(HOLD_TRIAL, [state, trial])
        expect(page.locator("#scene .trial, #scene .stimulus")).to_be_visible()
        luminances.append(page.evaluate(MEAN_LUMINANCE, b64encode(page.screenshot()).decode()))
    for of_one_state in (luminances[:6], luminances[6:]):
        assert max(of_one_state) / min(of_one_state) < 1.01


def evaluate(tmp_path, expression):
    for name in ("plan.js", "switch-tasks.js"):
        (tmp_path / name).write_bytes((STATIC / "calibrate" / name).read_bytes())
    (tmp_path / "package.json").write_text('{"type": "module"}')
    script = f"""import * as plan from "./plan.js"; import {{ TASKS }} from "./switch-tasks.js";
        console.log(JSON.stringify({expression}));"""
    command = node("--input-type=module", "-e", script)
    return json.loads(subprocess.check_output(command, cwd=tmp_path))


def test_six_participants_fill_a_balanced_latin_square(tmp_path):
    rows = evaluate(tmp_path, "[1, 2, 3, 4, 5, 6].map((n) => plan.latinSquare([...'abcdef'], n))")
    assert all(sorted(line) == list("abcdef") for line in [*rows, *zip(*rows, strict=True)])
    assert len({pair for row in rows for pair in pairwise(row)}) == 30


def test_the_short_form_keeps_a_difficulty_for_longer_than_workload_lags(tmp_path):
    plans = evaluate(tmp_path, "[1, 2].map((n) => plan.planWorkload('short', n).blocks[0])")
    orders = ["".join(trial["label"][0] for trial in trials) for trials in plans]
    assert orders == ["lllhhhhhhlll", "hhhllllllhhh"]


def test_the_full_forms_are_the_papers(tmp_path):
    workload, attention = evaluate(
        tmp_path, "[plan.planWorkload('full', 3).blocks, plan.planAttention('full').blocks]"
    )
    assert [[trial["seconds"] for trial in block] for block in workload] == [
        ([15] + [40] * 6) * 3
    ] * 2
    assert len(attention) == 2
    for block in attention:
        assert list(Counter((trial["task"], trial["label"]) for trial in block).values()) == [8] * 6
        assert sum(trial["checked"] for trial in block) == 12
        assert {trial["screens"] for trial in block} <= {8, 9, 10, 11}


def test_switch_task_answers_are_scored(tmp_path):
    screens = [
        {"left": 2, "right": 5, "word": "FROG", "gap": "up"},
        {"left": 3, "right": 9, "word": "LAMP", "gap": "up"},
        {"left": 9, "right": 7, "word": "DESK", "gap": "up"},
    ]
    # With the lowest draws, the internal tasks are: 150 minus 6s, words with B, letters from A.
    answers = {
        "external": {"numerical": ["2", "3"], "verbal": ["1", ""], "visuospatial": ["3", "0"]},
        "internal": {
            "numerical": ["132", "133"],
            "verbal": ["bird, Boat", "bird bird"],
            "visuospatial": ["b c d", "b d"],
        },
    }
    scored = evaluate(
        tmp_path,
        f"""(Math.random = () => 0,
            Object.entries({json.dumps(answers)}).flatMap(([label, tasks]) =>
            Object.entries(tasks).map(([task, given]) =>
                given.map(TASKS[label][task]({json.dumps(screens)}).isRight))))""",
    )
    assert scored == [[True, False]] * 6
