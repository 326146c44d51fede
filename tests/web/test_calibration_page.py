import json
import subprocess
from base64 import b64encode
from collections import Counter
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.daemon import Daemon, wait_for
from tests.web.helpers import STATIC, markers, node

SPEED = 12

# A person who reads no instructions, but remembers the letters and counts what is asked.
PERSON = """() => {
  const scene = document.querySelector("#scene");
  const text = (selector) => scene.querySelector(selector)?.textContent ?? "";
  let targets = "", instruction = "", count = 0;
  new MutationObserver(() => {
    if (text(".hint").includes("remember")) targets = text(".letters");
    else if (/^[A-Z]$/.test(text(".letters"))) {
      const key = targets.includes(text(".letters")) ? "f" : "d";
      setTimeout(() => dispatchEvent(new KeyboardEvent("keydown", { key })), 30);
    }
    const [left, right] = text(".comparison").split("<");
    if (instruction.includes("comparisons") && +left < +right) count += 1;
    const input = scene.querySelector("input");
    if (input) input.value = count;
    else if (text("h2")) [instruction, count] = [text("h2"), 0];
    if (text("h2") !== "Paused") scene.querySelector("button")?.click();
  }).observe(scene, { childList: true, subtree: true });
}"""

MEAN_LUMINANCE = """async (png) => {
  const image = Object.assign(new Image(), { src: `data:image/png;base64,${png}` });
  await image.decode();
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  const { data } = context.getImageData(0, 0, image.width, image.height);
  const weights = [0.2126, 0.7152, 0.0722, 0];
  let sum = 0;
  data.forEach((byte, i) => (sum += weights[i % 4] * ((byte / 255 + 0.055) / 1.055) ** 2.4));
  return sum / (image.width * image.height);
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
    with Daemon("sim:calm", "--speed", SPEED, "--hop", 2) as daemon:
        yield daemon


def start(page, daemon, state, profile, form="short"):
    page.set_viewport_size({"width": 800, "height": 600})
    page.goto(f"{daemon.url}/calibrate?speed={SPEED}")
    page.locator(f'[value="{state}"]').check()
    page.locator(f'[value="{form}"]').check()
    page.get_by_label("Profile name").fill(profile)
    page.evaluate(PERSON)
    page.locator("#start").click()


def test_a_workload_calibration_runs_to_a_saved_active_profile(page, daemon):
    start(page, daemon, "workload", "Zoë Ng")
    expect(page.locator("#progress")).to_have_text("Trial 2 of 12")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Go on").click()

    page.get_by_label("Letters, hard: Verbal").fill("0.8", timeout=150_000)
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("We recommend")
    expect(page.locator(".score-row .range")).to_have_count(2)
    letters = page.locator("#performance tr", has_text="Letters, hard")
    right, answers = letters.locator("td").nth(1).inner_text().split()[:3:2]
    assert right == answers
    expect(page.locator("#rating-check")).to_contain_text("1 of 3")
    assert not list(daemon.data_dir.rglob("Zo*"))

    page.locator("#save").press("Enter")
    expect(page.locator("#badges")).to_contain_text("Profile: Zoë Ng")
    expect(page.locator("#profiles")).to_contain_text("In use")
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
    page.locator("#save").click()
    expect(page.locator("#profiles")).to_contain_text("Ada attention")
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
