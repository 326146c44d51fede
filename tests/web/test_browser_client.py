import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import psutil
import pytest
from playwright.sync_api import expect

from tests.daemon import Daemon, free_port, wait_for
from tests.service.helpers import write_table
from tests.web.helpers import ROOT, STATIC, force, lines_of, markers, node, wait_until

CONNECT = """async (options) => {
  const { connect } = await import("/client.js");
  window.gaze = connect({ url: location.origin, ...options });
}"""


@contextmanager
def hosted(folder):
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    Thread(target=server.serve_forever, daemon=True).start()
    with server:
        yield f"http://app.test:{server.server_port}"
        server.shutdown()


def test_the_reader_adapts_to_the_simulated_person(page, calm):
    wait_until(calm, 90)
    page.goto(f"{calm.url}/examples/reader/")
    expect(page.locator("#notifications li").first).to_be_visible()

    page.get_by_label("working hard").check()
    expect(page.locator("#held")).to_contain_text("Paused")
    expect(page.locator("blockquote")).to_have_css("opacity", "0.18")
    page.get_by_label("working hard").uncheck()
    expect(page.locator("blockquote")).to_have_css("opacity", "1")

    page.get_by_label("mind wandering").check()
    expect(page.locator(".drifted")).to_have_count(1)
    place = page.locator("article p", has_text=page.locator(".drifted").inner_text()[:30])
    page.evaluate("scrollTo(0, 9999)")
    page.get_by_label("mind wandering").uncheck()
    page.get_by_role("button", name="Go back").press("Enter")
    expect(place).to_be_focused()
    expect(place).to_be_in_viewport()
    assert "reader drifted" in markers(calm)


def test_the_reader_holds_notifications_from_another_allowed_origin(page, tmp_path):
    reader = shutil.copytree(ROOT / "examples/reader", tmp_path / "reader")
    with hosted(reader) as origin, Daemon("sim:calm", "--allow-origin", origin) as daemon:
        script = (reader / "reader.js").read_text("utf-8")
        (reader / "reader.js").write_text(
            script.replace("location.origin", repr(daemon.url)), "utf-8"
        )
        force(daemon, "workload", "high")
        page.goto(origin)
        expect(page.locator("html")).to_have_attribute("data-workload", "high")
        expect(page.locator("html")).to_have_attribute("data-workload-forced", "true")

        shown = page.locator("#notifications li").count()
        expect(page.locator("#held")).not_to_contain_text("0 waiting")
        assert page.locator("#notifications li").count() == shown
        force(daemon, "workload", "low")
        expect(page.locator("#notifications li").nth(shown)).to_be_visible()
        page.goto("about:blank")


def test_the_label_is_held_through_a_change_of_light(page, tmp_path):
    scenario = tmp_path / "unreported.toml"
    scenario.write_text("version = 1\nloop = true\n[[phases]]\nduration_s = 60\n")
    with Daemon(f"sim:{scenario}", "--speed", 10, "--hop", 1) as daemon:
        page.goto(f"{daemon.url}/examples/")
        page.evaluate(CONNECT, {})
        page.evaluate("""() => gaze.on("state", () => {
            const { workload, workloadReason } = document.documentElement.dataset;
            if (workloadReason === "light_change") window.held ??= workload;
        })""")
        wait_for(lambda: page.evaluate("gaze.label('workload')") != "unknown")
        daemon.http.patch("/v1/simulator", json={"luminance_cd_m2": 2})
        assert wait_for(lambda: page.evaluate("window.held")) in ("low", "medium", "high")
        page.goto("about:blank")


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
            expected = daemon.http.post("/v1/context", json={"luminance": luminance}).json()
            daemon.http.post("/v1/context", json={"luminance_cd_m2": 5000})
            page.evaluate("(colour) => (document.body.style.background = colour)", colour)
            wait_for(
                lambda expected=expected: (
                    daemon.status()["reference"]["luminance_cd_m2"]
                    == pytest.approx(expected["luminance_cd_m2"], rel=0.03)
                )
            )
        page.goto("about:blank")


def test_in_node_it_goes_stale_reconnects_and_delivers_waiting_markers():
    port = free_port()
    script = f"""
        import {{ connect }} from "{(STATIC / "client/client.js").as_uri()}";
        const gaze = connect({{ url: "http://127.0.0.1:{port}", token: "secret" }});
        gaze.on("connection", (up) => up && gaze.force("workload", "high"));
        gaze.onChange("workload", (label) => {{
            console.log(label);
            if (label === "unknown") gaze.mark("lost");
        }});
        gaze.on("status", async ({{ source }}) => {{
            if (!source.connected || globalThis.marked) return;
            const at = (globalThis.marked = performance.now());
            await Promise.all([gaze.mark("now", at), gaze.mark("earlier", at - 750)]);
        }});
    """
    daemon = Daemon("sim:calm", port=port, env={"GAZESTATE_TOKEN": "secret"})
    with lines_of(node("--input-type=module", "-e", script)) as next_line, daemon:
        wait_for(lambda: next_line() == "high")
        placed = wait_for(lambda: (found := markers(daemon)).get("earlier") is not None and found)
        assert placed["now"] - placed["earlier"] == pytest.approx(0.75, abs=0.1)

        process = psutil.Process(daemon.process.pid)
        process.suspend()
        try:
            wait_for(lambda: next_line() == "unknown")
        finally:
            process.kill()  # with the marker sent, but never read

        daemon.stop()
        daemon.start()
        wait_for(lambda: next_line() == "high")
        wait_for(lambda: "lost" in markers(daemon))
