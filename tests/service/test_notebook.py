import subprocess
import sys

import polars as pl
import pytest

import gazestate
from tests.daemon import environment, run_command
from tests.service.helpers import write_table
from tests.service.offline.study.made import recording, write_people


def test_importing_the_package_and_its_functions_loads_no_library():
    code = "import gazestate, sys; gazestate.study, gazestate.read; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=environment())
    loaded = set(done.stdout.decode().split())
    assert "gazestate.notebook" in loaded
    assert not loaded & {"numpy", "polars", "pydantic", "typer", "scipy", "matplotlib"}


def test_read_gives_samples_and_markers(tmp_path):
    table = recording().with_columns(marker=pl.when(t=3).then(pl.lit("go")))
    table.rename({"t": "when"}).write_csv(path := tmp_path / "p.csv")
    found = gazestate.read(str(path), columns="t=when&left_pupil_mm=left_pupil_mm&marker=marker")
    assert found.samples["left_pupil_mm"][:9].to_list() == table["left_pupil_mm"][:9].to_list()
    assert found.markers.rows() == [(3, "go")]


def test_analyze_gives_the_frame_that_the_command_writes(tmp_path):
    path = write_table(tmp_path / "p.csv", 70)
    options = ("--hop", 2, "--features", "pupil", "--screen-mm", "531x299")
    run_command("analyze", path, *options, "--out", tmp_path / "p.parquet")
    states = gazestate.analyze(path, hop=2, features="pupil", screen_mm=(531, 299))
    assert states.equals(pl.read_parquet(tmp_path / "p.parquet"))
    assert states["presence.label", "drowsiness.label"].row(-1) == ("on_screen", "alert")
    assert 0 < states["gaze.x"][-1] < 1
    with pytest.raises(gazestate.GazestateError, match="Is it hop"):
        gazestate.analyze(path, hops=2)


def test_a_study_shows_its_report_and_writes_nothing_until_it_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_people(tmp_path / "data", 3)
    before = set(tmp_path.rglob("*"))
    found = gazestate.study("data", condition="load", baseline=(-0.5, 0), jobs=1)
    assert "&lt;h1&gt;The pupil was 9." in found._repr_html_()
    assert set(tmp_path.rglob("*")) == before
    found.save("results")
    saved = pl.read_csv("results/trials.csv", schema=found.trials.schema)
    assert saved.equals(found.trials) and "baseline=-0.5,0" in saved["made_by"][0]
