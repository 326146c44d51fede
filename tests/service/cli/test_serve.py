"""The commands around the daemon, as processes."""

import json
import signal
import socket
import subprocess
import sys
import time
import zipfile

import pytest

from gazestate.cli import COMMANDS
from tests.daemon import COMMAND, Daemon, environment, free_port, receive, run_command, wait_for
from tests.service.helpers import (
    analyzed,
    assert_short_error,
    model_archive,
    read_until,
    states_of,
    write_table,
)

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def assert_served_as_analyzed(path, out, speed, hop_s):
    expected = analyzed(path, out, hop=hop_s)
    last = max(states_of(expected))
    with Daemon(path, "--speed", speed, "--hop", hop_s) as daemon, daemon.subscribe() as client:
        streamed = read_until(client, lambda message: message.get("seq", 0) >= last)
        history = daemon.http.get("/v1/history").json()
        # It stays up after the end, and says why it has no value.
        receive(client, "state", lambda m: m["states"]["attention"]["reason"] == "disconnected")
        source = wait_for(lambda: (s := daemon.status()["source"])["problem"] == "ended" and s)
        assert not source["connected"]
    assert {seq: s for seq, s in states_of(history).items() if seq <= last} == states_of(expected)

    first, *live = [m for m in streamed if m["type"] != "status"]
    due = [m for m in expected if m["t"] > first["t"]]
    live = [m | {"unix": None} if "unix" in m else m for m in live if m["t"] > first["t"]]
    assert live == due[: len(live)]
    assert len(states_of(live)) == last - first["seq"] > 10
    clock = [state["unix"] for state in history]
    assert clock == sorted(clock) and abs(clock[-1] - time.time()) < 120


def test_served_states_equal_those_of_analyze_across_a_gap(tmp_path):
    path = write_table(tmp_path / "gap.parquet", duration_s=80, gap=(45, 120))
    assert_served_as_analyzed(path, tmp_path / "out", speed=25, hop_s=0.25)


def test_served_states_equal_those_of_analyze_for_a_real_recording(shared, tmp_path):
    path = shared / "corpora" / "arithmetic" / "p01.parquet"
    assert_served_as_analyzed(path, tmp_path / "out", speed=100, hop_s=1)


def test_a_busy_port_gives_a_short_error_and_leaves_no_recording(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        result = run_command("serve", "sim:", "--port", port, "--record", tmp_path / "new")
    assert_short_error(result, f"Port {port} is in use", "--port")
    assert not list(tmp_path.iterdir())


def test_a_damaged_model_gives_a_short_error(tmp_path):
    (path := tmp_path / "cut.gsm").write_bytes(model_archive()[:-40])
    result = run_command("serve", "sim:", "--port", 0, "--model", path)
    assert_short_error(result, "cut.gsm", "damaged")


def test_a_model_that_unpacks_too_large_is_refused_by_name(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "large.gsm", "w") as archive:
        archive.writestr("model.onnx", b"")
        archive.getinfo("model.onnx").file_size = 513 * 2**20
    assert_short_error(run_command("serve", "sim:", "--port", 0, "--model", path), "512 MiB")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "SOURCE"),
        (["missing.csv"], "missing.csv"),
        (["sim:", "--profile", "nobody"], "nobody"),
        (["sim:", "--tls-cert", "missing.pem"], "missing.pem"),
    ],
)
def test_other_mistakes_give_a_short_error(tmp_path, args, cause):
    result = run_command("serve", *args, "--port", 0, "--data-dir", tmp_path)
    assert_short_error(result, cause)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_stops_it_cleanly_and_completes_the_recording(tmp_path, name):
    args = ("--record", tmp_path / "files", "--log-format", "json")
    with Daemon("sim:", *args) as daemon, daemon.subscribe("state") as client:
        served = receive(client, "state", lambda state: state["seq"] >= 2)
        for _ in range(2):  # people press twice
            daemon.process.send_signal(signal.Signals[name])
        assert daemon.process.wait(30) == 0
        wait_for(lambda: client.close_code)
        entries = [json.loads(line) for line in daemon.log().splitlines()]
    assert client.close_code == 1012
    assert {entry["level"] for entry in entries} == {"info"}
    assert entries[-1]["message"] == "Stopped"
    (path,) = (tmp_path / "files").iterdir()
    assert served["seq"] in states_of(analyzed(path, tmp_path / "out"))


@posix
def test_demo_opens_the_dashboard_and_stays_light_and_off_the_disk(tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o700)
    env = {"BROWSER": browser, "PYTHONPROFILEIMPORTTIME": 1}
    with Daemon("--speed", 20, command="demo", env=env) as daemon, daemon.subscribe() as client:
        receive(client, "state", lambda m: all(e["label"] for e in m["states"].values()))
        wait_for(lambda: opened.exists() and opened.read_text().strip() == daemon.url)
        assert daemon.status()["source"]["simulated"]
        assert not daemon.data_dir.exists()
        imported = {line.split("|")[-1].strip() for line in daemon.log().splitlines()}
    assert "fastapi" in imported
    assert not imported & {"sklearn", "torch", "scipy", "pandas", "polars", "onnx"}


def test_watch_follows_a_daemon_that_a_file_configures(tmp_path):
    (config := tmp_path / "station.toml").write_text('source = "sim:"\nspeed = 20\nhop = 2')
    with Daemon("--config", config, env={"GAZESTATE_TOKEN": "sesame"}) as daemon:
        assert daemon.status()["hop_s"] == 2
        assert_short_error(run_command("watch", daemon.url), "--token")
        command = [*COMMAND, "watch", daemon.url, "--token", "sesame"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment()
        ) as watch:
            line = next(line for line in watch.stdout if "(" not in line)
            watch.kill()
    names, labels, scores = (line.split()[start::3] for start in (1, 2, 3))
    assert names == ["workload", "effort", "attention", "presence", "drowsiness"]
    assert labels[2] in ("external", "internal") and all(0 <= float(each) <= 1 for each in scores)


def test_watch_without_a_daemon_says_how_to_start_one():
    assert_short_error(run_command("watch", f"127.0.0.1:{free_port()}"), "gazestate serve")


def test_what_is_piped_is_utf_8_whatever_the_code_page(tmp_path):
    path = write_table(tmp_path / "試験.csv", duration_s=2)
    assert "試験.csv" in run_command("inspect", path, env={"PYTHONIOENCODING": "cp1252"}).stdout


def test_help_lists_every_command_and_loads_no_heavy_library():
    result = run_command("--help", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert all(f"  {name} " in result.stdout for name in COMMANDS)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "fastapi", "rich", "websockets"}
