import json
import shutil
import subprocess
import sys

import pandas as pd
import polars as pl
import psutil
import pytest

from gazestate.offline.study import figures, words
from gazestate.offline.study.plan import Comparing, Rules
from gazestate.offline.study.run import FILES, run_study
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.results import result_kind
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.trial_log import TrialLog
from tests.daemon import COMMAND, environment, run_command, wait_for
from tests.service.helpers import assert_short_error
from tests.service.offline.study.made import (
    LOADS,
    STARTS_S,
    TRIAL_S,
    plan,
    recording,
    without_eyes,
    write_people,
)

IS_HARD = pl.col("load").eq_missing("hard")


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("study") / "data")


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Without figures, which take most of a small study's time."""
    monkeypatch.setattr(figures, "draw", lambda *_: {})
    return lambda folder, **choices: run_study([folder], tmp_path / "out", plan(**choices), jobs=1)


def test_the_command_writes_everything_despite_bad_files(people, tmp_path):
    data = shutil.copytree(people, tmp_path / "data")
    (data / "p7.parquet").write_bytes((data / "p0.parquet").read_bytes()[:900])
    recording().drop("load").write_parquet(data / "p8.parquet")
    out = data / "results"
    exports = "epochs,fixations,saccades,blinks"
    done = run_command("study", data, "--condition", "load", "--out", out, "--export", exports)

    assert done.returncode == 3, done.stderr
    assert done.stdout.startswith("The pupil was 10.1% wider in “hard” than in “easy”, and 5 of 5")
    assert "p7.parquet" in done.stderr
    assert pd.read_csv(out / "exclusions.csv")[["participant", "rule"]].values.tolist() == [
        ["p7", "unreadable"],
        ["p8", "no_trials"],
    ]
    trials, conditions = pd.read_csv(out / "trials.csv"), pd.read_csv(out / "conditions.csv")
    assert trials["condition"].tolist() == list(LOADS) * 5
    measures = ["pupil", "effort.score", "workload.score"]
    means = trials.groupby(["participant", "condition"])[measures].mean()
    assert conditions[measures].values == pytest.approx(means.values, abs=1e-5)
    differences = means.xs("hard", level=1) - means.xs("easy", level=1)
    comparisons = pd.read_csv(out / "comparisons.csv").set_index("measure").loc[measures]
    assert comparisons[["a", "b", "n"]].values.tolist() == [["hard", "easy", 5]] * 3
    assert comparisons["difference"].values == pytest.approx(differences.mean().values, abs=1e-5)
    assert len(pd.read_csv(out / "blinks.csv")) == 20
    assert len(pd.read_csv(out / "epochs.csv")) == 20 * 180

    stamp = json.loads((out / "settings.json").read_text())["stamp"]
    written = [path for path in out.rglob("*") if path.is_file()]
    assert {path.relative_to(out).as_posix() for path in written} == {
        name for name in FILES if "figures/correlations" not in name
    }
    assert {result_kind(path) for path in written} == {"study"}
    unsigned = [path.name for path in written if stamp.encode() not in path.read_bytes()]
    assert unsigned == ["correlations.csv"]  # which has no rows


def test_a_second_run_replaces_the_first_and_nothing_else(people, study, tmp_path):
    out = tmp_path / "out"
    study(people, exports=("blinks",))
    (out / "notes.txt").write_text("mine")
    first = (out / "trials.csv").read_text()
    study(people, rules=Rules(exclude=["p0"]))
    assert (out / "trials.csv").read_text() != first
    assert not (out / "blinks.csv").exists()
    assert (out / "notes.txt").read_text() == "mine"

    (out / "trials.csv").write_text("participant,trial,load\n")
    with pytest.raises(GazestateError, match=r"trials\.csv exists"):
        study(people)
    assert (out / "trials.csv").read_text() == "participant,trial,load\n"


def test_a_log_from_a_german_spreadsheet_names_the_trials_and_brings_its_columns(tmp_path, study):
    data = write_people(tmp_path / "data", 4, lambda table, _: table.drop("load"))
    rows = [
        f"{person};Lauf {n};{start_s},0;{TRIAL_S};{load};{3 * (load == 'hard') + n},5;=ä;007"
        for person in range(5)
        for n, (start_s, load) in enumerate(zip(STARTS_S, LOADS, strict=True))
    ]
    header = "Participant;Trial;Onset;Duration;Load;TLX mental;Pupil;Code"
    (log := data / "log.csv").write_bytes("\r\n".join([header, *rows]).encode("cp1252"))
    found = study(data, labelling=Labelling("Load", log=TrialLog.read(log)))

    trials = pl.read_csv(tmp_path / "out/trials.csv", schema_overrides={"code": pl.String})
    row = trials.select("trial", "condition", "tlx_mental", "own_pupil", "code").row(1)
    assert row == ("Lauf 1", "hard", 4.5, "'=ä", "007")
    assert [each.rule for each in found.exclusions] == ["no_recording"]
    correlation = found.correlations[0]
    assert (correlation["measure"], correlation["column"]) == ("pupil", "tlx_mental")
    assert correlation["r"] == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("name", ["rating", "condition"])
