import pytest

from tests.daemon import Daemon
from tests.web.helpers import wait_until

SPEED = 40


@pytest.fixture(scope="module")
def daemon():
    with Daemon("sim:calm", "--speed", SPEED, "--hop", 5) as daemon:
        wait_until(daemon, 5)
        yield daemon


def start(daemon):
    return f"/v1/checks/{daemon.http.post('/v1/checks').raise_for_status().json()['id']}"


def rest(daemon):
    wait_until(
        daemon, daemon.http.post("/v1/markers", json={"text": "check=rest"}).json()["t"] + 40
    )
    daemon.http.post("/v1/markers", json={"text": "check="})


def refusal(response):
    assert response.status_code == 409
    return response.json()["detail"]


def test_any_experiment_can_check_and_only_accepting_changes_the_reference(daemon):
    path = start(daemon)
    assert daemon.http.get(path).json()["skip"] == {}
    assert "judged first" in refusal(daemon.http.post(f"{path}/reference"))
    rest(daemon)
    judged = daemon.http.post(f"{path}/judge").json()
    assert daemon.http.post(f"{path}/judge").json() == judged
    assert judged["result"]["gaze"]["verdict"] == "skipped"
    assert daemon.status()["check"] == judged["result"]
    assert daemon.status()["reference"]["kind"] == "adaptive"

    assert daemon.http.post(f"{path}/reference").json()["result"]["reference"]["verdict"] == "fixed"
    assert daemon.status()["reference"]["kind"] == "fixed"
    daemon.http.post("/v1/reference")
    assert "reset since" in refusal(daemon.http.post(f"{path}/reference"))
    daemon.http.delete(path).raise_for_status()
    assert daemon.status()["check"] is not None


def test_a_check_never_passes_to_the_next_person(daemon):
    path = start(daemon)
    rest(daemon)
    daemon.http.post(f"{path}/judge").raise_for_status()
    daemon.http.post("/v1/session")
    assert daemon.status()["check"] is None
    assert "new participant" in refusal(daemon.http.post(f"{path}/reference"))

    path = start(daemon)
    daemon.http.post("/v1/session")
    assert "new participant" in refusal(daemon.http.post(f"{path}/judge"))


def test_checks_and_calibrations_take_turns(daemon):
    path, body = start(daemon), {"state": "workload", "profile": "Ada"}
    assert daemon.http.get(path.replace("checks", "calibrations")).status_code == 404
    assert daemon.http.post("/v1/calibrations", json=body | {"take_over": False}).status_code == 423
    daemon.http.post("/v1/calibrations", json=body).raise_for_status()
    assert daemon.http.get(path).status_code == 404
    assert daemon.http.post("/v1/checks", json={"take_over": False}).status_code == 423
