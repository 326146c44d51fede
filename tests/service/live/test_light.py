"""When the screens are read, and where the readings go. A stand-in reads them."""

import json
from contextlib import closing

import pytest

from gazestate.config import Config
from gazestate.live import light
from gazestate.live.station import Station
from gazestate.schemas import ContextRequest
from gazestate_drivers.inputs import Luminance, ScreenReading
from gazestate_drivers.opening import open_source
from gazestate_drivers.push import Sender
from gazestate_drivers.readers import read_recording
from tests.daemon import wait_for
from tests.service.helpers import analyzed, states_of


class Watcher:
    problem = None

    def __init__(self, listener, only):
        self.listener, self.screens = listener, [only] if only else [1, 2]

    def start(self):
        for screen in self.screens:
            self.listener(screen, 1.0)

    def end(self):
        pass


@pytest.fixture
def serve(monkeypatch, tmp_path):
    (unreported := tmp_path / "calm.toml").write_text("phases = [{ duration_s = 3600 }]")
    monkeypatch.setattr(light, "ScreenWatcher", Watcher)
    stations = []

    def start(spec, obstacle=None, **options):
        monkeypatch.setattr(light, "obstacle", lambda: obstacle)
        spec = f"sim:{unreported}" if spec == "sim:" else spec
        config = Config(**{"light": "auto"} | options)
        stations.append(Station(config, open_source(spec, speed=config.speed)))
        stations[-1].start()
        return stations[-1]

    yield start
    for station in stations:
        with closing(station.source):
            station.close()


def push_gaze(station, t, unit):
    columns = {"t": [t], f"left_x_{unit}": [5], f"left_y_{unit}": [5]}
    station.source.offer(columns, Sender("a", "", 0, True))


def test_by_default_the_screens_are_read_only_while_a_live_tracker_has_one(serve, caplog):
    caplog.set_level("INFO")
    station = serve("push:")
    wait_for(lambda: "Not reading the screen's brightness. The tracker gives no" in caplog.text)
    push_gaze(station, 0, "px")
    wait_for(lambda: station.status().light.model_dump() == {"screens": [1, 2], "why_not": None})
    assert "--light off stops it" in caplog.text
    assert station.status().reference["screen"] is None  # the pupil has not followed either
    push_gaze(station, 0.01, "deg")
    wait_for(lambda: station.status().light.screens == [])


@pytest.mark.parametrize(
    ("spec", "options", "why_not"),
    [
        ("push:", {"light": "off"}, "--light is off"),
        ("push:", {"obstacle": "Wayland"}, "Wayland"),
        ("sim:", {}, "not a live tracker"),
    ],
)
def test_the_status_says_why_they_are_not(serve, spec, options, why_not):
    station = serve(spec, **options)
    if spec == "push:":
        push_gaze(station, 0, "px")
    wait_for(lambda: station.state["seq"])
    assert station.status().light.screens == []
    assert why_not in station.status().light.why_not


def test_a_later_session_and_its_recording_begin_with_each_light_as_what_it_is(serve, tmp_path):
    station = serve("sim:", "macOS", light="screen:2", speed=30, record=tmp_path / "files")
    wait_for(lambda: station.state["light"] == "measured")
    station.report_luminance(ContextRequest(luminance=0, guessed=True), "a page")
    assert station.status().reference["luminance_cd_m2"] == 200
    station.begin_session("P2", None)
    wait_for(lambda: station.state["states"]["workload"]["label"])
    served, path = states_of(map(json.loads, station.history(None))), station.recording["path"]
    station.stop_recording()
    guess, reading = (
        i for i in read_recording(path).items() if isinstance(i, Luminance | ScreenReading)
    )
    assert (reading.cd_m2, reading.screen, reading.named, guess.guessed) == (200, 2, True, True)
    assert {state["light"] for state in served.values()} == {"measured"}
    assert states_of(analyzed(path, tmp_path / "out")).items() >= served.items()


def test_another_computers_readings_lapse(serve, monkeypatch):
    station = serve("sim:", speed=5)
    monkeypatch.setattr(light, "LAPSE_S", 3600)
    station.report_luminance(ContextRequest(luminance=0.5, measured=True))
    wait_for(lambda: station.state["light"] == "measured")
    assert station.status().light.screens == [0]
    monkeypatch.setattr(light, "LAPSE_S", 0.1)
    station.report_luminance(ContextRequest(luminance=0.5, measured=True))
    wait_for(lambda: station.state["light"] == "unknown")
    assert station.status().light.screens == []
