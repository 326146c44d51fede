"""What the daemon records gives back what it served."""

import json
import sys
from pathlib import Path

import pytest
import pyxdf

from gazestate.config import Config
from gazestate.live.recorder import Recorder
from gazestate.live.station import Station
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Marker, ModelSwap
from gazestate_drivers.opening import open_source
from gazestate_drivers.push import Sender
from gazestate_drivers.readers import read_recording, read_rows
from gazestate_drivers.samples import Block
from gazestate_drivers.simulator import Simulator
from gazestate_drivers.source import SourceStatus
from gazestate_models.model_file import Model, default_models
from tests.daemon import Daemon, receive, wait_for
from tests.service.helpers import analyzed, model_archive, running, states_of, write_model
from tests.tracker import Tracker, simulated_block


def post(daemon, route, **body):
    return daemon.http.post(f"/v1/{route}", json=body).raise_for_status().json()


def let_pass(daemon, seconds):
    until_t = daemon.http.get("/v1/state").json()["t"] + seconds
    wait_for(lambda: daemon.http.get("/v1/state").json()["t"] >= until_t)


def marker_texts(path):
    return [item.text for item in read_recording(path).items() if isinstance(item, Marker)]


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """Two people, each with their file and the states that they were served."""
    folder = tmp_path_factory.mktemp("day")
    model = write_model(folder / "mood.gsm")
    args = (
        "--speed",
        30,
        "--hop",
        0.7,
        "--dwell",
        1,
        "--model",
        model,
        "--record",
        folder / "files",
    )
    people = []
    with Daemon("sim:calm", *args) as daemon:
        for name, next_name in (("first", "../P 2"), ("second", None)):
            post(daemon, "markers", text=name)
            let_pass(daemon, 25)
            post(daemon, "reference", kind="fixed", calm_s=24)
            post(daemon, "context", luminance=0.3)
            let_pass(daemon, 10)
            post(daemon, "reference")
            let_pass(daemon, 25)
            path = daemon.status()["recording"]["path"]
            people.append((path, states_of(daemon.http.get("/v1/history").json())))
            if next_name:
                post(daemon, "session", name=next_name)
        assert not daemon.http.delete("/v1/session").json()["recording"]["active"]
    model.unlink()
    return folder / "files", people


def test_each_person_has_a_file_of_their_own(day):
    folder, ((first, _), (second, _)) = day
    assert sorted(map(str, folder.iterdir())) == sorted([first, second])
    assert second.startswith(str(folder / "P_2_"))
    assert "first" in marker_texts(first) and "second" not in marker_texts(first)
    assert "second" in marker_texts(second) and "first" not in marker_texts(second)


@pytest.mark.parametrize("person", [0, 1])
def test_analysing_a_file_gives_the_served_states_with_its_settings_and_models(
    day, tmp_path, person
):
    folder, people = day
    path, served = people[person]
    states = states_of(analyzed(folder / path, tmp_path / "out"))
    assert min(states) == min(served)
    assert {seq: states[seq] for seq in served} == served
    last = served[max(served)]["states"]
    assert last["workload"]["label"] and last["mood"]["label"]


def test_replaying_a_file_gives_the_served_states(day):
    _, (_, (path, served)) = day
    with Daemon(path, "--speed", 100) as daemon:
        wait_for(lambda: daemon.http.get("/v1/state").json()["seq"] >= max(served))
        replayed = states_of(daemon.http.get("/v1/history").json())
    assert {seq: replayed[seq] for seq in served} == served


def test_the_users_options_beat_the_recorded_ones(day, tmp_path):
    folder, ((path, _), _) = day
    model = write_model(tmp_path / "other.gsm", second=0.1)
    options = {"model": [str(model)], "hop": 5}
    state = states_of(analyzed(folder / path, tmp_path / "out", **options))[2]
    assert (state["t"], state["states"]["mood"]["label"]) == (10, "calm")

    station = Station(Config(speed=100, **options), open_source(path, speed=100))
    station.start()
    state = wait_for(lambda: (state := station.state)["seq"] and state)
    station.close()
    assert (state["t"] % 5, state["states"]["mood"]["label"]) == (0, "calm")


