import re
from typing import get_args

import polars as pl
import pytest
from playwright.sync_api import expect

from gazestate_models.messages import Reason
from tests.daemon import Daemon, wait_for
from tests.service.helpers import write_model, write_table
from tests.web.browsers import virtual_display
from tests.web.helpers import MARKUP, STATIC, force, markers, overflows, wait_until

PAINTED_COLOURS = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Set(new Uint32Array(data.buffer)).size;
}"""
CATCH_CANVAS_TEXT = """(within) => {
  window.written = new Set();
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
    if (this.canvas.closest(within)) written.add(text);
    fillText.call(this, text, ...place);
  };
}"""


def label(page, state):
    return page.locator(f'[data-state="{state}"] .label')


def test_it_follows_the_simulator_under_keyboard_control(page, calm):
    wait_until(calm, 90)
    page.goto(calm.url)
    expect(page.locator("#badges")).to_contain_text("Simulated")
    expect(label(page, "workload")).to_have_text(re.compile("Low|Medium"))

    page.get_by_label("Load", exact=True).press("End")
    expect(label(page, "effort")).to_have_text("High")
    expect(label(page, "workload")).to_have_text("High")
    expect(page.locator('[data-state="workload"] .details li').first).to_be_visible()
    page.get_by_label("Load", exact=True).press("Home")

    page.get_by_label("External").press("ArrowRight")
    expect(label(page, "attention")).to_have_text("Internal")
    page.get_by_label("Here").press("ArrowRight")
    expect(label(page, "presence")).to_have_text("Off screen")
    expect(page.locator("#screen")).to_contain_text("beside the screen")
    page.get_by_label("Aside").press("ArrowRight")
    expect(label(page, "presence")).to_have_text("Away")
    expect(label(page, "attention")).to_have_text("Eyes lost")
    expect(page.locator('[data-state="attention"]')).to_contain_text("Face the screen")
    expect(page.locator("[data-held]:visible")).to_have_count(3)
    expect(page.locator('[data-held="luminance_cd_m2"]')).to_be_hidden()

    page.get_by_role("button", name="Auto").press("Enter")
    expect(page.locator("[data-held]:visible")).to_have_count(0)
    expect(page.get_by_label("Here")).to_be_checked()
    expect(label(page, "attention")).to_have_text("External")


def test_the_simulated_person_looks_at_a_region_and_gets_drowsy(page, calm):
    calm.http.put("/v1/regions", json={"regions": {"hint": [0.7, 0.1, 0.2, 0.2]}})
    page.goto(calm.url)
    page.get_by_label("Looks at").select_option("hint")
    expect(page.locator("#screen-words")).to_have_text("Looking at hint")
    page.get_by_label("Drowsy").press("End")
    expect(label(page, "drowsiness")).to_have_text("Drowsy")
    page.get_by_role("button", name="Auto").click()
    expect(page.locator("[data-held]:visible")).to_have_count(0)
    calm.http.put("/v1/regions", json={"regions": {}})


def test_five_states_fit_at_a_glance_and_their_figures_have_units(page, calm):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(calm.url)
    expect(page.locator(".state .label")).to_have_count(5)
    for each in [*page.locator(".state .label").all(), page.locator("#screen-view")]:
        expect(each).to_be_in_viewport(ratio=1)
    causes = page.locator('[data-state="attention"] .heading')
    expect(causes).to_have_text("What moved the scorepoints")
    page.evaluate(CATCH_CANVAS_TEXT, "[data-state]")
    page.wait_for_function("() => written.has('100%')")
    assert {
        text for text in page.evaluate("[...written]") if re.fullmatch(r"[\d.]+", text)
    } == set()

    page.set_viewport_size({"width": 360, "height": 640})
    expect(page.locator("#overview dd")).to_have_count(5)
    expect(page.locator("#overview")).to_be_in_viewport(ratio=1)


def test_the_models_panel_says_in_a_sentence_how_often_each_is_right(page, calm):
    page.goto(calm.url)
    page.locator("#models-panel > summary").click()
    cards = calm.http.get("/v1/models").json()
    accuracy = next(r for r in cards["effort"]["results"] if r["metric"] == "balanced accuracy")
    expect(page.locator(".verdict").nth(1)).to_contain_text(
        f"right about low or high {accuracy['value']:.0%} of the time; guessing gives 50%"
    )
    expect(page.locator(".verdict").nth(2)).to_contain_text("a study that it had never seen")
    expect(page.locator("#models table:visible")).to_have_count(0)

    for summary in page.locator(".model summary").all():
        summary.click()
    assert page.locator(".model tbody th:not(:has(small))").all_inner_texts() == []
    hidden_px = "boxes => boxes.map((box) => box.scrollWidth - box.clientWidth)"
    assert set(page.locator(".model .scroll").evaluate_all(hidden_px)) == {0}


def test_a_replay_names_its_file_and_offers_no_remedy_that_cannot_work(page, tmp_path):
    table = pl.read_csv(write_table(tmp_path / "p07.csv", duration_s=60)).select("t", "^.*_deg$")
    table.with_columns(pl.when(pl.col("t") < 30).then("^.*_deg$").name.keep()).write_csv(
        tmp_path / "p07.csv"
    )
    with Daemon(tmp_path / "p07.csv", "--speed", 8, "--hop", 1, "--loop") as daemon:
        page.goto(daemon.url)
        expect(page.locator("#device")).to_contain_text("Filep07.csv")
        lacking = ["Workload", "Effort", "Presence", "Drowsiness", "Screen"]
        expect(page.locator(".lacking h2")).to_have_text(lacking)
        expect(page.locator("#reference-help")).to_contain_text("this source does not give")
        expect(page.locator("#sitting")).not_to_contain_text("needs")
        expect(page.get_by_role("button", name="Fix reference")).to_be_disabled()

        words = page.locator('[data-state="attention"] .meaning')
        expect(words).to_have_text("The eyes are not seen.")
        expect(label(page, "presence")).to_have_text("Away")
        expect(page.locator(".lacking h2")).to_have_text(lacking)
        assert page.locator('[data-state="workload"]').bounding_box()["height"] < 60
        page.goto("about:blank")


def test_it_links_to_the_check_and_shows_its_verdicts(page, calm):
    page.goto(calm.url)
    expect(page.get_by_role("link", name="Check this person")).to_have_attribute(
        "href", "/calibrate"
    )
    expect(page.locator("#check")).to_be_hidden()

    check = calm.http.post("/v1/checks").json()["id"]
    wait_until(calm, calm.http.post("/v1/markers", json={"text": "check=rest"}).json()["t"] + 5)
    result = calm.http.post(f"/v1/checks/{check}/judge").json()["result"]
    expect(page.locator("#verdicts > *")).to_contain_text(
        [part["text"] for name, part in result.items() if name != "version"]
    )

    calm.http.post("/v1/session")
    expect(page.locator("#check")).to_be_hidden()


def test_every_reason_has_words(page, calm):
    page.goto(f"{calm.url}/examples/")
    unexplained = """async (reasons) => {
      const { reasonWords } = await import("/static/views/words.js");
      return reasons.filter((reason) => !reasonWords(reason)[1]);
    }"""
    assert page.evaluate(unexplained, [*get_args(Reason), "made up"]) == ["made up"]


def test_every_served_state_has_a_card_that_says_why_it_waits(page, tmp_path):
    with Daemon(write_table(tmp_path / "p01.csv", duration_s=60), "--speed", 0.1) as daemon:
        page.goto(daemon.url)
        expect(page.locator("#badges")).to_have_text("Replay")
        status = daemon.status()
        expect(page.locator(".state h2")).to_have_text(list(map(str.capitalize, status["states"])))
        for name, model in status["models"].items():
            rule = page.locator(f'[data-state="{name}"] .rule')
            expect(rule).to_contain_text(f"{model['edges'][-1]:.0%} for {model['dwell_s']:g} s")
        workload = page.locator('[data-state="workload"]')
        expect(workload).to_contain_text(re.compile(r"up to \d+ s more"))
        page.goto("about:blank")


def test_it_says_how_light_is_known_and_draws_it(page, tmp_path):
    with Daemon(write_table(tmp_path / "p01.csv", duration_s=60), "--loop") as daemon:
        page.goto(daemon.url)
        expect(page.locator("#light-known")).to_have_text("unknown")
        expect(page.locator("#light")).to_contain_text(daemon.status()["light"]["why_not"])
        expect(page.locator("#light canvas")).to_be_hidden()

        daemon.http.post("/v1/context", json={"luminance_cd_m2": 80}).raise_for_status()
        expect(page.locator("#light-known")).to_have_text("reported")
        expect(page.locator("#light canvas")).to_be_visible()
        page.goto("about:blank")


def test_it_names_the_screen_that_is_measured(page, tmp_path):
    table = write_table(tmp_path / "p01.csv", duration_s=60)
    with (
        virtual_display() as display,
        Daemon(table, "--light", "screen:1", env={"DISPLAY": display}) as daemon,
    ):
        page.goto(daemon.url)
        expect(page.locator("#light-known")).to_have_text("measured")
        expect(page.locator("#light")).to_contain_text("Read from screen 1")
        page.goto("about:blank")


def test_panels_are_live_and_fit_a_phone(page, calm):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(calm.url)
    for panel in ("images", "features", "models"):
        page.locator(f"#{panel}-panel > summary").press("Enter")

    expect(page.locator("#images canvas")).to_have_count(12)
    assert page.locator("#images canvas").last.evaluate(PAINTED_COLOURS) > 2
    divergence = page.locator("#features dl div", has_text="divergence_mean")
    expect(divergence).not_to_have_text(divergence.text_content())
    expect(page.locator("#images")).to_contain_text("Markov transition field")
    ripa = page.locator("#features dl div", has_text="ripa2_mean")
    expect(ripa).to_contain_text("(mm/s)²")
    expect(ripa.get_by_role("link")).to_have_attribute("href", re.compile("doi.org"))
    unexplained = (
        "terms => terms.filter((dt) => dt.childNodes.length < 2).map((dt) => dt.innerText)"
    )
    assert page.locator("#features dt").evaluate_all(unexplained) == []
    page.locator(".model summary").first.click()
    expect(page.locator("#pupil-unit")).to_have_text("mm")
    trace = page.locator("#pupil canvas")
    picture = trace.evaluate("canvas => canvas.toDataURL()")
    wait_for(lambda: trace.evaluate("canvas => canvas.toDataURL()") != picture)
    assert not overflows(page)

    page.locator("#images-panel summary").press("Enter")
    page.locator("#features-panel summary").press("Enter")
    wait_for(lambda: calm.status()["clients"] == 1)


def test_buttons_reach_the_daemon_and_markers_stay_text(page, calm):
    page.goto(calm.url)
    for text in ("   ", MARKUP):
        page.get_by_label("Marker text").fill(text)
        page.keyboard.press("Enter")
    expect(page.locator("#markers")).to_contain_text(MARKUP)
    assert [text for text in markers(calm) if not text.strip() or text == MARKUP] == [MARKUP]
    expect(page.locator("main img")).to_have_count(0)

    page.get_by_role("button", name="Record").click()
    expect(page.locator("#badges")).to_contain_text("Recording")
    wait_for(lambda: calm.status()["recording"]["samples"])
    page.get_by_role("button", name="Stop recording").click()
    expect(page.locator("#recording")).to_contain_text(re.compile(r"Saved .*\.xdf"))
    assert len(list(calm.data_dir.rglob("*.xdf"))) == 1

    wait_until(calm, 60)
    page.get_by_role("button", name="Fix reference").click()
    expect(page.locator("#sitting")).to_contain_text(re.compile(r"fixed.*\d\d s of calm pupil"))
    page.get_by_role("button", name="New reference").click()
    expect(page.locator("#sitting")).to_contain_text("adaptive")

    force(calm, "workload", "low")
    expect(page.locator('[data-state="workload"]')).to_contain_text("Forced")
    page.get_by_role("button", name="New participant").click()
    expect(page.locator("#markers")).to_have_text("No markers.")


def test_it_asks_for_the_token_and_recovers_from_a_restart(page):
    page.expected_errors += ["401", "ERR_CONNECTION", "WebSocket"]
    with Daemon("sim:calm", "--speed", 4, env={"GAZESTATE_TOKEN": "secret"}) as daemon:
        page.goto(daemon.url)
        page.get_by_role("textbox", name="Token").fill("secret")
        page.keyboard.press("Enter")
        expect(label(page, "attention")).to_have_text("External")
        daemon.http.post("/v1/markers", json={"text": "before"})
        expect(page.locator("#markers")).to_contain_text("before")

        daemon.stop()
        expect(label(page, "attention")).to_have_text("Unknown")
        expect(page.locator("#problems")).to_contain_text("does not answer")

        daemon.start()
        expect(label(page, "attention")).to_have_text("External")
        expect(page.locator("#problems")).to_be_hidden()
        expect(page.locator("#markers")).not_to_contain_text("before")

        page.evaluate("sessionStorage.clear()")
        page.goto(f"{daemon.url}/calibrate#token=secret")
        expect(page.locator("#badges")).to_contain_text("Simulated")
        assert "secret" not in page.url
        page.goto("about:blank")


def test_it_shows_a_users_model_and_the_remedy_for_a_silent_source(page, tmp_path):
    model = write_model(tmp_path / "mood.gsm", state="<i>mood</i>")
    table = write_table(tmp_path / "short.csv", duration_s=4)
    with Daemon(table, "--model", model, "--speed", 10) as daemon:
        remedy = wait_for(lambda: (s := daemon.status()["source"])["samples"] and s["remedy"])
        page.goto(daemon.url)
        expect(page.locator("#problems")).to_contain_text(remedy)
        expect(page.locator(".state h2", has_text="mood")).to_have_text("<i>mood</i>")
        expect(label(page, "workload")).to_have_text("No signal")
        expect(page.locator("main")).not_to_contain_text("Check the tracker")
        expect(page.locator("#simulator")).to_be_hidden()

        page.get_by_role("button", name="Record").click()
        page.get_by_role("button", name="Stop recording").click()
        expect(page.locator("#recording.warn")).to_contain_text("No samples came")

        page.goto(f"{daemon.url}/calibrate")
        expect(page.locator("#checks")).to_contain_text(remedy)
        expect(page.locator("#start")).to_be_disabled()
        page.goto("about:blank")


def test_the_api_reference_works_offline(page, calm):
    page.goto(f"{calm.url}/docs")
    page.locator('[data-path="/healthz"]').click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')


def test_the_api_reference_makes_up_no_keys(page, calm):
    page.goto(f"{calm.url}/docs")
    operations = page.locator(".opblock")
    operations.first.wait_for()
    made_up = []
    for operation in operations.all():
        operation.locator(".opblock-summary-control").click()
        operation.locator(".responses-wrapper").wait_for()
        if "additionalProp" in (text := operation.inner_text()):
            made_up.append(text.split()[:2])
        operation.locator(".opblock-summary-control").click()
    assert made_up == []


@pytest.mark.parametrize("path", ["/calibrate", "/examples/", "/examples/reader/"])
def test_other_pages_fit_a_phone(page, calm, path):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(calm.url + path)
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    assert not overflows(page)


@pytest.mark.parametrize(
    "path",
    [
        "/static/%2e%2e/routes.py",
        "/examples/%2e%2e/pyproject.toml",
        "/static/%00",
        f"/static/{STATIC.parent / 'routes.py'}",
    ],
    ids=["parent", "checkout", "null", "absolute"],
)
def test_only_the_pages_files_are_served(calm, path):
    assert calm.http.get(path).status_code == 404
