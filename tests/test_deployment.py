"""The files for running gazestate elsewhere, judged by their own tools."""

import json
import subprocess
from pathlib import Path

from gazestate.config import load_config
from tests.daemon import environment
from tests.needs import program

ROOT = Path(__file__).resolve().parents[1]


def run(name, *args):
    options = {"cwd": ROOT, "env": environment(), "capture_output": True, "text": True}
    result = subprocess.run([program(name), *args], **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_the_compose_file_publishes_on_loopback_only_and_sets_real_options():
    model = run("docker-compose", "--file", "docker/compose.yaml", "config", "--format", "json")
    services = json.loads(model.stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]

    assert set(services) == {"gazestate", "emulator", "mosquitto", "prometheus"}
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert (5555, "udp") in {(port["target"], port["protocol"]) for port in ports}
    variables = services["gazestate"]["environment"].items()
    config = load_config(**{k.removeprefix("GAZESTATE_").lower(): v for k, v in variables})
    assert config.source.startswith(f"{services['emulator']['command'][1]}://")


def test_systemd_accepts_the_unit_without_a_warning():
    assert "gazestate" not in run("systemd-analyze", "verify", "deploy/gazestate.service").stderr


def test_actionlint_accepts_the_workflow():
    run("actionlint", ".github/workflows/ci.yml")
