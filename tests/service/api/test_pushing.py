"""`push:`, through a real daemon."""

import json

import numpy as np
import polars as pl
import pytest

from tests.daemon import Daemon, receive, wait_for
from tests.service.helpers import analyzed, states_of
from tests.tracker import simulated_block, table_columns

BATCH = {"t": [0.0, 0.01], "left_pupil_mm": [3.5, None]}


def batches(table, rows):
    return [part.to_dict(as_series=False) for part in table.fill_nan(None).iter_slices(rows)]


@pytest.mark.parametrize(("way", "rows"), [("http", 15), ("stream", 300)])
def test_a_sender_faster_than_life_gets_the_states_of_analyze(tmp_path, way, rows):
    table = pl.DataFrame(table_columns(simulated_block(60, 60))).with_columns(
        t=pl.col("t") + 1234,
        marker=pl.when(pl.col("t") == 20).then(pl.lit("trial 1")),
        luminance=pl.when(pl.col("t") == 1).then(0.5).when(pl.col("t") == 40).then(0.4),
    )
    table.write_parquet(tmp_path / "same.parquet")
    expected = states_of(analyzed(tmp_path / "same.parquet", tmp_path / "out"))
    with Daemon("push:", "--record", tmp_path / "files") as daemon, daemon.subscribe() as client:
        assert daemon.status()["source"]["problem"] == "no_samples"
        for batch in batches(table, rows):
            if way == "http":
                assert daemon.http.post("/v1/samples", json=batch).json() == {"samples": rows}
            else:
                client.send(json.dumps({"type": "samples"} | batch))
        receive(client, "state", lambda state: state["t"] >= 60)
        served = states_of(daemon.http.get("/v1/history").json())
        assert [(m["t"], m["text"]) for m in daemon.http.get("/v1/markers").json()] == [
            (20, "trial 1")
        ]
        # The watchdog: time goes on without the sender.
        receive(client, "state", lambda m: m["states"]["workload"]["reason"] == "disconnected")
        source = wait_for(lambda: not (s := daemon.status()["source"])["connected"] and s)
    assert (source["samples"], source["dropped"], source["problem"]) == (3600, 0, "silent")
    assert {seq: served[seq] for seq in expected} == expected
    unanswered = {name for name, e in expected[max(expected)]["states"].items() if not e["label"]}
    assert unanswered == {"presence"}  # gaze in degrees names no screen
    (path,) = (tmp_path / "files").iterdir()
    assert states_of(analyzed(path, tmp_path / "again")).items() >= expected.items()


@pytest.fixture(scope="module")
def daemon():
    with Daemon("push:", env={"GAZESTATE_TOKEN": "sesame"}) as daemon:
        yield daemon
        assert daemon.status()["counts"]["internal_errors"] == 0, daemon.log()


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        ({"left_pupil_mm": [3.5]}, "time"),
        (BATCH | {"t": [0.0]}, "same length"),
        (BATCH | {"t": [0.0, None]}, "missing"),
        (BATCH | {"left_pupil_mm": [3.5, "wide"]}, "numbers"),
        (BATCH | {"pupil": [1, 2]}, "pupil"),
        (BATCH | {"luminance": [0.5, 80]}, "0 to 1"),
        (BATCH | {"marker": [None, "x" * 1001]}, "1000 characters"),
        ({"t": [0, 4, 8], "left_pupil_mm": [3, 3, 3]}, "t_ms"),
    ],
)
def test_a_bad_batch_is_refused_whole_with_its_cause(daemon, batch, cause):
    answer = daemon.http.post("/v1/samples", json=batch)
    assert answer.status_code == 422 and cause in answer.json()["detail"]
    with daemon.subscribe("marker") as client:
        client.send(json.dumps({"type": "samples"} | batch))
        refusal = receive(client)
    assert refusal.pop("samples") == max(map(len, batch.values()))
    assert refusal == {"type": "error", "refused": "samples"} | answer.json()
    assert daemon.status()["source"]["samples"] == 0


def test_the_access_rules_and_the_size_limit_hold(daemon):
    for headers, status in (({"Authorization": ""}, 401), ({"Origin": "https://a.test"}, 403)):
        assert daemon.http.post("/v1/samples", json=BATCH, headers=headers).status_code == status
    large = {"t": (np.arange(9000) / 999).tolist(), "left_pupil_mm": [3.5] * 9000}
    assert daemon.http.post("/v1/samples", json=large).status_code == 413


def test_a_second_sender_is_refused_and_later_starts_as_a_new_person():
    table = pl.DataFrame(table_columns(simulated_block(40, 60)))
    *most, last = batches(table, 30)
    with Daemon("push:") as daemon:
        with daemon.subscribe("marker") as first:
            for batch in most:
                first.send(json.dumps({"type": "samples"} | batch))
            wait_for(lambda: daemon.status()["source"]["samples"] > 39 * 60)
            refusal = daemon.http.post("/v1/samples", json=last | {"sender": "B"})
            assert refusal.status_code == 409 and "Another sender" in refusal.text
            assert daemon.status()["reference"]["kind"] == "adaptive"
        wait_for(lambda: daemon.http.post("/v1/samples", json=last | {"sender": "B"}).is_success)
        wait_for(lambda: daemon.status()["reference"]["kind"] == "none")


@pytest.mark.parametrize(("session", "kind"), [("p01", "fixed"), (None, "none")])
def test_a_second_script_keeps_the_fixed_reference_only_within_a_named_session(session, kind):
    table = pl.DataFrame(table_columns(simulated_block(30, 60)))
    with Daemon("push:") as daemon:
        daemon.http.post("/v1/session", json={"name": session}).raise_for_status()

        def run_script(samples, count):
            """It gives no `sender`, and its clock starts at 0."""
            with daemon.subscribe("marker") as stream:
                for batch in batches(samples, 30):
                    stream.send(json.dumps({"type": "samples"} | batch))
                wait_for(lambda: daemon.status()["source"]["samples"] == count)
            wait_for(lambda: daemon.status()["clients"] == 0)

        run_script(table, 1800)
        fixing = {"kind": "fixed", "calm_s": 100}
        wait_for(lambda: daemon.http.post("/v1/reference", json=fixing).is_success)
        run_script(table[:120], 1920)
        wait_for(lambda: not daemon.status()["source"]["connected"])
        assert daemon.status()["reference"]["kind"] == kind


def test_a_daemon_with_another_source_says_how_to_start_one_that_takes_samples():
    with Daemon("sim:") as daemon:
        answer = daemon.http.post("/v1/samples", json=BATCH)
    assert answer.status_code == 409 and "serve push:" in answer.text


def test_without_samples_the_metrics_say_that_each_state_abstains(daemon):
    metrics = daemon.http.get("/metrics").text
    for state in ("workload", "effort", "attention"):
        assert f'gazestate_abstaining{{reason="disconnected",state="{state}"}} 1.0' in metrics
