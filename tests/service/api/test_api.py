"""The routes and the WebSocket of one real daemon."""

import base64
import json
import re
import time

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from prometheus_client.parser import text_string_to_metric_families

from gazestate.outputs.hub import TOPICS
from tests.daemon import Daemon, receive, wait_for
from tests.service.helpers import read_until

SPEED = 20


@pytest.fixture(scope="module")
def daemon():
    with Daemon("sim:calm", "--speed", SPEED, "--hop", 2) as daemon:
        yield daemon
        assert daemon.status()["counts"]["internal_errors"] == 0, daemon.log()


def post(daemon, route, **body):
    return daemon.http.post(f"/v1/{route}", json=body).raise_for_status().json()


def answered(state):
    return all(estimate["label"] for estimate in state["states"].values())


def test_status_and_state_come_first_and_then_no_state_is_missed(daemon):
    with daemon.subscribe() as client:
        status, state = receive(client), receive(client)
        later = [receive(client, "state")["seq"] for _ in range(3)]
        assert "Sec-WebSocket-Extensions" not in client.response.headers
    assert (status["type"], state["type"]) == ("status", "state")
    assert status["clients"] >= 1
    assert later == [later[0], later[0] + 1, later[0] + 2] and later[0] - state["seq"] <= 1


def test_the_routes_that_read_agree_with_the_stream(daemon):
    with daemon.subscribe("state") as client:
        state = receive(client, "state", answered)
    newest = daemon.http.get("/v1/state").json()
    history = daemon.http.get("/v1/history").json()
    assert state in history and newest in history
    assert len(daemon.http.get("/v1/history?seconds=6").json()) == 3
    status, cards = daemon.status(), daemon.http.get("/v1/models").json()
    assert status["source"]["connected"] and status["source"]["rate_hz"] > 0
    assert status["latency_ms"]["p99"] >= status["latency_ms"]["p50"] > 0
    assert list(cards) == list(status["models"]) == ["workload", "effort", "attention"]
    assert cards["workload"]["labels"] == ["low", "high"]


def test_every_kind_of_message_matches_its_schema(daemon):
    schemas = daemon.http.get("/v1/schema").json()
    validators = {kind: Draft202012Validator(schema) for kind, schema in schemas.items()}
    unseen = {*TOPICS, "clock", "error", "forced", "answered"}
    with daemon.subscribe(",".join(TOPICS)) as client:
        for message in ({"type": "marker", "text": "é"}, {"type": "clock", "client": 1}):
            validators["incoming"].validate(message)
            client.send(json.dumps(message))
        client.send("{}")
        client.send(json.dumps(regions := {"type": "regions", "regions": {"all": [0, 0, 1, 1]}}))
        validators["incoming"].validate(regions)
        post(daemon, "force", state="workload", label="high")
        while unseen:
            message = receive(client)
            validators[message["type"]].validate(message)
            unseen.discard(message["type"])
            if message["type"] == "state" and "forced" in message["states"]["workload"]:
                unseen.discard("forced")
                daemon.http.delete("/v1/force")
            elif message["type"] == "state" and answered(message):
                unseen.discard("answered")
    assert not validators["state"].is_valid({"type": "state"})
    assert not validators["incoming"].is_valid({"text": "which type?"})
    assert set(schemas) == {*TOPICS, "clock", "error", "dropped", "incoming"}


def test_features_are_computed_only_for_the_sets_that_are_asked_for(daemon):
    wait_for(lambda: daemon.status()["clients"] == 0)
    with daemon.subscribe("features&sets=marshall") as client:
        receive(client, "features", lambda m: all(n.startswith("marshall.") for n in m["features"]))


def test_samples_arrive_complete_and_images_decode(daemon):
    with daemon.subscribe("samples,images") as client:
        t = np.concatenate([receive(client, "samples")["t"] for _ in range(10)])
        images = receive(client, "images")
    assert np.allclose(np.diff(t), 1 / 250, atol=1e-5)
    pixels = np.frombuffer(base64.b64decode(images["pixels"]), np.uint8)
    assert len(images["names"]) == 12
    assert pixels.reshape(12, 48, 48).std(axis=(1, 2)).all()


