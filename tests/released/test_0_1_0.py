"""Files that release 0.1.0 (commit d3188d5) wrote or read, one of each format. Never remake them.

The eyes in them are simulated.
"""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import pyxdf

from gazestate.config import load_config
from gazestate.profiles import load_profile, profile_names
from gazestate_drivers.readers import read_recording
from gazestate_drivers.samples import Block
from gazestate_drivers.simulator import load_scenario
from gazestate_models.engine import Engine
from gazestate_models.model_file import load_model
from gazestate_models.training.evaluation.figures import Evaluation
from tests.daemon import run_command
from tests.models.helpers import Course, person, phase
from tests.released.stored import holds, stored_card

STORED = Path(__file__).with_name("0.1.0")


def test_a_recording_gives_its_samples_markers_and_states():
    path = STORED / "recording.xdf"
    streams = {each["info"]["name"][0]: each["time_series"] for each in pyxdf.load_xdf(path)[0]}
    block = Block.join([i for i in read_recording(path).items() if isinstance(i, Block)])
    np.testing.assert_array_equal(block.pupil, streams["gazestate gaze"][:, 4:6])

    messages = [json.loads(line) for line in run_command("analyze", path).stdout.splitlines()]
    assert [m["text"] for m in messages if m["type"] == "marker"] == ["calm", "hard"]
    served = [json.loads(text) for (text,) in streams["gazestate states"]]
    # The recorded models are served, with today's reference and allowance for noise.
    for state in ("attention", "workload"):
        now, then = Course(messages, state), Course(served, state)
        assert now.values("label", 22) == then.values("label", 22)
        assert now.scores(22) == pytest.approx(then.scores(22), abs=0.03)


def test_a_model_file_keeps_its_card_and_answers():
    model = load_model(STORED / "demand.gsm")
    assert holds(model.card.model_dump(mode="json"), stored_card(STORED / "demand.gsm"))
    found = Course(Engine([model]).push(person(phase(60), phase(20, load=1))), "demand")
    assert (found.estimates[59]["label"], found.estimates[79]["label"]) == ("low", "high")
    assert all(
        e["score"] == e["probabilities"]["high"] for e in found.estimates.values() if e["label"]
    )


def test_a_profile_keeps_its_card_and_bands():
    assert profile_names(STORED) == ["Zoë"]
    (model,) = load_profile(STORED, "Zoë")
    assert holds(
        model.card.model_dump(mode="json"), stored_card(STORED / "profiles/Zoë/workload.gsm")
    )
    found = Course(Engine([model]).push(person(phase(60), phase(20, load=1))), "workload")
    assert model.card.served_labels == ["low", "medium", "high"]
    assert (found.estimates[59]["label"], found.estimates[79]["label"]) == ("low", "high")


def test_a_configuration():
    config = load_config(STORED / "config.toml")
    settings, screen = config.settings(), config.screen()
    assert (config.source, config.port, config.station) == ("sim:calm", 8800, "desk 7")
    assert config.allow_origin == ["https://lab.example"]
    assert (settings.hop_s, settings.dwell_s) == (0.5, 2)
    assert (settings.low_below, settings.high_above) == (0.4, 0.6)
    assert (screen.size_px, screen.size_mm) == ((1280, 1024), (376, 301))
    assert (screen.distance_mm, screen.white_cd_m2) == (600, 250)


def test_a_scenario():
    path = STORED / "scenario.toml"
    stored = tomllib.loads(path.read_text("utf-8"))
    assert holds(load_scenario(str(path)).model_dump(mode="json"), stored)


def test_an_evaluation():
    text = (STORED / "evaluation.json").read_text("utf-8")
    assert holds(Evaluation.model_validate_json(text).model_dump(mode="json"), json.loads(text))
