import polars as pl
from playwright.sync_api import expect

from tests.service.offline.study.made import study, write_people
from tests.web.helpers import MARKUP, overflows


def test_the_report_stands_alone_and_keeps_users_text_as_text(page, tmp_path):
    hard = f"$\\frac{MARKUP} 難"

    def change(table, _):
        return table.with_columns(pl.col("load").replace("hard", hard), rating=pl.col("t") // 12)

    study(write_people(tmp_path / "data", 4, change), correlate="rating", out=tmp_path / "out")
    requests, url = [], (tmp_path / "out/report.html").as_uri()
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)

    expect(page.locator("h1")).to_contain_text(f"narrower in “easy” than in “{hard}”, and 4 of 4")
    widths = page.locator("img").evaluate_all("images => images.map((each) => each.naturalWidth)")
    assert len(widths) == 5 and min(widths) > 600
    expect(page.get_by_role("table", name="People").locator("tbody tr")).to_have_count(4)
    expect(page.locator("#methods")).to_contain_text("Gaps of up to 1 s")
    expect(page.locator(".works")).to_contain_text("Kret")
    assert [each for each in requests if not each.startswith("data:")] == [url]
    page.set_viewport_size({"width": 360, "height": 740})
    assert not overflows(page)
    scales = page.locator("img").evaluate_all(
        "all => all.map((each) => each.width / each.naturalWidth)"
    )
    assert min(scales) > 0.9  # so labels of 8.5 points are over 10 pixels high
    table = page.get_by_role("table", name="Primary comparisons")
    table.evaluate("table => { table.parentElement.scrollLeft = 300; }")
    assert table.locator("tbody th").bounding_box()["x"] >= 0
