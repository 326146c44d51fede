"""Runs the Dockerfile's install steps in a clean folder, for machines without a Docker engine.

It then starts the result as the compose file does, but on loopback, and runs the health check.
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TEXT = (ROOT / "docker/Dockerfile").read_text("utf-8").replace("\\\n", "")
BUILD_STAGE, FINAL_STAGE = re.split(r"^FROM .*$", TEXT, flags=re.MULTILINE)[1:]


def arguments(stage: str, instruction: str) -> list[str]:
    return re.findall(rf"^{instruction} (.*)$", stage, flags=re.MULTILINE)


def variables(stage: str, instruction: str) -> dict[str, str]:
    return dict(pair.split("=") for line in arguments(stage, instruction) for pair in line.split())


def install(folder: Path) -> None:
    for line in arguments(BUILD_STAGE, "COPY"):
        *sources, target = line.split()
        destination = folder / target.lstrip("/")
        destination.mkdir(parents=True, exist_ok=True)
        for source in (ROOT / name for name in sources):
            if source.is_dir():
                shutil.copytree(source, destination, dirs_exist_ok=True)
            else:
                shutil.copy(source, destination)
    for line in arguments(BUILD_STAGE, "RUN"):
        command = re.sub(r"(?=/src\b|/opt/)", str(folder), line)
        subprocess.run(
            command, shell=True, check=True, env=os.environ | variables(BUILD_STAGE, "ARG")
        )


def free_port(kind: int) -> int:
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline_s = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline_s:
            sys.exit(f"Still not {what}.")
        time.sleep(0.5)


def serve(folder: Path) -> None:
    port, token = free_port(socket.SOCK_STREAM), secrets.token_urlsafe()
    server, reply = free_port(socket.SOCK_DGRAM), free_port(socket.SOCK_DGRAM)
    env = variables(FINAL_STAGE, "ENV") | {
        "PATH": str(folder / "opt/gazestate/bin"),
        "GAZESTATE_HOST": "127.0.0.1",
        "GAZESTATE_PORT": str(port),
        "GAZESTATE_DATA_DIR": str(folder / "data"),
        "GAZESTATE_TOKEN": token,
        "GAZESTATE_SOURCE": f"red250://127.0.0.1:{server}?listen={reply}",
    }
    entry, command = (json.loads(arguments(FINAL_STAGE, word)[0]) for word in ("ENTRYPOINT", "CMD"))
    emulate = ["emulate", "red250", "sim:", f"--port={server}", f"--reply-port={reply}"]
    health_check = json.loads(arguments(FINAL_STAGE, "HEALTHCHECK")[0].partition(" CMD ")[2])

    def succeeds(command: list[str]) -> bool:
        return not subprocess.run(command, env=env, cwd=folder, capture_output=True).returncode

    def has_label() -> bool:
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/v1/state", headers={"Authorization": f"Bearer {token}"})
        return bool(json.load(connection.getresponse())["states"]["attention"]["label"])

    if succeeds(["python", "-c", "import torch"]) or succeeds(health_check):
        sys.exit("torch is installed, or the health check passes without a daemon.")
    with ExitStack() as stack:
        for args in (command, emulate):
            process = stack.enter_context(subprocess.Popen([*entry, *args], env=env, cwd=folder))
            stack.callback(process.terminate)
        wait_for(lambda: succeeds(health_check), "healthy")
        wait_for(has_label, "serving states")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="gazestate-image-") as name:
        install(Path(name))
        serve(Path(name))
        files = [path for path in Path(name, "opt").rglob("*") if not path.is_symlink()]
        size_mib = sum(path.stat().st_size for path in files) / 2**20
        print(f"Healthy and serving states, without torch. Installed: {size_mib:.0f} MiB.")
