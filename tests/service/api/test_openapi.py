"""Schemathesis on a real daemon's own description of itself."""

import re

import jsonschema
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.daemon import Daemon


def exercise(operation, base_url):
    @settings(max_examples=20)
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]))
    def call(case):
        response = case.call(base_url=base_url, proxies={"http": ""}, timeout=60)
        case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])

    call()


def test_no_request_gives_a_500_or_an_undescribed_answer():
    with Daemon("sim:calm") as daemon:
        schema = schemathesis.openapi.from_dict(daemon.http.get("/openapi.json").json())
        operations = [result.ok() for result in schema.get_all_operations()]
        assert len(operations) >= 20
        for operation in operations:
            exercise(operation, daemon.url)
        status = daemon.status()
        assert status["session"]["number"] > 2 and status["counts"]["internal_errors"] == 0
        assert "Traceback" not in daemon.log()


def test_the_examples_in_the_docs_are_accepted_and_real():
    with Daemon("sim:calm") as daemon, Daemon("push:") as pushed:
        api = daemon.http.get("/openapi.json").json()
        tried = []
        for path, methods in api["paths"].items():
            for method, operation in methods.items():
                if "requestBody" in operation and {"events", "control", "testing"} >= {
                    *operation["tags"]
                }:
                    (name,) = re.findall(
                        r"#/components/schemas/(\w+)", str(operation["requestBody"])
                    )
                    (body,) = api["components"]["schemas"][name]["examples"]
                    client = (pushed if "samples" in path else daemon).http
                    tried.append(client.request(method, path, json=body).raise_for_status())
        assert len(tried) == 9

        shown = api["paths"]["/v1/state"]["get"]["responses"]["200"]["content"]["application/json"]
        jsonschema.validate(shown["example"], daemon.http.get("/v1/schema").json()["state"])
        cards = daemon.http.get("/v1/models").json()
        estimates = shown["example"]["states"]
        assert list(estimates) == list(daemon.status()["states"])
        for state, card in cards.items():
            assert estimates[state]["because"][0]["feature"] in [
                f["name"] for f in card["features"]
            ]
