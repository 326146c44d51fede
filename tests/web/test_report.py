import json
import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from gazestate.config import Config
from gazestate.offline import report
from gazestate.offline.analysis import Analysis
from gazestate.offline.replay import Rerun
from gazestate_drivers.geometry import ScreenHints
from tests.daemon import run_command, wait_for
from tests.service.helpers import write_table
from tests.service.offline.study.made import recording
from tests.tracker import simulated_block, table_columns
from tests.web.helpers import MARKUP, overflows


def html_of(path):
    page = report.Report(Rerun(path, Config()), path, ScreenHints())
    list(page.messages())
    return page.html()


def data_of(html):
    return json.loads(re.search(r'id="data" type="application/json">(.*?)</script>', html)[1])


def test_analyze_writes_one_file_with_the_dashboards_views(page, tmp_path):
    out = tmp_path / "report.html"
    result = run_command("analyze", write_table(tmp_path / "a.csv", 60), "--report", out)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(out.as_uri())

    expect(page.locator('[data-state="attention"] .label')).to_have_text("Mostly external")
    expect(page.locator('[data-state="workload"] .details')).to_contain_text("warming up")
    expect(page.locator(".plot canvas")).to_have_count(8)
    expect(page.locator("#images canvas")).to_have_count(12)
    expect(page.locator("#features")).to_contain_text("divergence")
    expect(page.locator(".model")).to_have_count(5)
    assert [url for url in requests if not url.startswith("data:")] == [out.as_uri()]

    trace = page.locator("#pupil canvas")
    picture = trace.screenshot()
    page.get_by_label("Show").select_option("10")
    page.get_by_label("Position").press("End")
    assert trace.screenshot() != picture
    page.set_viewport_size({"width": 360, "height": 740})
    assert not overflows(page)


@pytest.mark.parametrize("duration_s", [0.1, 12])
def test_names_and_markers_stay_text_even_with_no_eyes(page, tmp_path, duration_s):
    name = "<b>&amp;<!--<script>.csv"
    t = np.arange(0, duration_s, 0.02)
    pl.DataFrame({"t": t, "left_pupil_mm": np.nan, "marker": MARKUP}).write_csv(tmp_path / name)
    out = tmp_path / "report.html"
    out.write_text(html_of(tmp_path / name), "utf-8")
    page.goto(out.as_uri())
    expect(page.locator("#markers")).to_contain_text(MARKUP)
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator("#images")).to_have_text("The images need gaze.")
    expect(page.locator("img")).to_have_count(0)


def open_report(page, folder, table):
    table.write_parquet(folder / "p.parquet")
    Analysis(folder / "p.parquet", Config(hop=1)).write(None, None, folder / "report.html")
    page.goto((folder / "report.html").as_uri())


def drag(page, from_share, to_share):
    plot = page.locator("#pupil .u-over")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    page.mouse.move(box["x"] + from_share * box["width"], box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + to_share * box["width"], box["y"] + 40, steps=3)
    page.mouse.up()


def test_label_columns_are_shown_with_the_means_under_each_label(page, tmp_path):
    noise = np.random.default_rng(0).normal(size=len(table := recording()))
    open_report(page, tmp_path, table.with_columns(note=pl.lit(MARKUP), distance=noise))
    expect(page.get_by_label("Label column").locator("option")).to_have_text(["load", "note"])
    expect(page.locator("#lane span")).to_have_text(["easy", "hard", "hard", "easy"])
    expect(page.get_by_role("row", name="hard")).to_contain_text("16 s3.29")
    page.get_by_label("Label column").select_option("note")
    expect(page.locator("#lane span")).to_have_text([MARKUP])


def test_figures_follow_a_drag_zoom_which_has_a_visible_way_out(page, tmp_path):
    open_report(page, tmp_path, recording().with_columns(marker="load"))
    details, way_out = page.locator('[data-state="workload"] .details'), page.locator("#everything")
    expect(details).to_contain_text("warming up")
    expect(way_out).to_be_hidden()
    for leave in (way_out.click, lambda: page.keyboard.press("Escape")):
        drag(page, 0.5, 0.65)
        expect(page.locator("#summary")).to_contain_text("Length0:10")
        expect(details).not_to_contain_text("warming up")
        expect(page.locator("#lane span")).to_have_text(["hard"])
        expect(page.locator("#markers li")).to_have_count(1)
        expect(way_out).to_have_text("Show everything")
        leave()
        expect(page.locator("#summary")).to_contain_text("Length1:09")
        expect(details).to_contain_text("warming up")


def test_on_a_phone_a_finger_zooms_sideways_and_scrolls_upwards(page, tmp_path):
    page.set_viewport_size({"width": 360, "height": 740})
    open_report(page, tmp_path, recording())
    touch = page.context.new_cdp_session(page)
    touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    plot = page.locator("#pupil .u-over")
    plot.evaluate("plot => plot.scrollIntoView({ block: 'center' })")

    def swipe(right_share, down_px):
        box = plot.bounding_box()
        for kind, done in (("Start", 0), ("Move", 0.5), ("Move", 1)):
            x, y = box["x"] + (0.25 + done * right_share) * box["width"], box["y"] + 40
            points = [{"x": x, "y": y + done * down_px}]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe(0.5, 0)
    expect(page.locator("#summary")).to_contain_text("Length0:34")
    top_px = page.evaluate("scrollY")
    swipe(0.1, 120)
    wait_for(lambda: page.evaluate("scrollY") < top_px - 50)
    expect(page.locator("#summary")).to_contain_text("Length0:34")


def test_a_file_with_no_pupil_and_long_pauses_says_what_it_lacks(page, tmp_path):
    paused = pl.col("t") + 200 * (pl.col("t") > 30)
    open_report(page, tmp_path, recording().drop("^.*_mm$").with_columns(paused))
    expect(page.locator('[data-state="workload"] .label')).to_have_text("No pupil size")
    drag(page, 0.4, 0.6)
    expect(page.locator('[data-state="workload"] .label')).to_have_text("No samples here")
    expect(page.locator("main")).not_to_contain_text("arriving")


def test_a_long_recording_is_thinned_evenly_but_counted_in_full(tmp_path, monkeypatch):
    block, path = simulated_block(40, 60), tmp_path / "a.parquet"
    table = pl.DataFrame(table_columns(block)).rename(lambda name: name.replace("_mm", "_px"))
    table.write_parquet(path, row_group_size=77)
    whole = data_of(html_of(path))
    monkeypatch.setattr(report, "MAX_SAMPLES", 400)
    monkeypatch.setattr(report, "MAX_STATES", 50)
    thinned = data_of(html_of(path))

    assert thinned["samples"]["t"] == whole["samples"]["t"][::8]
    assert thinned["samples"]["pupil_unit"] == "px"
    assert thinned["states"]["attention"]["score"] == whole["states"]["attention"]["score"][::4]
    assert thinned["states"]["attention"]["shares"] == whole["states"]["attention"]["shares"]
    assert thinned["sample_count"] == len(block)
