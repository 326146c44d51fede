"""Pushed samples give the states that `analyze` gives for the same file."""

import json

import numpy as np
import polars as pl
import pytest

import gazestate
from tests.clients.remote import remote
from tests.daemon import Daemon, free_port, run_command, wait_for
from tests.service.helpers import write_table

DURATION_S = 150


class Person:
    """A recording as a CSV file, and the scores that `analyze` gives it."""

    def __init__(self, path):
        self.path, self.table = path, pl.read_csv(path, infer_schema_length=None)
        output = run_command("analyze", path).stdout
        self.expected = scores(map(json.loads, output.splitlines()))

    def assert_same(self, messages):
        """Nothing answered differently or left out, and 0.01 apart at most on average."""
        found = scores(messages)
        assert found.keys() == self.expected.keys() >= {"workload", "effort", "attention"}
        for state, expected in self.expected.items():
            assert len(expected) > DURATION_S
            assert found[state].keys() == expected.keys()
            assert np.mean([abs(found[state][t] - expected[t]) for t in expected]) < 0.01


def scores(messages):
    found = {}
    for message in messages:
        for state, estimate in message.get("states", {}).items():
            if estimate["score"] is not None and message["t"] < DURATION_S - 1:
                found.setdefault(state, {})[message["t"]] = estimate["score"]
    return found


@pytest.fixture(scope="session")
def person(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("person") / "p01.csv"
    table = pl.read_parquet(shared / "corpora/nback/p01.parquet").filter(pl.col("t") < DURATION_S)
    table.select("t", "^(left|right)_.*$").cast(pl.Float64).fill_nan(None).write_csv(path)
    return Person(path)


def test_a_real_person_through_each_client(probe, person):
    with Daemon("push:") as daemon, remote(probe, daemon.url) as client:
        wait_for(lambda: client.do()["t"] is not None)
        client.do(f"push {person.path}")
        wait_for(lambda: (client.do()["t"] or 0) >= DURATION_S - 1)
        person.assert_same(daemon.http.get("/v1/history").json())
        assert daemon.status()["source"]["dropped"] == 0


def test_a_real_person_through_a_browser(page, person):
    with Daemon("push:") as daemon:
        page.goto(f"{daemon.url}/examples/")
        page.evaluate("""async () => {
            window.gaze = (await import("/client.js")).connect({ luminance: false });
        }""")
        wait_for(lambda: page.evaluate("gaze.state"))
        page.evaluate("(columns) => gaze.push(JSON.parse(columns))", columns_as_json(person))
        wait_for(lambda: page.evaluate("gaze.state?.t ?? 0") >= DURATION_S - 1)
        person.assert_same(daemon.http.get("/v1/history").json())
        page.goto("about:blank")


def columns_as_json(person):
    return json.dumps(person.table.to_dict(as_series=False))


def test_a_real_person_in_process(person):
    gaze = gazestate.InProcess()
    states = [state for row in person.table.iter_rows(named=True) for state in gaze.push(**row)]
    person.assert_same(
        {"t": state.t, "states": {name: vars(each) for name, each in state.states.items()}}
        for state in states
    )


def test_late_and_refused_samples_are_counted_and_markers_stay_text(probe, tmp_path):
    table, port = write_table(tmp_path / "a.csv", duration_s=2), free_port()
    pl.read_csv(table).fill_nan(None).write_csv(table)
    count = pl.read_csv(table).height
    (tmp_path / "bad.csv").write_text("t,left_pupil_cm\n0,0.35\n")
    with remote(probe, f"http://127.0.0.1:{port}") as client:
        client.do(f"push {table}")
        wait_for(lambda: client.do()["dropped_samples"] == count)
        with Daemon("push:", port=port) as daemon:
            wait_for(lambda: client.do()["t"] is not None)
            client.do(f"push {tmp_path / 'bad.csv'}")
            assert "left_pupil_cm" in wait_for(lambda: client.do()["error"])
            assert daemon.status()["source"]["samples"] == 0
            wait_for(lambda: client.do()["dropped_samples"] == count + 1)

            # Together these are more than one message holds.
            texts = ["trial 1", "1", *(f"{n} {'é' * 990}" for n in range(20))]
            markers = pl.Series("marker", texts).extend_constant(None, count - len(texts))
            pl.read_csv(table).with_columns(markers).write_csv(table)
            client.do(f"push {table}")
            client.end()
            wait_for(lambda: daemon.status()["source"]["samples"] == count)
            assert [each["text"] for each in daemon.http.get("/v1/markers").json()] == texts
