import numpy as np
import polars as pl
import pytest

from gazestate.config import Config
from gazestate.offline.analysis import Analysis
from gazestate.offline.tables import state_table
from gazestate_drivers.inputs import Marker
from gazestate_models.engine import Engine
from gazestate_models.model_file import default_models
from gazestate_models.settings import Settings
from gazestate_models.sittings.labelling import Labelling
from tests.constructed import as_table, blink, during, viewing
from tests.daemon import run_command

ORIGIN_T = 500
MARKERS = {40: "trial easy", 45: "key", 50: "stop", 60: "trial hard", 100: "trial away"}


def experiment():
    block = viewing(duration_s=110, rate_hz=60)
    block.pupil[:] = 3 + 0.001 * np.random.default_rng(0).normal(size=block.pupil.shape)
    block.pupil[during(block, 60, 100)] += 0.09
    block.gaze_deg[during(block, 60, 100), 1, 0] += 1
    blink(block, 102, 110)
    return block


def messages(feature_sets):
    block, engine = experiment(), Engine(default_models(), Settings(hop_s=1), feature_sets)
    block.t[:] += ORIGIN_T
    for second in range(110):
        if text := MARKERS.get(second):
            yield from engine.push(Marker(ORIGIN_T + second, text))
        yield from engine.push(block[60 * second : 60 * second + 60])


def test_a_row_for_each_state_has_its_features_and_markers():
    rows = state_table(messages(["marshall"])).to_dicts()
    assert [row["t"] for row in rows] == list(range(1, 110))
    assert {row["t"]: row["marker"] for row in rows if row["marker"]} == MARKERS
    assert rows[0]["workload.reason"] == "warming_up"
    assert (rows[30]["effort.label"], rows[30]["light"]) == ("medium", "unknown")
    assert rows[80]["marshall.divergence"] == pytest.approx(1.4, abs=0.03)


def test_a_row_for_each_trial(tmp_path):
    block = experiment()
    markers = pl.Series([MARKERS.get(t) for t in block.t], dtype=pl.String)
    block.t[:] += ORIGIN_T
    as_table(block, marker=markers).write_parquet(path := tmp_path / "p.parquet")
    trials = Labelling("", start_marker="trial*", end_marker="stop")
    Analysis(path, Config(), ["marshall"], trials).write(tmp_path / "out.parquet", None, None)
    easy, hard, away = pl.read_parquet(tmp_path / "out.parquet").to_dicts()
    assert [(row["trial"], row["marker"], row["start_s"]) for row in (easy, hard, away)] == [
        (1, "trial easy", 40),
        (2, "trial hard", 60),
        (3, "trial away", 100),
    ]
    assert [row["duration_s"] for row in (easy, hard, away)] == pytest.approx(
        [10, 40, 10], abs=0.02
    )
    assert [row["valid"] for row in (easy, hard, away)] == pytest.approx([1, 1, 0.2], abs=0.01)
    assert easy["effort.abstained"] == 0 and away["effort.abstained"] > 0.5
    assert (easy["pupil_change"], hard["pupil_change"]) == pytest.approx((0, 0.09), abs=0.001)
    assert hard["pupil_change_share"] == pytest.approx(0.03, abs=0.001)
    assert hard["workload.score"] > easy["workload.score"]
    # No sample from before the trial counts.
    assert hard["marshall.divergence_mean"] == pytest.approx(1.4, abs=0.01)


def test_a_folder_gives_a_row_for_each_participant_and_trial(tmp_path):
    block = experiment()
    markers = [MARKERS.get(t) for t in block.t]
    for name in ("ann", "bo"):
        block.pupil[:] += 0.1
        as_table(block, marker=pl.Series(markers, dtype=pl.String)).write_parquet(
            tmp_path / f"{name}.parquet"
        )
    done = run_command(
        "analyze", tmp_path, "--by-marker", "--features", "summary", "--format", "csv", "--jobs", 1
    )
    table = pl.read_csv(done.stdout.encode())
    assert table["participant", "marker"].rows() == [
        (name, text) for name in ("ann", "bo") for text in MARKERS.values()
    ]
    assert table["summary.fixations_total_duration"][3] > 30
