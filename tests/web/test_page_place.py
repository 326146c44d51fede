"""Regions in a real window. Where an element lies is read from the screen's own pixels."""

import os
import subprocess

import mss
import numpy as np
import polars as pl
import pytest

from tests.daemon import wait_for
from tests.needs import program
from tests.web.browsers import Tab, firefox, headed_chromium, virtual_display
from tests.web.looking import Person, application, push_daemon, rectangles

# On this screen a tile is 2.7° high at 100%. Its number is its red.
TILES = "".join(
    f'<div data-gaze-region="{index}" style="float: left; width: 160px; height: 80px; '
    f'background: rgb({index}, 77, 177)"></div>'
    for index in range(120)
)
GAZED = "document.querySelector('[data-gazed]')?.dataset.gazeRegion"
PLACE = "document.documentElement.dataset.gazePlace"


@pytest.fixture
def noise_deg(shared):
    """An Eye Tribe on a steady eye: 0.5° from sample to sample, and blinks. It is 0.4° off too."""
    person = pl.read_parquet(shared / "corpora/arithmetic/p01.parquet").drop_nulls("workload")
    gaze = pl.col("left_x_deg", "left_y_deg").fill_nan(None)
    noise = person.select(gaze - gaze.rolling_median(31, min_samples=1, center=True))
    return noise.to_numpy() + 0.3


def tiles_on(display):
    """Left, top, width and height of each tile, in shares of the screen."""
    with mss.MSS(display=display) as grabber:
        blue, green, red = np.moveaxis(np.asarray(grabber.grab(grabber.monitors[0]))[..., :3], 2, 0)
    height, width = red.shape
    numbers = np.where((green == 77) & (blue == 177), red.astype(int), -1)
    tiles = {}
    for number in np.unique(numbers[numbers >= 0]):
        rows, columns = np.nonzero(numbers == number)
        box = columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1
        tiles[str(number)] = np.divide(box, (width, height, width, height))
    return tiles


def tiles_that_are_regions(daemon, display):
    """The tiles that are wholly in view, or none if a region does not lie on its tile."""
    tiles = {name: tile for name, tile in tiles_on(display).items() if tile[3] > 0.09}
    regions = rectangles(daemon)
    misses = (np.subtract(regions.get(name, np.inf), tile) for name, tile in tiles.items())
    return tiles if all(abs(miss).max() < 0.003 for miss in misses) else {}


def test_firefox_needs_no_pointer(tmp_path):
    with (
        push_daemon() as daemon,
        Person(daemon),
        application(tmp_path, daemon, TILES) as url,
        virtual_display() as display,
        firefox(tmp_path, display) as browser,
    ):
        tab = browser.call("browsingContext.create", type="tab")
        browser.call("browsingContext.navigate", url=url, wait="complete", **tab)
        wait_for(lambda: tiles_that_are_regions(daemon, display))


@pytest.mark.parametrize("scale", [1, 1.25])
def test_a_noisy_gaze_picks_the_element_however_the_window_changes(tmp_path, noise_deg, scale):
    flags = ["--window-position=60,30", "--window-size=700,520", "--force-color-profile=srgb"]
    with (
        push_daemon() as daemon,
        Person(daemon, noise_deg) as person,
        application(tmp_path, daemon, TILES) as url,
        headed_chromium(tmp_path, *flags, f"--force-device-scale-factor={scale}") as browser,
    ):
        tab = Tab(browser, url)
        window = browser.call("Browser.getWindowForTarget", **tab.target)["windowId"]

        def xdotool(*words):
            env = os.environ | {"DISPLAY": browser.display}
            subprocess.run([program("xdotool"), *map(str, words)], env=env, check=True)

        def move_pointer():
            for x, y in ((300, 300), (420, 380)):
                xdotool("mousemove", x, y, "sleep", 0.05)
            return tab.run(PLACE) == "known"

        def look_at_tiles():
            tiles = wait_for(lambda: tiles_that_are_regions(daemon, browser.display))
            names = sorted(tiles, key=int)
            for name in (names[0], names[-1], names[len(names) // 2]):
                left, top, width, height = tiles[name]
                person.target = left + width / 2, top + height / 2
                wait_for(lambda name=name: tab.run(GAZED) == name)

        wait_for(lambda: tab.run(PLACE) == "needs_pointer")
        assert rectangles(daemon) == {} and tab.run(GAZED) is None
        wait_for(move_pointer)
        look_at_tiles()

        xdotool("key", "ctrl+plus", "ctrl+plus")
        wait_for(lambda: tab.run("devicePixelRatio") == pytest.approx(1.25 * scale))
        xdotool("mousemove", 5, 5)  # none of what follows needs the pointer again
        look_at_tiles()

        tab.run("scrollTo(0, 530)")
        wait_for(lambda: "0" not in tiles_on(browser.display))
        look_at_tiles()

        bounds = {"left": 260, "top": 110, "width": 740, "height": 500}
        browser.call("Browser.setWindowBounds", windowId=window, bounds=bounds)
        wait_for(lambda: tab.run("screenX") == bounds["left"])
        look_at_tiles()

        other = browser.call("Target.createTarget", url="about:blank")
        wait_for(lambda: rectangles(daemon) == {} and tab.run(GAZED) is None)
        wait_for(lambda: daemon.http.get("/v1/state").json()["light"] == "unknown")
        browser.call("Target.closeTarget", **other)
        wait_for(lambda: tiles_that_are_regions(daemon, browser.display))

        tab.run("window.isOld = true; location.reload()")
        wait_for(lambda: tab.run(f"!window.isOld && {PLACE}") == "known")
        browser.call("Target.closeTarget", **tab.target)
        wait_for(lambda: rectangles(daemon) == {})
