"""A report of the light lasts as long as its application, and no longer."""

import json
import socket
import time
from functools import cache

import pytest

from gazestate.live.reports import HTTP, LINGER_S, UNATTENDED_S, Reports
from gazestate_drivers.inputs import Luminance, ScreenReading
from tests.daemon import Daemon, receive, wait_for
from tests.models.helpers import Course, engine, person, phase

WHITE, GREY = 200, 60


def states(block, acts):
    """Second by second. `acts` has what happens at some of them, and may give the engine inputs."""
    reports, target, messages = Reports(), engine(), []
    for t in range(int(block.t[-1])):
        messages += target.push(block[(t <= block.t) & (block.t < t + 1)])
        inputs = acts[t](reports, t + 1) or [] if t in acts else []
        reports.age(t + 1)
        for item in (*inputs, *reports.news(t + 1)):
            messages += target.push(item)
    return [message for message in messages if message["type"] == "state"]


def report(teller, cd_m2):
    return lambda reports, t: reports.take(teller, Luminance(t, cd_m2), t)


def screen(cd_m2):
    return lambda _, t: [ScreenReading(t, cd_m2, 1, named=True)]


@cache
def calm_person(*lights_cd_m2):
    return person(*(phase(60, luminance_cd_m2=cd_m2) for cd_m2 in lights_cd_m2))


@pytest.mark.parametrize("teller", ["stream", HTTP])
def test_a_grey_screen_is_no_load_after_an_application_reported_white_and_left(teller):
    acts = {0: screen(WHITE), 1: report(teller, WHITE), 119: screen(GREY)}
    block = calm_person(WHITE, WHITE, GREY)
    if teller != HTTP:
        assert Course(states(block, acts), "workload").share("high", 120) > 0.5  # while it stays
        acts[100] = lambda reports, t: reports.note_gone(teller, t)
    found = states(block, acts)
    assert Course(found, "workload").share("high", 120) == 0
    assert (found[5]["light"], found[-1]["light"]) == ("reported", "measured")


def test_without_a_measured_screen_rare_reports_over_http_do_all_that_a_streams_do():
    lights_cd_m2 = (WHITE, GREY, WHITE)

    def reporting(teller):
        acts = {max(60 * n - 1, 0): report(teller, each) for n, each in enumerate(lights_cd_m2)}
        return states(calm_person(*lights_cd_m2), acts)

    over_http = reporting(HTTP)
    assert over_http == reporting("stream")
    assert {state["light"] for state in over_http[1:]} == {"reported"}


def told(reports):
    return [(light.cd_m2, light.guessed) for light in reports.news(0)]


def test_a_reloaded_page_carries_on_and_another_application_does_not():
    reports = Reports()
    reports.take("page", Luminance(0, WHITE), 0)
    assert told(reports) == [(WHITE, False)]
    reports.note_gone("page", 1)
    reports.take("reloaded", Luminance(0, GREY), 1.5)
    assert told(reports) == [(GREY, False)]
    reports.age(1 + LINGER_S)
    assert told(reports) == []
    reports.take("game", Luminance(0, 5), 9)
    assert told(reports) == [(None, False), (5, False)]


def test_a_pages_guess_counts_over_an_old_http_report_only_if_it_is_newer():
    reports = Reports()
    reports.take(HTTP, Luminance(0, WHITE), 0)
    reports.take("page", Luminance(0, GREY, guessed=True), 1)
    reports.age(UNATTENDED_S)
    assert told(reports) == [(WHITE, True)]
    reports.take("page", Luminance(0, 5, guessed=True), 20)
    assert told(reports) == [(None, False), (5, True)]


@pytest.fixture(scope="module")
def running():
    with Daemon("push:") as daemon:
        yield daemon
        assert daemon.status()["counts"]["internal_errors"] == 0, daemon.log()


@pytest.fixture
def daemon(running):
    wait_for(lambda: running.status()["clients"] == 0)
    post(running, "session")
    wait_for(lambda: cd_m2(running) is None)
    return running


def post(daemon, route, **body):
    return daemon.http.post(f"/v1/{route}", json=body).raise_for_status().json()


def cd_m2(daemon):
    return daemon.status()["reference"]["luminance_cd_m2"]


def send(stream, **message):
    stream.send(json.dumps(message))
    stream.send(json.dumps({"type": "clock", "client": 0}))
    receive(stream, "clock")


def test_a_crashed_applications_report_gives_way_to_the_one_before(daemon):
    with daemon.subscribe("status") as first, daemon.subscribe("status") as second:
        send(first, type="context", luminance_cd_m2=GREY)
        send(second, type="context", luminance_cd_m2=WHITE)
        assert cd_m2(daemon) == WHITE
        second.socket.shutdown(socket.SHUT_RDWR)
        wait_for(lambda: cd_m2(daemon) == GREY)
        send(first, type="context", luminance=None)
        assert cd_m2(daemon) is None


def test_only_an_application_that_is_still_there_lights_the_next_session(daemon):
    with daemon.subscribe("status") as staying:
        send(staying, type="context", luminance_cd_m2=GREY)
        with daemon.subscribe("status") as leaving:
            send(leaving, type="context", luminance_cd_m2=WHITE)
        post(daemon, "context", luminance_cd_m2=150)
        wait_for(lambda: daemon.status()["clients"] == 1)
        assert post(daemon, "session", name="P2")["reference"]["luminance_cd_m2"] == GREY


def test_a_report_over_http_can_be_withdrawn(daemon):
    post(daemon, "context", luminance=1)
    assert post(daemon, "context", luminance=None) == {"luminance_cd_m2": None}
    assert cd_m2(daemon) is None


@pytest.mark.parametrize("name", ["P3", None])
def test_pushed_light_ends_with_its_sender_whose_successor_may_report_first(daemon, name):
    def push(sender, **columns):
        samples = daemon.status()["source"]["samples"]
        with daemon.subscribe("status") as stream:
            t = [time.perf_counter() + n / 1000 for n in range(10)]
            batch = {"t": t, "left_pupil_mm": [3.5] * 10, **columns}
            send(stream, type="samples", sender=f"{name} {sender}", **batch)
            wait_for(lambda: daemon.status()["source"]["samples"] > samples)
        wait_for(lambda: daemon.status()["clients"] == 0)

    post(daemon, "session", name=name)
    push("first", luminance_cd_m2=[WHITE] * 10)
    wait_for(lambda: cd_m2(daemon) == WHITE)
    push("second")
    wait_for(lambda: cd_m2(daemon) is None)
    post(daemon, "context", luminance_cd_m2=GREY)
    push("third")
    assert cd_m2(daemon) == GREY
