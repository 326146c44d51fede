"""Regions, gaze events and the states that are rules, on a real daemon with the simulator."""

import json

import pytest
import pyxdf

from gazestate.live.layouts import BURST_S, CHANGES_PER_S
from gazestate_models.messages import MAX_OWNERS, MAX_REGIONS
from tests.daemon import Daemon, receive, wait_for
from tests.service.helpers import analyzed, states_of

LEFT, RIGHT = [0.1, 0.3, 0.3, 0.4], [0.6, 0.3, 0.3, 0.4]
NAME = '<b>="Zoë" 👁/..'


@pytest.fixture(scope="module")
def running():
    with Daemon("sim:calm", "--speed", 5) as daemon:
        yield daemon
        assert daemon.status()["counts"]["internal_errors"] == 0, daemon.log()


@pytest.fixture
def daemon(running):
    put(running, {})
    wait_for(lambda: not shown(running))
    look_at(running, [0.5, 0.05])
    running.http.post("/v1/session").raise_for_status()
    return running


def put(daemon, regions, **body):
    return daemon.http.put("/v1/regions", json={"regions": regions, **body})


def looks(daemon, **params):
    return daemon.http.get("/v1/regions", params=params).raise_for_status().json()["regions"]


def shown(daemon):
    return {name: each["rectangle"] for name, each in looks(daemon).items() if each["shown"]}


def look_at(daemon, point):
    daemon.http.patch("/v1/simulator", json={"point": point}).raise_for_status()


def send(stream, regions, **more):
    stream.send(json.dumps({"type": "regions", "regions": regions, **more}))
    stream.send(json.dumps({"type": "clock", "client": 0}))
    receive(stream, "clock")


def event(stream):
    message = receive(stream, "region")
    return message["event"], message["region"]


def test_a_look_is_announced_counted_and_forgotten_with_the_person(daemon):
    with daemon.subscribe("state,region") as stream:
        assert put(daemon, {NAME: LEFT, "other": RIGHT}).json()["regions"][NAME]["visits"] == 0
        daemon.http.patch("/v1/simulator", json={"point": None, "region": NAME}).raise_for_status()
        assert event(stream) == ("enter", NAME)
        gaze = receive(stream, "state")["gaze"]
        assert gaze["region"] == NAME and 0.05 < gaze["x"] < 0.45
        look_at(daemon, [0.5, 0.05])
        left = receive(stream, "region")
    found = looks(daemon)
    assert (left["event"], found[NAME]["visits"], found["other"]["visits"]) == ("leave", 1, 0)
    assert found[NAME]["dwell_s"] == pytest.approx(left["duration_s"], abs=0.01)
    daemon.http.post("/v1/session")
    assert shown(daemon) == {NAME: LEFT, "other": RIGHT}
    assert looks(daemon)[NAME]["visits"] == 0


def test_each_application_replaces_and_takes_away_only_its_own(daemon):
    put(daemon, {"by http": LEFT})
    with daemon.subscribe("region") as staying:
        send(staying, {"old": RIGHT})
        with daemon.subscribe("region") as leaving:
            send(leaving, {"leaving": RIGHT}, owner="tutor")
            send(staying, {"new": LEFT})
            assert shown(daemon).keys() == {"by http", "leaving", "new"}
            assert looks(daemon, owner="tutor").keys() == {"leaving"}
        wait_for(lambda: shown(daemon).keys() == {"by http", "new"})


def test_an_owner_who_has_reconnected_keeps_their_regions_when_the_old_stream_ends(daemon):
    with daemon.subscribe("region") as new:
        with daemon.subscribe("region") as old:
            send(old, {"a": LEFT}, owner="page")
            send(old, {"witness": RIGHT})
            send(new, {"a": LEFT}, owner="page")
        wait_for(lambda: shown(daemon) == {"a": LEFT})


def test_beyond_a_limit_a_change_is_refused_and_the_regions_stand(daemon):
    put(daemon, {"kept": LEFT})
    for regions, cause in (
        ({str(n): LEFT for n in range(MAX_REGIONS + 1)}, str(MAX_REGIONS)),
        ({"a": [0, 0, 1920, 1080]}, "shares"),
        ({"a": [0, 0, 1]}, "regions.a"),
    ):
        refused = put(daemon, regions)
        assert refused.status_code == 422 and cause in refused.json()["detail"]
    assert shown(daemon) == {"kept": LEFT}

    with daemon.subscribe("status") as stream:
        for owner in range(MAX_OWNERS - 1):
            send(stream, {"a": LEFT}, owner=str(owner))
        refused = put(daemon, {"a": LEFT}, owner="one more")
        assert refused.status_code == 409 and f"{MAX_OWNERS} applications" in refused.text

        for _ in range(5 * round(BURST_S * CHANGES_PER_S)):
            stream.send(json.dumps({"type": "regions", "regions": {"a": RIGHT}, "owner": "0"}))
        error = receive(stream, "error")
        assert error["refused"] == "regions" and "20 times a second" in error["detail"]
        send(stream, {}, owner="0")
        assert not any(each["shown"] for each in looks(daemon, owner="0").values())


def test_a_recording_begun_during_a_look_replays_to_the_same_events(daemon, tmp_path):
    with daemon.subscribe("state,region") as stream:
        put(daemon, {NAME: LEFT, "other": RIGHT})
        look_at(daemon, [0.25, 0.5])
        assert event(stream) == ("enter", NAME)
        path = daemon.http.post("/v1/recording").json()["path"]
        look_at(daemon, [0.75, 0.5])
        served = [receive(stream, "region") for _ in range(2)]
        put(daemon, {NAME: RIGHT})
        served += [receive(stream, "region") for _ in range(2)]
        receive(stream, "state")
        daemon.http.delete("/v1/recording")
    assert [(each["event"], each["region"]) for each in served] == [
        ("leave", NAME), ("enter", "other"), ("leave", "other"), ("enter", NAME),
    ]  # fmt: skip
    replayed = analyzed(path, tmp_path / "out")
    assert [message for message in replayed if message["type"] == "region"] == served
    states = states_of(replayed)
    assert states and states.items() <= states_of(daemon.http.get("/v1/history").json()).items()
    (stored,) = pyxdf.load_xdf(path, select_streams=[{"name": "gazestate states"}])[0]
    assert served[0] in [json.loads(text) for (text,) in stored["time_series"]]


def test_a_rule_is_listed_forced_and_watched_as_a_model_is(daemon):
    assert daemon.status()["states"]["drowsiness"] == {"labels": ["alert", "drowsy"]}
    with daemon.subscribe("change,samples") as stream:
        daemon.http.post("/v1/force", json={"state": "drowsiness", "label": "drowsy"})
        change = receive(stream, "change", lambda message: message["to"] == "drowsy")
        samples = receive(stream, "samples")
    assert (change["state"], change["forced"]) == ("drowsiness", True)
    assert daemon.status()["reasons"]["drowsiness"] == "warming_up"
    assert len(samples["left_eyelid"]) == len(samples["t"])
    daemon.http.delete("/v1/force")
    metric = 'gazestate_abstaining{reason="warming_up",state="drowsiness"}'
    wait_for(lambda: metric in daemon.http.get("/metrics").text)
