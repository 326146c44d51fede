"""What the Python, JavaScript and C# clients all promise."""

from contextlib import contextmanager

import psutil
import pytest

from tests.clients.line import Line
from tests.clients.remote import remote
from tests.daemon import Daemon, free_port, wait_for
from tests.service.helpers import write_table
from tests.web.helpers import force, markers, wait_until

TOKEN = "secret"
FRESH_S = 2.25  # two seconds after the next state was due


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    table = write_table(tmp_path_factory.mktemp("contract") / "person.csv")
    with Daemon(table, "--loop", "--distance-mm", 650, env={"GAZESTATE_TOKEN": TOKEN}) as daemon:
        wait_until(daemon, 1)
        yield daemon


@pytest.fixture
def daemon(running):
    running.http.post("/v1/session").raise_for_status()
    force(running, "workload", "high")
    return running


@pytest.fixture
def client(probe, daemon):
    with remote(probe, daemon.url, TOKEN) as client:
        wait_for(lambda: client.do()["workload"] == "high")
        yield client


@contextmanager
def stopped(process):
    psutil.Process(process.pid).suspend()
    try:
        yield
    finally:
        psutil.Process(process.pid).resume()


def texts(daemon):
    placed = (marker["text"] for marker in daemon.http.get("/v1/markers").json())
    return [text for text in placed if not text.startswith("gazestate:")]


def test_each_state_and_the_light_come_through(client, daemon):
    labels = {"workload": "low", "effort": "high", "attention": "internal", "drowsiness": "drowsy"}
    for state, label in labels.items():
        force(daemon, state, label)
    daemon.http.post("/v1/context", json={"luminance": 1})
    client.do("light 0.2")
    wait_for(lambda: client.do().items() >= (labels | {"light": "reported"}).items())
    wait_for(lambda: daemon.status()["reference"]["luminance_cd_m2"] == pytest.approx(44))


def test_a_report_is_withdrawn_and_ends_with_its_client_but_not_with_a_session(client, daemon):
    def cd_m2():
        return daemon.status()["reference"]["luminance_cd_m2"]

    for command, expected in (("light 1", 200), ("light none", None), ("light 0", 5)):
        client.do(command)
        wait_for(lambda expected=expected: cd_m2() == expected)
    client.do("session Zoë sham")
    session = daemon.status()["session"]
    assert (session["name"], session["values"], cd_m2()) == ("Zoë", {"group": "sham"}, 5)
    client.end()
    wait_for(lambda: cd_m2() is None)


def test_a_client_knows_only_its_own_region_which_ends_with_it(client, daemon):
    def shown():
        regions = daemon.http.get("/v1/regions").json()["regions"]
        return {name for name, region in regions.items() if region["shown"]}

    daemon.http.put("/v1/regions", json={"regions": {"theirs": [-1, -1, 3, 3]}})
    client.do('regions {"Zoë\'s": [-2, -2, 5, 5]}')
    seen = wait_for(lambda: (now := client.do())["region"] and now["x"] and now)
    assert (seen["region"], seen["entered"] > 0) == ("Zoë's", True)
    wait_for(lambda: client.do()["presence"] == "on_screen")
    client.end()
    wait_for(lambda: shown() == {"theirs"})


def test_markers_keep_their_text_and_their_own_time(client, daemon):
    text = 'Zoë says "1,5" \\n\t{भार} 👁'
    client.do(f"mark {text}")
    client.do("mark_earlier 0.75")
    client.end()
    placed = wait_for(lambda: "earlier" in (found := markers(daemon)) and found)
    assert texts(daemon) == [text, "now", "earlier"]
    assert placed["now"] - placed["earlier"] == pytest.approx(0.75, abs=0.1)


def test_a_marker_whose_confirmation_is_lost_is_placed_once(probe, daemon):
    with Line(daemon.port) as line, remote(probe, line.url, TOKEN) as client:
        wait_for(lambda: client.do()["workload"])
        line.lose_answers()
        client.do("mark trial")
        wait_for(lambda: texts(daemon))
        line.cut()
        client.do("mark rest")
        client.do("mark trial")
        client.do("mark end")
        wait_for(lambda: "end" in texts(daemon))
    assert texts(daemon) == ["trial", "rest", "trial", "end"]


def test_states_that_piled_up_during_a_pause_are_not_handed_out(client, daemon):
    with stopped(client.process):
        paused_t = daemon.http.get("/v1/state").json()["t"]
        wait_until(daemon, paused_t + FRESH_S + 1)
    wait_for(lambda: (client.do()["t"] or 0) > paused_t + FRESH_S + 1)
    assert client.do()["oldest_s"] < FRESH_S + 0.25


@pytest.mark.parametrize("probe", ["python", "javascript"], indirect=True)
def test_a_label_from_before_the_computer_slept_is_gone_on_waking(client, daemon):
    with stopped(daemon.process):
        assert client.do("sleep 30")["workload"] is None
    wait_for(lambda: client.do()["workload"] == "high")


def test_it_outlasts_a_late_start_a_freeze_and_a_restart(probe):
    port = free_port()
    with remote(probe, f"http://127.0.0.1:{port}") as client:
        assert client.do("light 0")["t"] is None
        with Daemon("push:", port=port) as daemon:
            force(daemon, "workload", "high")
            wait_for(lambda: client.do()["workload"] == "high")
            with stopped(daemon.process):
                wait_for(lambda: client.do()["workload"] is None)
            daemon.stop()
            client.do("mark while it was down")
            daemon.start()
            wait_for(lambda: texts(daemon) == ["while it was down"])
            wait_for(lambda: client.do()["light"] == "reported")
