"""The guide, from top to bottom. Only the ports differ, and the simulator runs faster."""

import socket
import subprocess
import sys

from playwright.sync_api import expect

from tests.clients.guide import blocks, commands
from tests.daemon import COMMAND, Daemon, environment, free_port, wait_for
from tests.needs import program
from tests.web.conftest import browser, page  # noqa: F401
from tests.web.helpers import lines_of, wait_until

GUIDE = "first-application.md"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_guide(page, tmp_path):  # noqa: F811
    page.expected_errors += ["404", "WebSocket"]  # the page has no icon, and the daemon stops
    serve, watch, host, *requests = commands(GUIDE)
    first_part, second_part = blocks(GUIDE, "html")
    [script] = blocks(GUIDE, "python")
    port, site_port = free_port(), free_port()
    tips, inbox = page.locator("aside"), page.locator("#inbox")

    def here(text):
        return text.replace("8765", str(port)).replace("8000", str(site_port))

    def next_request():
        name, *words = map(here, requests.pop(0))
        command = [program(name), "--silent", "--fail", *words]
        return subprocess.check_output(command, text=True, env=environment({"no_proxy": "*"}))

    def open_page(html):
        (tmp_path / "index.html").write_text(here(html), "utf-8")
        wait_for(lambda: is_listening(site_port))
        page.goto(f"http://127.0.0.1:{site_port}/?{len(html)}")  # past the browser's cache

    assert serve[0] == watch[0] == "gazestate" and host[0] == "python"
    with lines_of([sys.executable, *map(here, host[1:])], cwd=tmp_path):
        with Daemon(*serve[2:], "--speed", 8, command=serve[1], port=port) as daemon:
            env = {"GAZESTATE_URL": daemon.url}
            with lines_of([*COMMAND, *watch[1:]], env) as next_line:
                assert {"workload", "effort", "attention"} <= set(next_line().split())

            open_page(first_part)
            wait_until(daemon, 60)
            assert page.locator("meta[name=viewport]").count() == 1
            expect(tips).to_be_visible()
            next_request()  # a hard task
            expect(tips).to_be_hidden()
            next_request()  # looking away
            expect(page.locator("html")).to_have_attribute("data-workload", "unknown")
            expect(tips).to_be_visible()
            next_request()  # back, at rest

            open_page(first_part + second_part)
            next_request()  # effort is high
            expect(page.locator("html")).to_have_attribute("data-effort-forced", "true")
            page.get_by_role("button").click()
            wait_until(daemon, daemon.http.get("/v1/state").json()["t"] + 4)
            expect(inbox).to_be_empty()
            next_request()  # effort is low
            expect(inbox).to_have_text("You have mail.")
            wait_for(lambda: "mail shown" in daemon.http.get("/v1/markers").text)
            assert "mail shown" in next_request()
            assert next_request() == "{}"
            assert requests == []

            with lines_of([sys.executable, "-c", script], env) as next_line:
                wait_for(lambda: next_line() in ("low", "medium", "high"))
        expect(page.locator("html")).to_have_attribute("data-workload-reason", "disconnected")
