"""Browsers without Playwright, which cannot drive Firefox and keeps every tab visible."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.daemon import PATIENCE_S, wait_for
from tests.needs import program

# The first of these keeps every name off the network: `app.test` is a second origin on loopback.
FLAGS = [
    "--host-resolver-rules=MAP app.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-quic",
]

FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.normandy.enabled": False,
}


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def virtual_display(size="1280x800"):
    """An X display of its own, by the name that DISPLAY takes."""
    command = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", f"{size}x24"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"


class Remote:
    """Chromium's DevTools protocol and WebDriver BiDi frame their messages alike."""

    def __init__(self, socket):
        self.events = []
        self._socket, self._ids = socket, count(1)

    def call(self, method, session=None, **params):
        request = {"id": next(self._ids), "method": method, "params": params}
        self._socket.send(json.dumps(request | ({"sessionId": session} if session else {})))
        while (answer := json.loads(self._socket.recv(PATIENCE_S))).get("id") != request["id"]:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]


@contextmanager
def _remote(command, folder, path="", **variables):
    log, env = folder / "browser.log", os.environ | {"HOME": str(folder)} | variables
    with log.open("wb") as file, running(command, stdout=file, stderr=file, env=env):
        address = wait_for(lambda: re.search(rb"listening on (ws://127\S+)\s", log.read_bytes()))
        url = address[1].decode() + path
        with connect(url, proxy=None, max_size=None, open_timeout=PATIENCE_S) as socket:
            yield Remote(socket)


@contextmanager
def headed_chromium(folder, *flags):
    """Its `display` is a screen of 1280 x 800 pixels."""
    quiet = ["--no-sandbox", "--no-first-run", "--disable-background-networking"]
    quiet += ["--disable-features=MediaRouter", "--disable-component-update"]
    remote = [f"--user-data-dir={folder}", "--remote-debugging-port=0"]
    command = [program("chromium"), *FLAGS, *quiet, *remote, *flags, "about:blank"]
    with virtual_display() as display, _remote(command, folder, DISPLAY=display) as browser:
        browser.display = display
        yield browser


class Tab:
    """A new tab of a headed Chromium."""

    def __init__(self, browser, url):
        self.target = browser.call("Target.createTarget", url=url)
        self._browser = browser
        self._session = browser.call("Target.attachToTarget", flatten=True, **self.target)

    def run(self, script):
        session = self._session["sessionId"]
        answer = self._browser.call("Runtime.evaluate", session, expression=script)
        return answer["result"].get("value")


@contextmanager
def firefox(folder, display=None):
    lines = (f'user_pref("{name}", {json.dumps(on)});' for name, on in FIREFOX_PREFERENCES.items())
    (folder / "user.js").write_text("\n".join(lines))
    command = [program("firefox-esr"), "--no-remote", "--profile", folder]
    where = {"DISPLAY": display} if display else {"MOZ_HEADLESS": "1"}
    with _remote([*command, "--remote-debugging-port=0"], folder, "/session", **where) as browser:
        browser.call("session.new", capabilities={})
        yield browser
