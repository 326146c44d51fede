import json
import math
import time
from contextlib import closing

import pytest

import tests.devices  # noqa: F401  (keeps LSL on loopback)
from gazestate.outputs.lsl import LslOutput
from gazestate_drivers.lsl.library import load_pylsl
from tests.daemon import PATIENCE_S, Daemon, wait_for


def inlet(name, channels=None):
    lsl = load_pylsl()
    wanted = f"name='{name}'" + (f" and channel_count={channels}" if channels else "")
    opened = lsl.StreamInlet(lsl.resolve_bypred(wanted, timeout=PATIENCE_S)[0])
    opened.open_stream(PATIENCE_S)
    return opened


def test_the_daemons_scores_and_markers_reach_an_inlet():
    with Daemon("sim:calm", "--speed=5", "--lsl", "--station=desk") as daemon:
        scores, events = inlet("gazestate desk scores"), inlet("gazestate desk events")
        labels = ["attention", "drowsiness", "effort", "presence", "workload"]
        assert scores.info().get_channel_labels() == labels
        assert events.info().type() == "Markers"

        score = wait_for(lambda: [row[0] for row in scores.pull_chunk()[0] if row[0] >= 0])[0]
        served = [m["states"]["attention"]["score"] for m in daemon.http.get("/v1/history").json()]
        assert pytest.approx(score, abs=1e-6) in served

        marker = daemon.http.post("/v1/markers", json={"text": "größer"}).json()
        wait_for(lambda: marker in [json.loads(row[0]) for row in events.pull_chunk()[0]])


def state(age_s, **scores):
    states = {name: {"score": score} for name, score in scores.items()}
    return {"type": "state", "t": 10.0, "unix": time.time() - age_s, "states": states}


def test_samples_are_dated_when_they_happened_and_a_new_state_gets_a_channel():
    with closing(LslOutput("bench")) as output:
        output.publish(state(0, workload=0.5), "")
        scores, events = inlet("gazestate bench scores"), inlet("gazestate bench events")
        before = load_pylsl().local_clock()
        output.publish(state(100, workload=None), "")
        output.publish({"type": "marker", "t": 7.0}, "{}")

        (score,), stamp = scores.pull_sample(PATIENCE_S)
        assert math.isnan(score)
        assert before - 100.1 < stamp < load_pylsl().local_clock() - 99.9
        assert events.pull_sample(PATIENCE_S) == (["{}"], pytest.approx(stamp - 3, abs=1e-6))

        output.publish(state(0, workload=0.5, fatigue=0.25), "")
        wider = inlet("gazestate bench scores", channels=2)
        output.publish(state(0, workload=0.5, fatigue=0.25), "")
        assert wider.info().get_channel_labels() == ["workload", "fatigue"]
        assert wider.pull_sample(PATIENCE_S)[0] == [0.5, 0.25]
