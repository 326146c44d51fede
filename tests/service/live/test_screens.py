import signal
import subprocess
import sys
from contextlib import ExitStack, nullcontext
from pathlib import Path
from queue import Queue
from types import SimpleNamespace

import mss
import numpy as np
import pytest
from mss.screenshot import ScreenShot

from gazestate.live import screens
from gazestate.live.screens import ScreenWatcher, mean_luminance, obstacle
from tests.daemon import COMMAND, PATIENCE_S, Daemon, environment, run_command, wait_for
from tests.service.helpers import assert_short_error
from tests.web.browsers import virtual_display


def shot(bgr):
    pixels = np.full((1080, 1920, 4), 255, np.uint8)
    pixels[..., :3] = bgr
    return ScreenShot.from_size(bytearray(pixels.tobytes()), 1920, 1080)


@pytest.mark.parametrize(
    ("bgr", "luminance"),
    [
        (0, 0),
        (255, 1),
        (128, 0.216),
        ((0, 0, 255), 0.2126),
        pytest.param(np.arange(1920)[:, None] % 2 * 255, 0.5, id="stripes, in linear light"),
    ],
)
def test_a_grab_becomes_its_mean_luminance(bgr, luminance):
    assert mean_luminance(shot(bgr)) == pytest.approx(luminance, abs=0.01)


@pytest.mark.parametrize(
    ("platform", "variables", "word"),
    [
        ("darwin", {}, "permission"),
        ("linux", {"DISPLAY": ":99", "WAYLAND_DISPLAY": "wayland-0"}, "Wayland"),
        ("linux", {}, "no display"),
        ("linux", {"DISPLAY": ":99"}, None),
        ("win32", {}, None),
    ],
)
def test_where_the_default_does_not_try(monkeypatch, platform, variables, word):
    monkeypatch.setattr(screens.sys, "platform", platform)
    monkeypatch.setattr(screens.os, "environ", variables)
    found = obstacle()
    monkeypatch.undo()
    assert found is None if word is None else word in found


def test_a_display_that_goes_away_ends_its_readings(monkeypatch):
    told = Queue()
    watcher = ScreenWatcher(lambda *reading: told.put(reading))
    with ExitStack() as stack:
        stack.callback(watcher.end)
        with virtual_display() as display:
            monkeypatch.setenv("DISPLAY", display)
            watcher.start()
            assert [told.get(timeout=PATIENCE_S) for _ in range(2)] == [(1, 0.0)] * 2
        wait_for(lambda: told.get(timeout=PATIENCE_S) == (1, None))
        assert watcher.screens == []
        assert "cannot be read" in watcher.problem


class Display:
    """As mss, it knows only the monitors that there were when it was opened."""

    def __init__(self, greys):
        self.monitors = [None, *({"output": name, "grey": grey} for name, grey in greys.items())]

    def grab(self, area):
        return ScreenShot.from_size(bytearray([area["grey"]] * 4), 1, 1)


def test_monitors_come_and_go_and_keep_their_numbers(monkeypatch):
    plugged, readings = {"desk": 255}, {}
    monkeypatch.setattr(screens, "_open_display", lambda: nullcontext(Display(plugged)))
    monkeypatch.setattr(screens, "EVERY_S", 0.01)
    monkeypatch.setattr(screens, "REOPEN_S", 0.05)
    watcher = ScreenWatcher(readings.__setitem__)
    watcher.start()
    try:
        wait_for(lambda: readings == {1: 1})
        plugged = {"projector": 0, "desk": 255}
        wait_for(lambda: readings == {1: 1, 2: 0})
        plugged = {"projector": 0}
        wait_for(lambda: readings == {1: None, 2: 0})
    finally:
        watcher.end()
    assert watcher.screens == [2]


def test_on_windows_it_grabs_without_the_flag_that_makes_the_cursor_flicker(monkeypatch):
    source = Path(mss.__file__).with_name("windows").joinpath("gdi.py").read_text("utf-8")
    assert "SRCCOPY | CAPTUREBLT)" in source  # so mss still reads the flag at each grab
    gdi = SimpleNamespace(CAPTUREBLT=0x40000000)
    monkeypatch.setitem(sys.modules, "mss.windows", SimpleNamespace(gdi=gdi))
    monkeypatch.setattr(mss, "MSS", lambda: gdi.CAPTUREBLT)
    monkeypatch.setattr(screens, "sys", SimpleNamespace(platform="win32"))
    assert screens._open_display() == 0


def test_another_computer_reports_its_screen_until_it_stops(tmp_path):
    (scenario := tmp_path / "unlit.toml").write_text("[[phases]]\nduration_s = 3600")

    def light():
        return daemon.http.get("/v1/state").json()["light"]

    with virtual_display() as display, Daemon(f"sim:{scenario}") as daemon:
        env = {"DISPLAY": display, "WAYLAND_DISPLAY": "", "XDG_SESSION_TYPE": "x11"}
        assert_short_error(run_command("light", daemon.url, "--screen", 2, env=env), "no screen 2")
        with subprocess.Popen([*COMMAND, "light", daemon.url], env=environment(env)) as reporter:
            try:
                wait_for(lambda: light() == "measured")
                assert daemon.status()["reference"]["luminance_cd_m2"] == 5
            finally:
                reporter.send_signal(signal.SIGINT)
        wait_for(lambda: light() == "unknown")