def test_a_numeric_condition_is_correlated(tmp_path, study, name):
    def rated(table, person):
        return table.with_columns(
            pl.when(pl.col("load").is_not_null()).then(20 + 50 * IS_HARD + person).alias(name)
        )

    found = study(write_people(tmp_path / "data", change=rated), name=name)
    assert words.headline(found)[0] == f"The pupil grew with {name}, and 5 of 5 people show it."


CONFOUNDS = {
    "luminance_cd_m2": pl.when(IS_HARD).then(80).otherwise(100).alias("luminance_cd_m2"),
    "gaze_x_deg": pl.col("left_x_deg", "right_x_deg") + 9 * IS_HARD,
    "valid": pl.when(~IS_HARD | (pl.col("t") % 2 > 0.3))
    .then(pl.col("^(left|right)_.*$"))
    .name.keep(),
}


@pytest.mark.parametrize("confound", [None, "order", *CONFOUNDS])
def test_what_could_fake_the_effect_is_named(tmp_path, study, confound):
    def change(table, _):
        still = table.with_columns(pl.col("^.*_deg$") / 4)
        return still.with_columns(CONFOUNDS.get(confound, "t"))

    loads = sorted(LOADS, reverse=True) if confound == "order" else LOADS
    found = study(write_people(tmp_path / "data", 3, change, loads=loads))
    flagged = {row["measure"] for row in found.checks if row["differs"]}
    assert flagged - {"gaze_eccentricity_deg"} == {confound} - {None}
    assert len(words.cautions(found)) == len(flagged)


def test_named_measures_are_the_only_tests(people, study):
    found = study(people, comparing=Comparing("hard,easy", ["pupil_change", "effort.score"]))
    assert [(row["measure"], row["a"]) for row in found.comparisons] == [
        ("pupil_change", "easy"),
        ("effort.score", "easy"),
    ]
    assert "mm lower in “easy”" in words.headline(found)[0]
    assert "corrected for 2 tests" in words.headline(found)[1]


def other_unit(table, person):
    pixels = {f"{eye}_pupil_px": 10 * pl.col(f"{eye}_pupil_mm") for eye in ("left", "right")}
    return table.with_columns(**pixels).drop("^.*_mm$") if person else table


@pytest.mark.parametrize(
    ("count", "change", "said"),
    [
        (1, lambda table, _: table, "A test needs more people"),
        (2, lambda table, p: table.with_columns(load=pl.lit("ab"[p])), "Nobody has a measure"),
        (2, lambda table, _: table.with_columns(load=pl.lit("a")), "Every trial is in “a”"),
        (2, lambda table, _: without_eyes(table, 20, 99), "Every trial is excluded"),
        (2, lambda table, _: table.drop("^.*_mm$"), "The attention score"),
        (
            2,
            lambda table, _: table.with_columns(load=pl.format("x{}", pl.col("t") // 5)),
            "--labels",
        ),
        (3, other_unit, "The pupil above reference was 9."),
    ],
)
def test_an_awkward_study_gets_its_figures_and_an_honest_sentence(tmp_path, count, change, said):
    found = run_study(
        [write_people(tmp_path / "d", count, change)], tmp_path / "out", plan(), jobs=1
    )
    assert said in " ".join(words.headline(found))
    assert not {"nan", "None"} & set((tmp_path / "out/report.html").read_text("utf-8").split())


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"name": "lod"}, "No trial has a 'lod'"),
        ({"comparing": Comparing(labels="easy,hrd")}, "hrd"),
        ({"comparing": Comparing(measure=["pupl"])}, "no measure 'pupl'"),
        ({"comparing": Comparing(correlate=["tlx"])}, "no numeric column 'tlx'"),
        ({"rules": Rules(exclude=["p9"])}, "names nobody"),
        ({"rules": Rules(exclude=["p0:9"])}, "names no trial"),
        ({"exports": ("epoch",)}, "Cannot export"),
    ],
)
def test_a_mistyped_name_is_refused_and_leaves_nothing(people, study, tmp_path, choices, cause):
    with pytest.raises(GazestateError, match=cause):
        study(people / "p0.parquet", **choices)
    assert not list(tmp_path.iterdir())


def test_a_study_of_unreadable_files_gives_a_short_error(tmp_path):
    (tmp_path / "p1.csv").write_bytes(bytes(range(256)))
    done = run_command("study", tmp_path, "--condition", "load", "--out", tmp_path / "out")
    assert_short_error(done, "p1.csv")


@pytest.mark.skipif(sys.platform == "win32", reason="terminate() is no signal there")
def test_sigterm_leaves_no_file_and_no_worker(people, tmp_path):
    command = [*COMMAND, "study", people, "--condition", "load", "--out", tmp_path / "out"]
    options = {"env": environment(), "stderr": subprocess.PIPE}
    with psutil.Popen([*command, "--jobs", "2"], **options) as process:
        wait_for(lambda: len(process.children()) > 2)
        process.terminate()
        assert b"Traceback" not in process.stderr.read()  # which ends once no worker holds it
    assert not list(tmp_path.iterdir())
