"""Files that release 0.2.0 (commit 4e98e02) wrote, of each format that it changed or added.

Never remake them. The eyes in them are simulated.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pyxdf

from gazestate_drivers.inputs import Marker, ModelSwap
from gazestate_drivers.readers import read_recording
from gazestate_drivers.samples import Block
from gazestate_models.engine import Engine
from gazestate_models.model_file import load_model
from gazestate_models.training.evaluation.figures import Evaluation
from tests.daemon import run_command
from tests.models.helpers import Course, person, phase
from tests.released.stored import holds, stored_card
from tests.tracker import table_columns

STORED = Path(__file__).with_name("0.2.0")
RECORDING = STORED / "recording.xdf"


def stream(name):
    return pyxdf.load_xdf(RECORDING, [{"name": f"gazestate {name}"}])[0][0]["time_series"]


def test_a_recording_gives_its_person_samples_markers_and_inputs():
    recording = read_recording(RECORDING)
    assert (recording.person, recording.settings["hop_s"]) == ("P07", 1)
    items = list(recording.items())
    block = Block.join([item for item in items if isinstance(item, Block)])
    np.testing.assert_array_equal(block.gaze_deg.reshape(-1, 4), stream("gaze")[:, :4])
    np.testing.assert_array_equal(block.pupil, stream("gaze")[:, 4:6])
    assert [[item.text] for item in items if isinstance(item, Marker)] == stream("markers")

    stored = [json.loads(text) for (text,) in stream("inputs")]
    stored = [fields for fields in stored if fields["input"] != "ModelSwap"]
    assert {"FixReference", "Luminance", "ScreenReading"} <= {each["input"] for each in stored}
    inputs = [item for item in items if not isinstance(item, Block | Marker | ModelSwap)]
    assert holds([{"input": type(item).__name__, **asdict(item)} for item in inputs], stored)


def test_a_recording_gives_the_labels_and_the_light_that_were_served():
    messages = [json.loads(line) for line in run_command("analyze", RECORDING).stdout.splitlines()]
    now = {m["t"]: m for m in messages if m["type"] == "state"}
    served = [json.loads(text) for (text,) in stream("states")]
    then = {m["t"]: m for m in served if m["type"] == "state"}
    assert {t: now[t]["light"] for t in then} == {t: state["light"] for t, state in then.items()}
    for t, label in ((29, "medium"), (46, "high")):
        assert now[t]["states"]["workload"]["label"] == label
        assert then[t]["states"]["workload"]["label"] == label


def test_a_model_file_keeps_its_card_and_answers():
    model = load_model(STORED / "demand.gsm")
    stored = stored_card(STORED / "demand.gsm")
    for result in stored["results"]:  # it left out the changes to and from no label
        if result["metric"] == "changes a minute":
            result["metric"] = "changes between labels a minute"
    assert holds(model.card.model_dump(mode="json"), stored)
    found = Course(Engine([model]).push(person(phase(60), phase(20, load=1))), "demand")
    assert (found.estimates[59]["label"], found.estimates[79]["label"]) == ("easy", "hard")


def test_an_evaluation():
    text = (STORED / "evaluation.json").read_text("utf-8")
    assert holds(Evaluation.model_validate_json(text).model_dump(mode="json"), json.loads(text))


def test_a_study_can_be_run_again_into_its_folder(tmp_path):
    out = shutil.copytree(STORED / "study", tmp_path / "study")
    (tmp_path / "people").mkdir()
    for seed, name in enumerate(("ann", "bo")):
        block = person(phase(20), phase(20, load=1), seed=seed)
        demand = np.where(block.t < 20, "easy", "hard")
        table = pl.DataFrame(table_columns(block) | {"demand": demand})
        table.write_csv(tmp_path / "people" / f"{name}.csv")
    options = ("--condition", "demand", "--out", out, "--jobs", 1)
    result = run_command("study", tmp_path / "people", *options)
    assert result.returncode == 0, result.stderr
    assert set(pl.read_csv(out / "trials.csv")["participant"]) == {"ann", "bo"}
