from pathlib import Path

import psutil
import pytest

from gazestate import profiles
from gazestate_drivers.errors import GazestateError
from gazestate_models.model_file import Model, load_model
from tests.daemon import Daemon, run_command, wait_for
from tests.service.helpers import assert_short_error, model_archive
from tests.web.helpers import wait_until

SPEED = 30


@pytest.fixture(scope="module")
def daemon():
    with Daemon("sim:calm", "--speed", SPEED, "--hop", 5) as daemon:
        wait_until(daemon, 5)
        yield daemon


def start(daemon, **fields):
    body = {"state": "attention", "profile": "Ada"} | fields
    return f"/v1/calibrations/{daemon.http.post('/v1/calibrations', json=body).json()['id']}"


def run_trials(daemon):
    """Markers may be placed in the past, so a slow machine cannot shorten a trial."""
    began = daemon.http.get("/v1/clock").json()["unix"]
    wait_until(daemon, daemon.http.post("/v1/markers", json={"text": "go"}).json()["t"] + 190)
    for index, label in enumerate([*["external", "internal"] * 7, ""]):
        marker = {"text": f"attention={label}", "timestamp": began + (5 + 13 * index) / SPEED}
        daemon.http.post("/v1/markers", json=marker).raise_for_status()


def outcome(daemon, path):
    return wait_for(lambda: (s := daemon.http.get(path).json())["stage"] != "training" and s)


@pytest.mark.parametrize(
    "name",
    [
        "..",
        "../x",
        "/tmp/x",
        "a/b",
        "a\\b",
        "C:x",
        "",
        " a",
        "a.",
        "a\n",
        "a\0",
        "NUL",
        "x" * 51,
        "<b>",
        "\u0301a",
    ],
)
def test_a_name_cannot_leave_its_folder(tmp_path, name):
    with pytest.raises(GazestateError, match="cannot name a profile"):
        profiles.save_model(tmp_path / "data", name, Model(model_archive()))
    assert list(tmp_path.iterdir()) == []


def test_a_profile_gathers_states_and_deleting_spares_other_files(tmp_path):
    for state in ("workload", "attention"):
        profiles.save_model(tmp_path, "José 2", load_model(state))
    notes = tmp_path / "profiles/José 2/notes.txt"
    notes.write_text("mine")
    assert len(profiles.load_profile(tmp_path, "José 2")) == 2
    with pytest.raises(GazestateError, match="Choose from: José 2"):
        profiles.load_profile(tmp_path, "Jose")

    profiles.delete_profile(tmp_path, "José 2")
    assert profiles.profile_names(tmp_path) == []
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("name", ["प्रिया शर्मा", "สมศักดิ์", "علی\u200cپور", "O'Brien", "李"])
def test_a_name_may_be_in_any_script(tmp_path, name):
    profiles.save_model(tmp_path, name, load_model("workload"))
    assert profiles.profile_names(tmp_path) == [name]


def test_spellings_of_one_name_are_one_profile(tmp_path):
    profiles.save_model(tmp_path, "Zoë Müller", load_model("attention"))
    profiles.save_model(tmp_path, "zoe\u0308 müller", load_model("workload"))
    profiles.save_model(tmp_path, "Zoë \u00a0Müller", load_model("workload"))
    assert profiles.profile_names(tmp_path) == ["Zoë Müller"]
    assert profiles.stored_name(tmp_path, "Ann  Lee") == "Ann Lee"
    assert profiles.saved_states(tmp_path, "ZOË MÜLLER") == ["attention", "workload"]
    profiles.delete_profile(tmp_path, "zoë müller")
    assert list((tmp_path / "profiles").iterdir()) == []


@pytest.mark.parametrize("twin", ["ann lee", "Ann  Lee"])
def test_stored_twins_both_stay(tmp_path, twin):
    for name, state in (("Ann Lee", "attention"), (twin, "workload")):
        folder = tmp_path / "profiles" / name
        if folder.exists():
            pytest.skip("this file system ignores case")
        folder.mkdir(parents=True)
        (folder / f"{state}.gsm").write_bytes(load_model(state).archive)
    assert profiles.saved_states(tmp_path, "Ann Lee") == ["attention"]
    assert profiles.saved_states(tmp_path, twin) == ["workload"]