def test_a_recorded_model_that_cannot_be_used_is_named_and_can_be_replaced(tmp_path):
    recorder = Recorder(tmp_path, "old", {"hop_s": 1}, SourceStatus("sim:"))
    recorder.write(ModelSwap(0.0, "workload", b"damaged"))
    recorder.write(simulated_block(5, 60))
    recorder.close()
    with pytest.raises(GazestateError, match=r"model for workload.*old_.*\n.*--model"):
        Station(Config(), open_source(str(recorder.path)))
    assert len(states_of(analyzed(recorder.path, tmp_path / "out", model=["workload"]))) == 4


def test_a_profile_is_recorded_as_swaps_and_ends_with_the_session(tmp_path):
    config = Config(speed=20, record=tmp_path / "files")
    station = Station(config, Simulator("calm", speed=20))
    station.start()
    wait_for(lambda: station.state["seq"])
    personal = [Model(model_archive(state)) for state in ("attention", "mood")]
    station.use_profile("ada", personal)
    wait_for(lambda: station.state["states"]["attention"]["label"] == "tense")
    path, served = (
        Path(station.recording["path"]),
        states_of(map(json.loads, station.history(None))),
    )
    assert station.status().profile == "ada"
    station.begin_session(None, None)
    station.close()
    assert station.profile is None
    assert [m.sha256 for m in station.models.values()] == [m.sha256 for m in default_models()]
    assert states_of(analyzed(path, tmp_path / "out")).items() >= served.items()


def test_recording_on_request_keeps_the_truth_under_a_forced_label():
    with Daemon("sim:calm", "--speed", 20) as daemon, daemon.subscribe("state") as client:
        receive(client, "state", lambda m: all(e["label"] for e in m["states"].values()))
        assert not daemon.data_dir.exists()
        post(daemon, "force", state="attention", label="internal")
        post(daemon, "force", state="effort", label="high")
        path = post(daemon, "recording", name="sham")["path"]
        let_pass(daemon, 2)
        served = daemon.http.get("/v1/state").json()
        stopped = daemon.http.delete("/v1/recording").json()
        assert stopped.pop("samples") == sum(
            len(b) for b in read_recording(path).items() if isinstance(b, Block)
        )
        assert stopped == {"active": False, "path": path, "error": None, "previous": None}
        assert path.startswith(str(daemon.data_dir / "recordings" / "sham_"))
        (stream,) = pyxdf.load_xdf(path, select_streams=[{"name": "gazestate states"}])[0]
        assert "gazestate: forced attention to internal" in marker_texts(path)
    true = states_of(json.loads(text) for (text,) in stream["time_series"])[served["seq"]]
    for state in ("attention", "effort"):
        assert served["states"][state]["forced"]
        assert true["t"] == served["t"] and true["states"][state]["score"] is not None


@pytest.mark.parametrize("is_fixed", [True, False])
def test_a_recording_begun_under_load_replays_to_the_served_states(tmp_path, is_fixed):
    source = Simulator("calm", speed=60)
    with running(Station(Config(speed=60, hop=1, data_dir=tmp_path), source)) as station:
        wait_for(lambda: station.state["t"] > 60)
        if is_fixed:
            station.fix_reference(50)
        source.control(load=1)
        wait_for(lambda: station.state["states"]["workload"]["label"] == "high")
        path, began = station.start_recording(), station.state["seq"]
        wait_for(lambda: station.state["seq"] > began + 45)
        served = states_of(map(json.loads, station.history(None)))
    served = {seq: state for seq, state in served.items() if seq > began}
    assert served[began + 1]["states"]["workload"]["label"] == "high"
    assert states_of(analyzed(path, tmp_path / "out")).items() >= served.items()

    config = Config(speed=100)
    with running(Station(config, open_source(str(path), speed=100))) as station:
        wait_for(lambda: station.state["seq"] >= max(served))
        assert states_of(map(json.loads, station.history(None))).items() >= served.items()
        assert (station.status().reference["kind"] == "fixed") == is_fixed