@pytest.mark.parametrize(
    ("report", "cd_m2"),
    [
        ({"luminance": 0}, 5),
        ({"luminance": 1}, 200),
        ({"luminance_cd_m2": 0}, 5),
        ({"luminance_cd_m2": 100}, 100),
    ],
)
def test_luminance_is_never_darker_than_the_room(daemon, report, cd_m2):
    assert post(daemon, "context", **report) == {"luminance_cd_m2": cd_m2}
    assert daemon.status()["reference"]["luminance_cd_m2"] == cd_m2


def test_luminance_can_come_over_the_socket(daemon):
    with daemon.subscribe("marker") as client:
        client.send(json.dumps({"type": "context", "luminance": 0.5}))
        wait_for(lambda: daemon.status()["reference"]["luminance_cd_m2"] == 102.5)


def test_a_reference_starts_afresh_and_can_be_fixed_once_there_is_enough_pupil(daemon):
    post(daemon, "session")  # an earlier report of the light could lapse, and withhold the pupil
    daemon.http.patch("/v1/simulator", json={"absent": True})
    wait_for(lambda: daemon.http.get("/v1/state").json()["quality"]["valid"] == 0)
    assert daemon.http.post("/v1/reference").json()["kind"] == "none"
    too_early = daemon.http.post("/v1/reference", json={"kind": "fixed"})
    assert too_early.status_code == 409 and "too little valid pupil" in too_early.text

    assert daemon.http.patch("/v1/simulator", json={"absent": False}).json()["absent"] is False
    wait_for(lambda: daemon.status()["reference"]["kind"] == "adaptive")
    wait_for(lambda: daemon.status()["reference"]["valid_s"] > 25)
    too_short = daemon.http.post("/v1/reference", json={"kind": "fixed", "calm_s": 7})
    assert too_short.status_code == 409 and re.search(r": [5-7](\.5)? s, .* 20\b", too_short.text)
    fixed = post(daemon, "reference", kind="fixed", calm_s=25)
    assert fixed["kind"] == "fixed" and 20 <= fixed["valid_s"] <= 25
    assert wait_for(lambda: (r := daemon.status()["reference"])["age_s"] and r)["kind"] == "fixed"


def test_the_simulated_person_can_be_loaded(daemon):
    post(daemon, "session")
    wait_for(lambda: daemon.status()["reference"]["valid_s"] >= 40)
    with daemon.subscribe("change") as client:
        assert daemon.http.patch("/v1/simulator", json={"load": 1}).json()["load"] == 1
        assert "load" in daemon.http.get("/v1/simulator").json()["held"]
        for state in ("effort", "workload"):
            wait_for(
                lambda s=state: daemon.http.get("/v1/state").json()["states"][s]["label"] == "high"
            )
        receive(client, "change", lambda m: (m["state"], m["to"]) == ("workload", "high"))
    assert daemon.http.patch("/v1/simulator", json={"load": None}).json()["load"] == 0


def test_a_forced_label_is_flagged_and_expires(daemon):
    with daemon.subscribe("state,change") as client:
        receive(client, "state", lambda m: m["states"]["attention"]["label"] == "external")
        forced = post(daemon, "force", state="attention", label="internal", duration_s=2)
        assert forced == {"attention": "internal"}
        messages = read_until(client, lambda m: m.get("from") == "internal" and "forced" in m)
    changes = [m for m in messages if m.get("state") == "attention"]
    assert (changes[-2]["to"], changes[-2]["forced"]) == ("internal", True)
    *_, during, after = (m["states"] for m in messages if m["type"] == "state")
    assert (during["attention"]["forced"], during["attention"]["score"]) == (True, None)
    assert "forced" not in during["workload"] | after["attention"]
    assert daemon.status()["forced"] == {}


def test_a_session_carries_nothing_over_and_time_runs_on(daemon):
    wait_for(lambda: daemon.status()["reference"]["kind"] != "none")
    post(daemon, "markers", text="the first person")
    post(daemon, "force", state="workload", label="high")
    before = daemon.http.get("/v1/state").json()
    status = post(daemon, "session", name="P2", values={"group": "sham", "age": 31})
    assert (status["session"]["name"], status["reference"]["kind"]) == ("P2", "none")
    assert status["session"]["values"] == {"group": "sham", "age": "31"}
    assert status["forced"] == {} and not status["recording"]["active"]
    assert daemon.http.get("/v1/markers").json() == []
    first = wait_for(lambda: daemon.http.get("/v1/history").json())[0]
    assert first["t"] > before["t"] and first["seq"] > before["seq"]
    assert first["states"]["workload"]["label"] is None
    assert daemon.http.delete("/v1/session").json()["session"]["name"] is None


