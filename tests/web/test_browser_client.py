import json
from itertools import dropwhile

import polars as pl
import pytest

from gazestate_drivers.geometry import ScreenHints
from tests.clients.hosting import hosted
from tests.daemon import Daemon, wait_for
from tests.service.helpers import write_table
from tests.web.helpers import force, wait_until
from tests.web.looking import application

CONNECT = """async (options) => {
  const { connect } = await import("/client.js");
  window.gaze = connect(options);
}"""
SET_HIDDEN = """(value) => {
  Object.defineProperty(document, "hidden", { value, configurable: true });
}"""
TIPS = (
    """<style>html[data-workload="high"] aside { visibility: hidden; }</style><aside>Tips</aside>"""
)
CATCH_TIPS = """() => {
  const tips = getComputedStyle(document.querySelector("aside"));
  window.seen = [];
  gaze.on("state", (state) => state && seen.push([state.t, tips.visibility, state.gaze_reason]));
}"""

# A daemon that says what the test tells it to, on the page's own clock.
SCRIPTED = """async () => {
  class Socket {
    close() {}
    constructor(url) { window.socket = Object.assign(this, { url }); }
    tell(message) { this.onmessage({ data: JSON.stringify(message) }); }
    send(text) {
      const message = JSON.parse(text);
      if (message.type === "clock") this.tell({ ...message, unix: Date.now() / 1000 });
    }
  }
  const { connect } = await import("/static/client/client.js");
  window.gaze = connect({ WebSocket: Socket });
  window.labelAt = (t, workload) => {
    socket.tell({ type: "state", t, unix: Date.now() / 1000, states: { workload } });
    return [gaze.label("workload"), document.documentElement.dataset.workload];
  };
}"""


def test_the_snippet_on_the_examples_page_works_on_any_port(page, calm, tmp_path):
    page.goto(f"{calm.url}/examples/")
    snippet = page.locator("pre").first.inner_text()
    (tmp_path / "index.html").write_text(f'<link rel="icon" href="data:,">{snippet}')
    force(calm, "workload", "high")
    with hosted(tmp_path) as port, page.expect_console_message(lambda line: line.text == "high"):
        page.goto(f"http://127.0.0.1:{port}")
    page.goto("about:blank")


def test_a_copy_that_the_daemon_did_not_serve_looks_for_the_usual_port(page, calm):
    page.goto(f"{calm.url}/examples/")
    page.evaluate(SCRIPTED)
    assert page.evaluate("socket.url").startswith("ws://127.0.0.1:8765/")


def test_the_label_is_held_through_a_change_of_light_but_not_for_long(page, calm):
    page.goto(f"{calm.url}/examples/")
    page.evaluate(SCRIPTED)
    shown = page.evaluate("""() => [
        labelAt(100, { label: "high" }),
        labelAt(110, { reason: "light_change" }),
        labelAt(116, { reason: "light_change" }),
        labelAt(117, { label: "low" }),
        labelAt(118, { reason: "eyes_lost" }),
    ]""")
    assert shown == [[label] * 2 for label in ("high", "high", "unknown", "low", "unknown")]


def test_the_background_is_reported_as_luminance(page, tmp_path):
    with Daemon(write_table(tmp_path / "a.csv"), "--loop") as daemon:
        page.goto(f"{daemon.url}/examples/")
        page.evaluate(CONNECT, {})
        # Half-transparent black over white is the same grey, in another notation.
        for colour, luminance in (
            ("#fff", 1),
            ("#808080", 0.216),
            ("#000", 0),
            ("oklch(0 0 0 / 0.5)", 0.216),
        ):
            page.evaluate("(colour) => (document.body.style.background = colour)", colour)
            wait_for(
                lambda luminance=luminance: (
                    daemon.status()["reference"]["luminance_cd_m2"]
                    == pytest.approx(ScreenHints().cd_m2(luminance), rel=0.03)
                )
            )
        page.goto("about:blank")


def test_a_report_of_the_light_ends_with_the_page(page, tmp_path):
    with Daemon(write_table(tmp_path / "a.csv"), "--loop") as daemon:

        def light_is(known):
            wait_for(lambda: daemon.http.get("/v1/state").json()["light"] == known)

        page.goto(f"{daemon.url}/examples/")
        page.evaluate(CONNECT, {"luminance": False})
        for end in (
            lambda: page.evaluate("gaze.reportLuminance(null)"),
            lambda: page.evaluate(SET_HIDDEN, True),
            lambda: page.goto("about:blank"),
        ):
            page.evaluate(SET_HIDDEN, False)
            page.evaluate("gaze.reportLuminance(1)")
            light_is("reported")
            end()
            light_is("unknown")


def test_what_is_hidden_under_load_stays_hidden_while_a_replayed_person_glances_away(
    page, shared, tmp_path
):
    """A real person's 0-back and then 2-back, with the eyes gone for 2 to 4 s in every 15."""
    person = pl.read_parquet(shared / "corpora/nback/p01.parquet")
    easy = person.filter(condition="single_0back", workload="low").head(150 * 60)
    hard = person.filter(condition="single_2back", workload="high").head(75 * 60)
    t = pl.int_range(pl.len()) / 60
    is_glancing = t % 15 < 2 + t // 15 % 3
    signals = pl.when(~is_glancing).then("^(left|right)_.*$").name.keep()
    pl.concat([easy, hard]).select(signals, t=t).write_parquet(tmp_path / "glances.parquet")
    screen = ("--screen-mm", "480x270", "--distance-mm", 650)

    with (
        Daemon(tmp_path / "glances.parquet", "--speed", 20, "--hop", 1, *screen) as daemon,
        application(tmp_path, daemon, TIPS) as url,
    ):
        page.goto(url)
        page.evaluate(CATCH_TIPS)
        wait_until(daemon, 225)
        seen = page.evaluate("seen.filter(([t]) => 150 < t && t < 224)")
        page.goto("about:blank")
    hidden = list(dropwhile(lambda moment: moment[1] == "visible", seen))
    assert {visibility for _, visibility, _ in hidden} == {"hidden"}
    assert len({t // 15 for t, _, reason in hidden if reason == "eyes_lost"}) >= 2


def test_only_the_background_is_called_a_guess(page, tmp_path):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda text: sent.append(text)))

    def reports():
        page.evaluate("0")  # events reach Python only during a call
        return [message for message in map(json.loads, sent) if message["type"] == "context"]

    with Daemon(write_table(tmp_path / "a.csv"), "--loop") as daemon:
        page.goto(f"{daemon.url}/examples/")
        page.evaluate(CONNECT, {})
        assert wait_for(reports)[0]["guessed"] is True
        for hidden in (True, False):  # another tab was in front, and may have guessed otherwise
            page.evaluate(SET_HIDDEN, hidden)
            wait_until(daemon, daemon.http.get("/v1/state").json()["t"] + 1)
        wait_for(lambda: len(reports()) == 3)
        assert reports()[1:] == [{"type": "context", "luminance": None}, reports()[0]]
        page.evaluate("gaze.reportLuminance(0.3); document.body.style.background = '#000'")
        t = daemon.http.get("/v1/state").json()["t"]
        wait_until(daemon, t + 1)
        assert reports()[3:] == [{"type": "context", "luminance": 0.3}]
        assert daemon.status()["counts"]["refused_messages"] == 0
        page.goto("about:blank")