def test_no_file_is_left_of_nobody_and_each_persons_is_confirmed_with_their_values(tmp_path):
    def push(t, pupil_mm):
        count = station.recording["samples"]
        station.source.offer({"t": [t], "left_pupil_mm": [pupil_mm]}, Sender("app", "", 0, True))
        wait_for(lambda: station.recording["samples"] > count)

    with running(Station(Config(record=tmp_path, light="off"), open_source("push:"))) as station:
        push(0.0, None)  # the tracker runs, and the chair is empty
        station.begin_session("P1", None, {"group": "=sham é"})
        assert station.recording["previous"] is None
        push(0.1, 3.5)
        path = station.recording["path"]
        station.begin_session(None, None)
        confirmed = {"active": False, "path": path, "samples": 1, "error": None}
        assert station.status().recording.previous.model_dump() == confirmed
    assert list(tmp_path.iterdir()) == [Path(path)]
    assert read_recording(path).values == {"group": "=sham é"}
    assert [cell for rows in read_rows(path) for cell in rows.columns["group"]] == ["=sham é"]


def test_a_live_recording_keeps_what_came_before_the_tracker_and_survives_a_kill(tmp_path):
    with Tracker() as tracker, Daemon(tracker.source, "--record", tmp_path / "files") as daemon:
        with daemon.subscribe("state") as client:
            for _ in range(3):
                waiting = receive(client)
                assert (waiting["seq"], waiting["states"]["workload"]["reason"]) == (
                    0,
                    "disconnected",
                )
        assert post(daemon, "markers", text="early")["t"] == 0
        post(daemon, "context", luminance=1)
        tracker.silent = False
        let_pass(daemon, 1)

        # Two events a second apart on the client's clock are a second apart on the tracker's.
        offset = daemon.http.get("/v1/clock").json()["unix"] - 50
        a, b = (post(daemon, "markers", text="x", timestamp=s, offset=offset) for s in (49, 50))
        assert b["t"] - a["t"] == pytest.approx(1, abs=0.1)

        served = states_of(daemon.http.get("/v1/history").json())
        let_pass(daemon, 2)
        daemon.process.kill()
    (path,) = (tmp_path / "files").iterdir()
    assert marker_texts(path) == ["early", "x", "x"]
    by_time = {s["t"]: s["states"] for s in states_of(analyzed(path, tmp_path / "out")).values()}
    assert served and all(by_time[state["t"]] == state["states"] for state in served.values())


@pytest.mark.skipif(sys.platform != "linux", reason="sets a limit on another process")
def test_a_full_disk_stops_the_recording_loudly_and_not_the_stream(tmp_path):
    import resource

    with (
        Daemon("sim:", "--speed", 10, "--record", tmp_path) as daemon,
        daemon.subscribe() as client,
    ):
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (200_000, 200_000))
        status = receive(client, "status", lambda status: status["recording"]["error"])
        assert not status["recording"]["active"]
        receive(client, "state", lambda state: state["seq"] > status["counts"]["states"] + 5)
        assert "ERROR Recording to" in daemon.log()
        assert "gazestate_recording_failed 1.0" in daemon.http.get("/metrics").text


def test_a_profile_outlasts_the_laps_of_a_replay_whose_model_then_returns(tmp_path):
    recorder = Recorder(tmp_path, None, {"hop_s": 0.5}, SourceStatus("sim:"))
    recorder.write(ModelSwap(0.0, "mood", model_archive(second=0.1)))
    recorder.write(simulated_block(5, 60))
    recorder.close()
    station = Station(Config(speed=20), open_source(str(recorder.path), speed=20, loop=True))
    station.start()

    def label_after_two_laps():
        until_t = station.state["t"] + 11
        late = wait_for(lambda: (state := station.state)["t"] > until_t and state)
        return late["states"]["mood"]["label"]

    assert label_after_two_laps() == "calm"
    station.use_profile("ada", [Model(model_archive(second=0.9))])
    assert label_after_two_laps() == "tense"
    station.use_profile(None, [])
    assert label_after_two_laps() == "calm"
    station.close()
