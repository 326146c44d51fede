"""A person at a `push:` daemon who looks where a test says, and a page to look at."""

import shutil
import time
from contextlib import contextmanager
from itertools import count
from threading import Event, Thread

import numpy as np

import gazestate
from gazestate_drivers.geometry import Screen, ScreenHints
from tests.clients.hosting import hosted
from tests.daemon import Daemon
from tests.web.helpers import STATIC

RATE_HZ = 60
SCREEN = Screen.resolve(ScreenHints(size_mm=(480, 300), distance_mm=650))
STEADY_NOISE_DEG = np.random.default_rng(0).normal(0, 0.1, (600, 2))


def push_daemon(*args):
    return Daemon("push:", "--screen-mm", "480x300", "--distance-mm", 650, *args)


class Person:
    """`target` is in shares of the screen. The rows of `noise_deg` are added in turn."""

    def __init__(self, daemon, noise_deg=STEADY_NOISE_DEG):
        self.target = (0.5, 0.5)
        self._url, self._noise_deg = daemon.url, noise_deg
        self._stop = Event()
        self._thread = Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _run(self):
        start_s = time.perf_counter()
        with gazestate.subscribe(self._url) as client:
            for index in count():
                if self._stop.wait(start_s + index / RATE_HZ - time.perf_counter()):
                    return
                noise_deg = self._noise_deg[index % len(self._noise_deg)]
                x, y = SCREEN.to_deg(np.multiply(self.target, SCREEN.size_px)) + noise_deg
                client.push(t=index / RATE_HZ, left_x_deg=x, left_y_deg=y)


@contextmanager
def application(folder, daemon, body):
    """The address of a site of its own, which has copied client.js as one file."""
    shutil.copy(STATIC / "client/client.js", folder / "copy.js")
    (folder / "index.html").write_text(
        f"""<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
        <body style="margin: 0">{body}
        <script type="module">
          import {{ connect }} from "./copy.js";
          window.gaze = connect({{ url: "{daemon.url}" }});
        </script>""",
        "utf-8",
    )
    with hosted(folder) as port:
        yield f"http://127.0.0.1:{port}/"


def rectangles(daemon):
    """The regions that are on the screen now."""
    regions = daemon.http.get("/v1/regions").json()["regions"]
    return {name: region["rectangle"] for name, region in regions.items() if region["rectangle"]}
