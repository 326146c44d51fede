import json
import shutil
import subprocess
import sys

import pandas as pd
import polars as pl
import psutil
import pytest

from gazestate.offline.study import figures
from gazestate.offline.study.result import FIGURES, FILES
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.results import result_kind
from tests.daemon import COMMAND, environment, run_command, wait_for
from tests.service.helpers import assert_short_error
from tests.service.offline.study.made import (
    LOADS,
    STARTS_S,
    TRIAL_S,
    recording,
    study,
    without_eyes,
    write_people,
)

IS_HARD = pl.col("load").eq_missing("hard")


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("study") / "data")


@pytest.fixture
def no_figures(monkeypatch):
    """They take most of a small study's time."""
    monkeypatch.setattr(figures, "draw", lambda *_: {})


def test_the_command_writes_everything_despite_bad_files(people, tmp_path):
    data = shutil.copytree(people, tmp_path / "data")
    (data / "p7.parquet").write_bytes((data / "p0.parquet").read_bytes()[:900])
    recording().drop("load").write_parquet(data / "p8.parquet")
    out = data / "results"
    exports = "epochs,fixations,saccades,blinks,markers"
    done = run_command(
        "study", data, "--condition", "load", "--out", out, "--export", exports, "--jobs", 1
    )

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
    unused = ("figures/correlations", "figures/interaction", "regions")
    written = [path for path in out.rglob("*") if path.is_file() and path.name[0] != "."]
    assert {path.relative_to(out).as_posix() for path in written} == {
        name for name in FILES if not any(map(name.startswith, unused))
    }
    assert tuple(figures.FIGURES) == FIGURES
    assert all(result_kind(path) == "study" for path in written if path.suffix == ".csv")
    unsigned = [path.name for path in written if stamp.encode() not in path.read_bytes()]
    assert sorted(unsigned) == ["clusters.csv", "correlations.csv", "markers.csv"]  # without rows


def test_a_second_run_replaces_the_first_and_nothing_else(people, no_figures, tmp_path):
    out = tmp_path / "out"
    study(people, export="blinks").save(out)
    (out / "notes.txt").write_text("mine")
    first = (out / "trials.csv").read_text()
    study(people, exclude="p0", out=out)
    assert (out / "trials.csv").read_text() != first
    assert not (out / "blinks.csv").exists()
    assert (out / "notes.txt").read_text() == "mine"

    noted = (
        pl.read_csv(out / "trials.csv").select(pl.lit("ok").alias("notes"), pl.all()).write_csv()
    )
    (out / "trials.csv").write_text(noted, "utf-8")
    with pytest.raises(GazestateError, match=r"trials\.csv"):
        study(people, out=out)
    assert (out / "trials.csv").read_text("utf-8") == noted


def test_a_log_from_a_german_spreadsheet_names_the_trials_and_brings_its_columns(
    tmp_path, no_figures
):
    data = write_people(tmp_path / "data", 4, lambda table, _: table.drop("load"))
    rows = [
        f"{person};Lauf {n};{start_s},0;{TRIAL_S};{load};{3 * (load == 'hard') + n},5;=ä;007"
        for person in range(5)
        for n, (start_s, load) in enumerate(zip(STARTS_S, LOADS, strict=True))
    ]
    header = "Participant;Trial;Onset;Duration;Load;TLX mental;Pupil;Code"
    (log := data / "log.csv").write_bytes("\r\n".join([header, *rows]).encode("cp1252"))
    found = study(data, "Load", trials=log, correlate="TLX mental", out=tmp_path / "out")

    trials = pl.read_csv(tmp_path / "out/trials.csv", schema_overrides={"code": pl.String})
    row = trials.select("trial", "Load", "tlx_mental", "own_pupil", "code").row(1)
    assert row == ("Lauf 1", "hard", 4.5, "'=ä", "007")
    assert found.exclusions["rule"].to_list() == ["no_recording"]
    correlation = found.correlations.row(0, named=True)
    assert (correlation["measure"], correlation["column"]) == ("pupil", "tlx_mental")
    assert correlation["r"] == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("name", ["rating", "condition"])
def test_a_numeric_condition_is_correlated_and_checked(tmp_path, name):
    def rated(table, person):
        return table.with_columns(
            pl.when(pl.col("load").is_not_null()).then(20 + 50 * IS_HARD + person).alias(name),
            luminance_cd_m2=200 - 100 * IS_HARD,
        )

    found = study(write_people(tmp_path / "data", change=rated), name)
    assert str(found).startswith(f"The pupil grew with {name}, and 5 of 5 people show it.")
    assert f"100 cd/m² in trials with a higher {name}, 200 cd/m² in" in str(found)


CONFOUNDS = {
    "luminance_cd_m2": pl.when(IS_HARD).then(80).otherwise(100).alias("luminance_cd_m2"),
    "gaze_x_deg": pl.col("left_x_deg", "right_x_deg") + 9 * IS_HARD,
    "valid": pl.when(~IS_HARD | (pl.col("t") % 2 > 0.3))
    .then(pl.col("^(left|right)_.*$"))
    .name.keep(),
}


@pytest.mark.parametrize("confound", [None, "order", *CONFOUNDS])
def test_what_could_fake_the_effect_is_named(tmp_path, confound):
    def change(table, _):
        still = table.with_columns(pl.col("^.*_deg$") / 4)
        return still.with_columns(CONFOUNDS.get(confound, "t"))

    loads = sorted(LOADS, reverse=True) if confound == "order" else LOADS
    found = study(write_people(tmp_path / "data", 3, change, loads=loads))
    flagged = set(found.checks.filter("differs")["measure"])
    assert flagged - {"gaze_eccentricity_deg"} == {confound} - {None}
    assert str(found).count(" differs: ") == len(flagged)
    light = found.checks.filter(measure="luminance_cd_m2")["verdict"].item()
    assert light == ("differs" if confound == "luminance_cd_m2" else "not checked")


