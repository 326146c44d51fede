"""Whatever clients, the device or a model do, the daemon stays up and counts it."""

import json
import random
import socket
import struct
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise

import psutil
import pytest
from websockets.exceptions import InvalidStatus

from gazestate.outputs.hub import MAX_SUBSCRIBERS
from gazestate.server.daemon import allow_many_sockets
from tests.daemon import Daemon, receive, wait_for
from tests.service.helpers import read_until, write_model
from tests.subscribers import bare_subscriber
from tests.tracker import Tracker


@pytest.fixture(scope="module")
def tracker():
    with Tracker() as tracker:
        yield tracker


@pytest.fixture(scope="module")
def daemon(tracker, tmp_path_factory):
    """On a live tracker, with one model that answers after a second and one that throws."""
    folder = tmp_path_factory.mktemp("models")
    mood = write_model(folder / "mood.gsm")
    broken = write_model(folder / "broken.gsm", state="broken", throws=True)
    with Daemon(tracker.source, "--model", mood, "--model", broken) as daemon:
        tracker.silent = False
        yield daemon
        assert count(daemon, "internal_errors") == 0, daemon.log()
        assert daemon.log().count("Traceback") <= 1, daemon.log()  # the broken model's
        assert daemon.stop() == 0


def count(daemon, name):
    return daemon.status()["counts"][name]


def answers(message):
    return message["type"] == "state" and message["states"]["mood"]["label"]


@contextmanager
def good_subscriber(daemon):
    """Checks that it gets each state that was served, in order, and answers afterwards."""
    with daemon.subscribe("state") as client:
        first = receive(client, "state", answers)
        yield client
        newest = daemon.http.get("/v1/state").json()["seq"]
        states = [first, *read_until(client, lambda m: answers(m) and m["seq"] > newest)]
    served = daemon.http.get("/v1/history").json()
    assert states == [s for s in served if first["seq"] <= s["seq"] <= states[-1]["seq"]]
    times = [state["t"] for state in states]
    assert times == sorted(set(times))


def test_no_sample_is_lost_at_2000_hz():
    """In step with the daemon. `benchmarks.footprint` sends them in real time."""
    with closing(Tracker(2000)) as tracker, Daemon(tracker.source) as daemon:
        wait_for(lambda: daemon.status()["source"]["problem"] == "no_answer")
        while tracker.sent < 3000:
            for _ in range(150):
                tracker.send()
            wait_for(lambda: daemon.status()["source"]["samples"] == tracker.sent)
        assert daemon.status()["source"]["dropped"] == 0


def test_a_model_that_throws_takes_only_its_own_state(daemon):
    with good_subscriber(daemon):
        state = wait_for(lambda: answers(s := daemon.http.get("/v1/state").json()) and s)
    assert state["states"]["broken"]["reason"] == "model_error"
    assert count(daemon, "model_errors") > 0


def test_a_stalled_subscriber_loses_old_messages_and_is_told():
    with Daemon("sim:calm", "--speed", 20, "--hop", 1) as daemon, ExitStack() as stack:
        stalled = stack.enter_context(daemon.subscribe("state,samples", max_queue=1))
        forever = stack.enter_context(bare_subscriber(daemon.port, "samples"))
        good = stack.enter_context(daemon.subscribe("state"))
        first = receive(good)["seq"]
        wait_for(lambda: count(daemon, "dropped_messages") > 1000)
        newest = daemon.status()["counts"]["states"]

        before = [
            m["seq"] for m in read_until(stalled, lambda m: m["type"] == "dropped") if "seq" in m
        ]
        assert receive(stalled, "state")["seq"] > before[-1] + 1
        received = read_until(good, lambda message: message["seq"] >= newest)
        assert [message["seq"] for message in received] == list(range(first + 1, newest + 1))

        stalled.close_timeout = 0
        assert daemon.stop() == 0, forever
        assert "ERROR" not in daemon.log()


def test_a_subscriber_that_never_reads_is_disconnected():
    with Daemon("sim:calm", "--speed", 3) as daemon, bare_subscriber(daemon.port, "samples"):
        wait_for(lambda: count(daemon, "dropped_messages"))  # so every buffer is full
        wait_for(lambda: daemon.status()["clients"] == 0)


