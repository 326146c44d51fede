import ast
import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path
from threading import Thread

import psutil
import pytest
from websockets.sync.server import serve

import gazestate
from gazestate import client
from tests.daemon import Daemon, environment, free_port, wait_for
from tests.tracker import simulated_block, table_columns
from tests.web.helpers import force, markers


@pytest.fixture(scope="module")
def daemon():
    with Daemon("sim:calm") as daemon:
        wait_for(lambda: daemon.status()["source"]["connected"])
        yield daemon


def test_importing_the_package_loads_nothing_else():
    script = "import sys, gazestate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in loaded if name.startswith(("gazestate", "websockets"))] == [
        "gazestate"
    ]


def test_a_copy_of_the_file_works_alone(daemon, tmp_path):
    source = Path(shutil.copy(client.__file__, tmp_path / "copied.py"))
    ast.parse(source.read_text("utf-8"), feature_version=(3, 8))
    # No `close`: the marker must still arrive. And no proxy may be asked, not even a dead one.
    script = "import sys; sys.modules['gazestate'] = None; import copied\n"
    script += "copied.subscribe().mark('last')"
    proxy = f"http://127.0.0.1:{free_port()}"
    env = environment({"GAZESTATE_URL": daemon.url, "ws_proxy": proxy, "no_proxy": ""})
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
    assert "last" in markers(daemon)


def test_a_loop_gets_typed_states_in_order(daemon):
    force(daemon, "workload", "high")
    with gazestate.subscribe(daemon.ws_url) as gaze:
        states = (state for state in gaze if state.workload.forced)
        first, second = next(states), next(states)
    assert first.seq < second.seq
    assert second.workload.label == "high"
    assert second["mood"] == gazestate.Estimate(reason="no_model")
    assert list(states) == []


def test_the_async_form_leaves_the_event_loop_free(daemon):
    async def follow():
        async with gazestate.subscribe(daemon.url) as gaze:
            seqs, other_work = [], asyncio.create_task(asyncio.sleep(0))
            async for state in gaze:
                seqs += [state.seq] if state.seq else []
                if len(seqs) == 3:
                    break
            return seqs, other_work.done()

    seqs, other_work_ran = asyncio.run(follow())
    assert seqs == sorted(set(seqs))
    assert other_work_ran


def test_a_slow_loop_skips_stale_states(daemon):
    with gazestate.subscribe(daemon.url) as gaze:
        first = wait_for(lambda: gaze.latest().seq)
        wait_for(lambda: gaze.dropped > 2)
        assert next(state.seq for state in gaze if state.seq) > first


def test_bad_arguments_are_refused_at_the_call(daemon):
    with gazestate.subscribe(daemon.url) as gaze:
        with pytest.raises(ValueError, match="1000"):
            gaze.mark("x" * 1001)
        with pytest.raises(ValueError, match="0 to 1"):
            gaze.report_luminance(255)
        with pytest.raises(ValueError, match="same length"):
            gaze.push(t=[0, 1], left_pupil_mm=3.5)
        with pytest.raises(ValueError, match="`left_pupil_mm` takes numbers"):
            gaze.push(t=0, left_pupil_mm="wide")
        with pytest.raises(ValueError, match="not as pixels"):
            gaze.set_regions({"hint": (100, 200, 640, 480)})
        with pytest.raises(ValueError, match="64 KiB"):
            gaze.set_regions({f"{n:200}": (0, 0, 1, 1) for n in range(400)})
        with pytest.raises(gazestate.RefusedError, match="nobody"):
            gaze.begin_session("P1", profile="nobody")


def test_a_request_comes_after_what_was_sent_before(daemon):
    with gazestate.subscribe(daemon.url) as gaze:
        gaze.mark("just before")
        assert gaze.request("GET", "/v1/markers")[-1]["text"] == "just before"


def test_a_measurement_is_sent_each_time_and_a_report_only_when_it_changes():
    received = []

    def answer(connection):
        for message in map(json.loads, connection):
            if message["type"] == "clock":
                connection.send(json.dumps(message | {"unix": 0}))
            else:
                received.append((message["luminance"], message.get("measured")))

    with serve(answer, "127.0.0.1", 0) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        with gazestate.subscribe(f"127.0.0.1:{server.socket.getsockname()[1]}") as gaze:
            for count in (2, 3):
                gaze.report_luminance(0.5)
                gaze.report_luminance(0.25, measured=True)
                wait_for(lambda count=count: len(received) >= count)
    assert sorted(received) == [(0.25, True), (0.25, True), (0.5, None)]


def test_arrays_are_pushed_in_messages_that_the_daemon_can_take():
    block = simulated_block(20, 500)
    with Daemon("push:") as daemon, gazestate.subscribe(daemon.url) as gaze:
        wait_for(lambda: gaze.status)
        gaze.push(**table_columns(block))
        wait_for(lambda: daemon.status()["source"]["samples"] == len(block))


def test_a_loop_hears_once_that_the_daemon_is_gone_and_a_wrong_token_raises():
    with Daemon("sim:calm", env={"GAZESTATE_TOKEN": "secret"}) as daemon:
        with pytest.raises(gazestate.RefusedError, match="token"):
            next(iter(gazestate.subscribe(daemon.url, token="wrong")))
        with gazestate.subscribe(f"127.0.0.1:{daemon.port}", token="secret") as gaze:
            states = iter(gaze)
            assert next(states).seq is not None
            process = psutil.Process(daemon.process.pid)
            process.suspend()
            try:
                assert next(s for s in states if s.seq is None).effort.reason == "disconnected"
            finally:
                process.resume()
            assert next(states).seq is not None