def test_a_profile_is_chosen_at_launch(tmp_path):
    profiles.save_model(tmp_path, "Ada", Model(model_archive("workload", ("low", "high"))))
    with Daemon("sim:calm", "--profile", "Ada", env={"GAZESTATE_DATA_DIR": tmp_path}) as daemon:
        assert daemon.status()["models"]["workload"]["name"] == "fixed workload"
        listed = daemon.http.put("/v1/profile", json={"name": None}).json()
        assert listed == [{"name": "Ada", "states": ["workload"], "active": False}]
        assert daemon.status()["models"]["workload"]["name"] == "workload"
    assert_short_error(
        run_command("serve", "sim:", "--profile", "Bo", "--data-dir", tmp_path), "Ada"
    )


def test_any_experiment_can_calibrate_and_leave_a_recording_for_train(daemon, tmp_path):
    profiles.save_model(daemon.data_dir, "Ada", load_model("attention"))
    path = start(daemon, record=True)
    assert daemon.http.post(f"{path}/save", json={}).status_code == 409
    run_trials(daemon)

    daemon.http.post(f"{path}/train").raise_for_status()
    trainer = max(psutil.Process(daemon.process.pid).children(), key=lambda child: child.pid)
    trainer.kill()
    assert "ended early" in outcome(daemon, path)["error"]
    daemon.http.post(f"{path}/train").raise_for_status()
    trained = outcome(daemon, path)
    assert trained["error"] is None
    assert Path(trained["recording"]).name.startswith("Ada_")
    assert trained["comparison"]["trials"] == 14

    assert "replace" in daemon.http.post(f"{path}/save", json={}).json()["detail"]
    assert daemon.status()["profile"] is None
    daemon.http.post(f"{path}/save", json={"replace": True}).raise_for_status()
    assert daemon.status()["models"]["attention"]["name"] == "Ada"

    out = tmp_path / "own.gsm"
    result = run_command("train", trained["recording"], "--state", "attention", "--out", out)
    assert result.returncode == 0, result.stderr
    assert load_model(out).card.labels == ["external", "internal"]


def test_a_calibration_never_mixes_two_people_or_two_tabs(daemon):
    first, second = start(daemon), start(daemon)
    assert daemon.http.post(f"{first}/train").status_code == 404
    daemon.http.post("/v1/session", json={})
    assert daemon.http.get(second).json()["stage"] == "failed"
    assert "new participant" in daemon.http.post(f"{second}/train").json()["detail"]


def test_discarding_deletes_only_a_recording_of_its_own(daemon):
    running = daemon.http.post("/v1/recording", json={}).json()["path"]
    daemon.http.delete(f"{start(daemon, record=True)}?delete_recording=true").raise_for_status()
    assert daemon.status()["recording"]["active"]

    path = start(daemon, record=True)
    daemon.http.delete("/v1/recording")
    cut_short = daemon.http.get(path).json()
    assert cut_short["recording"] is None
    assert running in cut_short["recording_error"]

    path = start(daemon, record=True)
    own = daemon.http.get(path).json()["recording"]
    daemon.http.delete(f"{path}?delete_recording=true").raise_for_status()
    assert Path(running).exists()
    assert not Path(own).exists()


def test_bad_names_and_damaged_profiles_are_refused_with_the_cause(daemon):
    for name in ("../x", "", "x" * 101):
        refusal = daemon.http.post("/v1/calibrations", json={"state": "workload", "profile": name})
        assert "cannot name a profile" in refusal.json()["detail"]
        refusal = daemon.http.put("/v1/profile", json={"name": name})
        assert "cannot name a profile" in refusal.json()["detail"]
    assert daemon.http.delete("/v1/profiles/%2e%2e").status_code == 409

    folder = daemon.data_dir / "profiles/Broken"
    folder.mkdir(parents=True)
    (folder / "workload.gsm").write_text("not a model")
    assert "damaged" in daemon.http.put("/v1/profile", json={"name": "Broken"}).json()["detail"]
    assert daemon.http.delete("/v1/profiles/Broken").is_success
    assert not folder.exists()
