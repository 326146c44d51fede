import subprocess
from contextlib import contextmanager
from pathlib import Path
from queue import Queue
from threading import Thread

from tests.daemon import PATIENCE_S, environment, wait_for
from tests.needs import program

ROOT = Path(__file__).resolve().parents[2]
STATIC = ROOT / "service/gazestate/web/static"
MARKUP = '</script><img src=x onerror="document.title=1">'


def force(daemon, state, label):
    daemon.http.post("/v1/force", json={"state": state, "label": label}).raise_for_status()


def markers(daemon):
    return {marker["text"]: marker["t"] for marker in daemon.http.get("/v1/markers").json()}


def wait_until(daemon, t):
    wait_for(lambda: daemon.http.get("/v1/state").json()["t"] >= t)


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def node(*arguments):
    # Node.js 20 has WebSocket behind this flag; later versions still accept it.
    return [program("node"), "--experimental-websocket", "--no-warnings", *arguments]


@contextmanager
def lines_of(command, env=None, cwd=None):
    """Runs a program, and gives a function that waits for its next line."""
    lines = Queue()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment(env), cwd=cwd
    ) as process:
        reader = Thread(target=lambda: [lines.put(line.strip()) for line in process.stdout])
        reader.start()
        try:
            yield lambda: lines.get(timeout=PATIENCE_S)
        finally:
            process.kill()
            reader.join()