def test_a_marker_with_its_own_clock_lands_where_it_happened(daemon):
    with daemon.subscribe("marker") as client:
        client.send(json.dumps({"type": "clock", "client": 7.0}))
        answer = receive(client, "clock")
        assert answer["client"] == 7 and abs(answer["unix"] - time.time()) < 30
        offset = answer["unix"] - 7
        client.send(json.dumps({"type": "marker", "text": "a", "timestamp": 6.9, "offset": offset}))
        early = receive(client, "marker")
        late = post(daemon, "markers", text="<b>", timestamp=answer["unix"])
        assert receive(client, "marker") == late
    assert late["t"] > early["t"]
    assert daemon.http.get("/v1/markers").json()[-2:] == [early, late]


def test_a_marker_that_is_sent_again_is_placed_once(daemon):
    first = post(daemon, "markers", text="once", id="a1")
    with daemon.subscribe("marker") as client:
        for text, id in (("once", "a1"), ("twice", "a2"), ("twice", "a3"), ("twice", "a3")):
            client.send(json.dumps({"type": "marker", "text": text, "id": id}))
        client.send(json.dumps({"type": "clock", "client": 0}))
        receive(client, "clock")
    assert post(daemon, "markers", text="once", id="a1") == first
    texts = [marker["text"] for marker in daemon.http.get("/v1/markers").json()]
    assert (texts.count("once"), texts.count("twice")) == (1, 2)


def test_markers_sent_just_before_hanging_up_all_count(daemon):
    with daemon.subscribe("state") as client:
        for number in range(100):
            client.send(json.dumps({"type": "marker", "text": f"last {number}"}))
    wait_for(lambda: '"last 99"' in daemon.http.get("/v1/markers").text)
    assert daemon.http.get("/v1/markers").text.count('"last ') == 100


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("markers", '{"text": ""}', 422, "text"),
        ("markers", '{"text": "a", "timestamp": NaN}', 422, "finite"),
        ("markers", '{"text": "\\ud800", "\\ud800": 1}', 422, "unicode"),
        ("markers", '{"text": "a", "timestamp": 12.5}', 409, "offset"),
        ("markers", '{"text": "a", "timestamp": 1e308, "offset": 1e308}', 409, "offset"),
        ("markers", "{", 422, "JSON"),
        ("context", '{"luminance": 80}', 422, "less than or equal to 1"),
        ("context", '{"luminance": 1, "luminance_cd_m2": 1}', 422, "either"),
        ("markers", '{"text": " \\t"}', 422, "white space"),
        ("session", '{"values": {"t": "1"}}', 422, "choose another"),
        ("session", '{"values": {"my group": "a"}}', 422, "pattern"),
        ("reference", '{"calm_s": 30}', 422, "fixed"),
        ("force", '{"state": "mood", "label": "high"}', 409, "workload, effort, attention"),
        ("force", '{"state": "workload", "label": "up"}', 409, "low, medium, high"),
        ("session", '{"profile": "nobody"}', 409, "nobody"),
    ],
)
def test_a_bad_request_is_told_its_cause(daemon, route, body, status, cause):
    headers = {"Content-Type": "application/json"}
    response = daemon.http.post(f"/v1/{route}", content=body, headers=headers)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_a_form_is_told_to_be_json(daemon):
    assert "application/json" in daemon.http.post("/v1/markers", data={"text": "a"}).text


def test_a_bad_message_is_answered_and_the_connection_lasts(daemon):
    with daemon.subscribe("state") as client:
        for bad in ("", "[" * 9000, b"\xff", '{"type": "marker"}', '{"type": "state"}'):
            client.send(bad)
            assert receive(client, "error")["detail"]
        client.send('{"type": "context"}')
        assert receive(client, "error")["refused"] == "context"
        receive(client, "state")


def test_metrics_follow_the_status(daemon):
    before = daemon.status()["source"]["samples"]
    families = text_string_to_metric_families(daemon.http.get("/metrics").text)
    values = {sample.name: sample.value for family in families for sample in family.samples}
    assert before <= values["gazestate_samples_total"] <= daemon.status()["source"]["samples"]
    assert values["gazestate_source_connected"] == 1
    assert values["gazestate_skipped_windows_total"] == 0