def test_subscribers_that_vanish_are_forgotten(daemon):
    with good_subscriber(daemon):
        for _ in range(20):
            with bare_subscriber(daemon.port, "state,samples,images") as connection:
                reset_on_close = struct.pack("ii", 1, 0)
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, reset_on_close)
        wait_for(lambda: daemon.status()["clients"] == 1)


def test_a_flood_is_slowed_and_counted(daemon):
    refused = count(daemon, "refused_messages")
    marker = json.dumps({"type": "marker", "text": "flood"}).encode()
    frames = b"".join(bytes([0x81, 0x80 | len(text), 0, 0, 0, 0]) + text for text in (marker, b"?"))
    with good_subscriber(daemon):
        with bare_subscriber(daemon.port) as flooder:
            flooder.sendall(frames * 2000)
            wait_for(lambda: count(daemon, "throttled_messages") > 100)
        assert count(daemon, "refused_messages") - refused > 500
        wait_for(lambda: daemon.status()["clients"] == 1)


def test_a_thousand_subscribers_come_and_go_and_one_more_is_refused(daemon):
    allow_many_sockets()
    wait_for(lambda: daemon.status()["clients"] == 0)
    before = count(daemon, "connections")
    with good_subscriber(daemon):
        with ExitStack() as stack:
            for _ in range(MAX_SUBSCRIBERS - 1):
                last = stack.enter_context(bare_subscriber(daemon.port))
            assert last.recv(4096)
            with pytest.raises(InvalidStatus, match="503") as caught:
                stack.enter_context(daemon.subscribe())
            assert b"1000 subscribers" in caught.value.response.body
        wait_for(lambda: daemon.status()["clients"] == 1)
    assert count(daemon, "connections") - before == MAX_SUBSCRIBERS


def test_states_keep_coming_while_the_device_flaps(daemon, tracker):
    def reason():
        return daemon.http.get("/v1/state").json()["states"]["mood"]["reason"]

    with good_subscriber(daemon):
        before = daemon.status()["source"]["reconnects"]
        for flap in (1, 2):
            tracker.silent = True
            wait_for(lambda: reason() == "disconnected")
            wait_for(lambda: not daemon.status()["source"]["connected"])
            tracker.silent = False
            wait_for(lambda: reason() is None)
            assert daemon.status()["source"]["reconnects"] >= before + flap


def test_garbage_is_counted_and_skipped(daemon, tracker):
    generator = random.Random(0)
    with good_subscriber(daemon):
        before = daemon.status()["source"]["dropped"]
        for _ in range(25):
            tracker.send_bytes(generator.randbytes(60))
            tracker.send_bytes(b"ET_SPL nan b inf -inf 1e999\n")
        wait_for(lambda: daemon.status()["source"]["dropped"] >= before + 50)


@pytest.mark.parametrize("jump_s", [86_400, -4000])
def test_time_runs_on_when_the_devices_clock_jumps(daemon, tracker, jump_s):
    with good_subscriber(daemon):
        before, t = (
            daemon.status()["source"]["clock_jumps"],
            daemon.http.get("/v1/state").json()["t"],
        )
        tracker.clock_s += jump_s
        wait_for(lambda: daemon.status()["source"]["clock_jumps"] == before + 1)
    assert 0 < daemon.http.get("/v1/state").json()["t"] - t < 200


def test_after_a_suspension_it_skips_and_says_so_rather_than_serve_old_states(daemon, tracker):
    process = psutil.Process(daemon.process.pid)
    with good_subscriber(daemon), daemon.subscribe() as client:
        skipped, before_t = count(daemon, "skipped_windows"), receive(client, "state")["t"]
        process.suspend()
        try:
            until = tracker.count + 4 * tracker.rate_hz
            wait_for(lambda: tracker.count > until)
        finally:
            process.resume()
        receive(client, "status", lambda status: status["behind"])
        wait_for(lambda: count(daemon, "skipped_windows") >= skipped + 10)
    times = [
        state["t"] for state in daemon.http.get("/v1/history").json() if state["t"] >= before_t
    ]
    assert max(later - earlier for earlier, later in pairwise(times)) > 2
    assert "fell behind" in daemon.log()