def test_named_measures_are_the_only_tests(people):
    found = study(people, labels=["hard", "easy"], measure=["pupil_change", "effort.score"])
    assert found.comparisons["measure", "a"].rows() == [
        ("pupil_change", "easy"),
        ("effort.score", "easy"),
    ]
    assert "mm lower in “easy”" in str(found)
    assert "corrected for 2 tests" in str(found)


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
    found = study(write_people(tmp_path / "d", count, change))
    assert said in str(found)
    assert not {"nan", "None"} & set(found.report.split())


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"condition": "lod"}, "No trial has a 'lod'"),
        ({"labels": "easy,hrd"}, "hrd"),
        ({"measure": "pupl"}, "no measure 'pupl'"),
        ({"correlate": "tlx"}, "no numeric column 'tlx'"),
        ({"exclude": "p9"}, "names nobody"),
        ({"exclude": "p0:9"}, "names no trial"),
        ({"export": "epoch"}, "Cannot export"),
        ({"condition": None}, "--condition NAME or --between NAME"),
        ({"condition": ["load", "Load"]}, "named twice"),
        ({"condition": ["load", "tsk"]}, "tsk"),
        ({"between": "grp"}, "Nobody has a 'grp'"),
        ({"min_valid": 50}, "--min-valid must be a number from 0 to 1"),
        ({"trials_clock": "unix"}, "first-sample or recording"),
        ({"screen": (1, 2)}, "no option 'screen'"),
    ],
)
def test_a_mistyped_name_is_refused_and_leaves_nothing(people, tmp_path, choices, cause):
    with pytest.raises(GazestateError, match=cause):
        study(people / "p0.parquet", out=tmp_path / "out", **choices)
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


def test_the_pupil_is_the_test_and_the_other_measures_are_a_family_of_their_own(people):
    found = study(people)
    primary, explored = (found.effects.filter(family=each) for each in ("primary", "exploratory"))
    assert primary["measure"].to_list() == ["pupil"] and primary["p_holm"][0] == primary["p"][0]
    smallest = explored.drop_nulls("p").sort("p")
    assert smallest["p_holm"][0] == pytest.approx(len(smallest) * smallest["p"][0], rel=1e-5)
    assert len(smallest) > 5 and found.correlations.is_empty()


def test_the_counts_and_the_figure_are_those_of_the_test(tmp_path):
    """One person has no baseline before a hard trial, and the other no hard trial at all."""

    def change(table, person):
        for start_s in STARTS_S[1:3] if person == 0 else ():
            table = without_eyes(table, start_s - 2, start_s + 0.1)
        return table.with_columns(pl.when(~IS_HARD | (person != 1)).then("load"))

    found = study(write_people(tmp_path / "data", change=change), measure="pupil_change")
    assert "Used 12 of 18 trials, from 3 of 5 people." in str(found)
    assert found.exclusions["participant", "condition", "rule"].rows() == [
        *[("p0", "hard", "no_baseline")] * 2,
        ("p0", "hard", "empty_cell"),
        ("p1", "hard", "empty_cell"),
    ]
    assert "2 trials without a baseline and 2 people without a trial in" in found.methods
    assert found.curves["n"].max() == 3
    figures.FIGURES["people"](figure := figures.Figure(), found._findings)
    diamonds = [each.lines[0].get_ydata()[0] for each in figure.axes[0].containers]
    assert diamonds == pytest.approx(found.comparisons["mean_b", "mean_a"].row(0), abs=1e-6)


def test_a_logs_row_without_a_condition_is_counted_and_a_copy_is_nobody(people, tmp_path):
    data = shutil.copytree(people, tmp_path / "data")
    shutil.copy(data / "p0.parquet", data / "p9.parquet")
    rows = [
        f"p{n},{s},{load}"
        for n in range(5)
        for s, load in ((24, "easy"), (32, ""), (36, "hard"), (44, ""))
    ]
    (log := tmp_path / "log.csv").write_text("\n".join(["participant,start,kind", *rows]))
    found = study(data, "kind", trials=log)
    assert "10.1% wider in “hard”" in str(found)
    assert found.exclusions["rule"].value_counts(sort=True).rows() == [
        ("no_condition", 10),
        ("copy", 1),
    ]
    assert any(note.startswith("10 further trials are not counted") for note in found.notes)


def test_numbers_as_conditions_keep_their_order_and_their_sign(tmp_path, no_figures):
    def change(table, person):
        spelt = ["-5", "0.5", "-10", "2.0" if person else "2"]
        trial = ((pl.col("t") - STARTS_S[0]) // 12).clip(0, 3).cast(int)
        level = trial.replace_strict(range(4), spelt)
        return table.with_columns(snr=pl.when(pl.col("load").is_not_null()).then(level))

    study(write_people(tmp_path / "data", 3, change), "snr", out=tmp_path / "out")
    table = pl.read_csv(tmp_path / "out/conditions.csv")
    assert table["snr"].to_list() == [-10, -5, 0.5, 2] * 3
    assert pl.read_csv(tmp_path / "out/checks.csv")["a", "b"].row(0) == (-5, -10)


def test_a_study_with_nothing_left_fails_and_says_why(people, tmp_path):
    options = ("--condition", "load", "--min-duration", 60, "--out", tmp_path / "out")
    done = run_command("study", people / "p0.parquet", *options)
    assert done.returncode == 3 and "Every trial is excluded" in done.stdout
    assert set(pl.read_csv(tmp_path / "out/exclusions.csv")["rule"]) >= {"min_duration"}
