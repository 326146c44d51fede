import shutil
import subprocess
import sys

import polars as pl

from tests.clients.guide import DOCS, commands
from tests.daemon import Daemon, environment, run_command

EXAMPLE = DOCS.parent / "examples/adaptive_task.py"


def test_the_guide_runs_and_the_control_is_yoked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLE, tmp_path)
    (_, _, *serving), *participants, (_, *studying) = commands("adaptive-study.md")
    with Daemon(*serving) as daemon:

        def run(*args):
            env = environment({"GAZESTATE_URL": daemon.url})
            return subprocess.run([sys.executable, *args], env=env, capture_output=True, text=True)

        assert "Run them first" in run(*participants[1][1:]).stderr
        for _, *args in participants:
            done = run(*args)
            assert done.returncode == 0, done.stderr
        assert daemon.status()["forced"] == {}
    done = run_command(*studying)
    assert done.returncode == 0, done.stderr

    assert {"group", "half", "group:half"} <= {*pl.read_csv("results/effects.csv")["effect"]}
    markers, trials = pl.read_csv("results/markers.csv"), pl.read_csv("results/trials.csv")

    def of(table, name, column):
        return table.filter(participant=name)[column].drop_nulls().to_list()

    for adaptive, yoked in (("p01", "p02"), ("p03", "p04")):
        levels, served = of(markers, adaptive, "level"), of(markers, adaptive, "served")
        assert of(markers, yoked, "level") == levels and len({*levels}) > 1
        assert of(trials, yoked, "workload.forced_label") == served
        assert of(trials, adaptive, "workload.forced_label") == []
    assert (markers["workload.own_label"] != markers["workload.label"]).any()
    assert len(EXAMPLE.read_text().splitlines()) < 100
