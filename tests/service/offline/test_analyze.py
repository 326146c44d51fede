import csv
import json
import shutil
import subprocess
import sys

import polars as pl
import pytest

from gazestate.config import Config
from gazestate.offline.analysis import Analysis
from gazestate_drivers.errors import GazestateError
from gazestate_models.model_file import DEFAULT_NAMES
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.rest import RestBlock
from tests.daemon import COMMAND, environment, run_command
from tests.service.helpers import analyzed, assert_short_error, states_of, write_model, write_table
from tests.service.offline.study.made import recording

EVERY_MARKER = Labelling("", start_marker="*")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("analyze") / "p01.csv", duration_s=35)


def write(path, out, output_format=None, report=None, sets=(), **options):
    Analysis(path, Config(hop=2), sets, **options).write(out, output_format, report)


def test_messages_go_to_standard_output_and_no_web_or_training_library_loads(table):
    result = run_command("analyze", table, "--hop", 1, env={"PYTHONPROFILEIMPORTTIME": 1})
    states = states_of(map(json.loads, result.stdout.splitlines()))
    assert [state["t"] for state in states.values()] == list(range(1, 35))
    assert all(states[34]["states"][name]["label"] for name in DEFAULT_NAMES)
    assert "p01.csv: 34 states." in result.stderr
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"fastapi", "uvicorn", "sklearn", "torch", "scipy", "pandas", "rich"}


def test_the_three_formats_agree(table, tmp_path):
    for name in ("out.jsonl", "out.csv", "out.parquet"):
        write(table, tmp_path / name, sets=["pupil,marshall"])
    messages = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    scores = [state["states"]["workload"]["score"] for state in states_of(messages).values()]
    features = [m["features"] for m in messages if m["type"] == "features"][-1]
    assert {name.partition(".")[0] for name in features} == {"marshall", "pupil"}
    for frame in (pl.read_csv(tmp_path / "out.csv"), pl.read_parquet(tmp_path / "out.parquet")):
        assert frame["workload.score"].to_list() == scores
        assert frame.select(list(features)).row(-1, named=True) == features


def test_a_model_adds_a_state_or_replaces_one(table, tmp_path):
    mood = write_model(tmp_path / "mood.gsm")
    workload = write_model(tmp_path / "w.gsm", state="workload", labels=["low", "high"], second=0.8)
    messages = analyzed(table, tmp_path / "out", model=[str(mood), str(workload)])
    states = states_of(messages)[20]["states"]
    assert list(states)[:4] == ["workload", "effort", "attention", "mood"]
    assert (states["workload"]["score"], states["mood"]["label"]) == (0.8, "tense")
    with pytest.raises(GazestateError, match="both give mood"):
        analyzed(table, tmp_path / "out", model=[str(mood), str(mood)])


def test_a_folder_names_its_people_as_a_study_does(tmp_path):
    study = tmp_path / "study"
    study.mkdir()
    for seconds, name in enumerate(("=p01.csv", "p02_easy.csv", "p02_hard.csv"), 3):
        write_table(study / name, seconds)
    shutil.copy(study / "p02_easy.csv", study / "p03_easy_again.csv")
    write(study, tmp_path / "all.csv", person=r"(=?p\d+)[^/]*$")
    with (tmp_path / "all.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    first_rows = [(row["participant"], row["file"][-8:]) for row in rows if row["seq"] == "1"]
    assert first_rows == [("'=p01", "=p01.csv"), ("p02", "easy.csv"), ("p02", "hard.csv")]


def test_a_bad_file_in_a_folder_leaves_no_output(table, tmp_path):
    (study := tmp_path / "study").mkdir()
    shutil.copy(table, study / "a.csv")
    (study / "b.csv").write_text("no,recording\n1,2\n")
    with pytest.raises(GazestateError, match=r"b\.csv"):
        write(study, tmp_path / "all.parquet")
    assert list(tmp_path.iterdir()) == [study]


def test_no_recording_is_overwritten(table, tmp_path):
    other = shutil.copy(table, tmp_path / "p02.csv")
    for path, out, report in (
        (table, table, None),
        (table.parent, table, None),
        (table, other, None),
        (table, None, other),
    ):
        with pytest.raises(GazestateError, match="is not an earlier result"):
            write(path, out, report=report)
    assert other.read_bytes() == table.read_bytes()
    assert table.read_text().startswith("t,")


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
@pytest.mark.parametrize("trials", [None, EVERY_MARKER])
def test_an_earlier_result_is_replaced(table, tmp_path, name, trials):
    (study := tmp_path / "study").mkdir()
    pl.read_csv(table, n_rows=300).with_columns(marker=pl.lit("go")).write_csv(study / "p.csv")
    for path, sets in ((study / "p.csv", ()), (study, ["events"]), (study, ())):
        write(path, tmp_path / name, sets=sets, trials=trials)
    assert b"events." not in (tmp_path / name).read_bytes()


def test_by_marker_gives_a_row_for_each_trial(table, tmp_path):
    markers = {60: "easy", 600: "end", 900: "hard", 1200: "gazestate: forced workload to low"}
    frame = pl.read_csv(table)
    frame = frame.with_columns(marker=pl.Series([markers.get(row) for row in range(len(frame))]))
    frame.write_csv(path := tmp_path / "p02.csv")
    args = ("--by-marker", "--end-marker", "end", "--features", "summary", "--format", "csv")
    rows = list(csv.DictReader(run_command("analyze", path, *args).stdout.splitlines()))
    trials = [(r["participant"], r["marker"], round(float(r["duration_s"]))) for r in rows]
    assert trials == [("p02", "easy", 9), ("p02", "hard", 20)]
    assert all(row["workload.score"] and row["made_by"].startswith("gazestate") for row in rows)
    assert any(name.startswith("summary.") and value for name, value in rows[1].items())


def test_by_marker_measures_the_trial_itself_and_passes_over_a_file_without(table, tmp_path):
    (study := tmp_path / "study").mkdir()
    shutil.copy(table, study / "al.csv")
    marked = recording(loads=["easy", "hard"] * 3, pause_s=0).rename({"load": "marker"})
    marked.write_parquet(study / "bo.parquet")
    done = run_command("analyze", study, "--by-marker", "--format", "csv", "--jobs", 1)
    rows = pl.read_csv(done.stdout.encode())
    assert "al.csv: it has no trials" in done.stderr
    assert rows["participant", "trial", "marker"].row(1) == ("bo", 2, "hard")
    assert rows["workload.score"][1::2].min() > rows["workload.score"][::2].max() + 0.2
    assert rows["pupil_change_share"][:5].to_list() == pytest.approx([0, 0.1, 0, 0.1, 0], abs=0.005)


def test_a_result_among_the_recordings_does_not_break_the_next_run(table, tmp_path):
    for seconds, name in enumerate(("a.csv", "b.csv"), 3):
        write_table(tmp_path / name, seconds)
    write(tmp_path, tmp_path / "states.csv")
    first = (tmp_path / "states.csv").read_bytes()
    write(tmp_path, tmp_path / "states.parquet")
    done = run_command(
        "analyze", tmp_path, "--hop", 2, "--out", tmp_path / "states.csv", "--jobs", 2
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "states.csv").read_bytes() == first


def test_a_rest_block_is_the_reference_from_the_start(tmp_path):
    resting = pl.col("t") > 55
    pupils = pl.col("left_pupil_mm", "right_pupil_mm") * (1 - 0.1 * resting)
    marked = recording(dilation=0).with_columns(pupils, phase=pl.when(resting).then(pl.lit("rest")))
    marked.write_parquet(path := tmp_path / "p.parquet")
    labels = {}
    for text in (None, "rest", "56-69"):
        write(path, tmp_path / "out.csv", reference=text and RestBlock.parse(text))
        labels[text] = pl.read_csv(tmp_path / "out.csv").filter(t=50)["workload.label"].item()
    assert labels == {None: "medium", "rest": "high", "56-69": "high"}
    write(path, None, report=tmp_path / "p.html", reference=RestBlock("rest"))
    assert '"label":"high"' in (tmp_path / "p.html").read_text("utf-8")
    with pytest.raises(GazestateError, match=r"p\.parquet.*'pause'"):
        write(path, tmp_path / "out.csv", reference=RestBlock.parse("pause"))


def test_assumed_geometry_is_said(table, tmp_path, capsys):
    pixels = pl.read_csv(table).with_columns(pl.col("^.*_deg$") * 40 + 600)
    pixels.rename(lambda name: name.replace("_deg", "_px")).write_csv(tmp_path / "p.csv")
    write(tmp_path / "p.csv", tmp_path / "out.csv")
    assert "assum" in capsys.readouterr().err.lower()


def test_trials_need_markers(table, tmp_path):
    with pytest.raises(GazestateError, match=r"p01\.csv.*marker"):
        write(table, tmp_path / "trials.csv", trials=EVERY_MARKER)


def test_a_report_comes_with_unchanged_messages(table, tmp_path):
    write(table, tmp_path / "plain.jsonl")
    write(table, tmp_path / "out.jsonl", report=tmp_path / "report.html")
    assert "p01.csv" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "out.jsonl").read_bytes() == (tmp_path / "plain.jsonl").read_bytes()


@pytest.mark.parametrize("content", [None, b"", bytes(range(256)) * 9, b"name,age\nAda,36\n"])
def test_a_bad_file_gives_a_short_error(tmp_path, content):
    path = tmp_path / "bad.csv"
    if content is not None:
        path.write_bytes(content)
    assert_short_error(run_command("analyze", path), "bad.csv")


@pytest.mark.parametrize(
    ("args", "cause"),
    [(["--format", "xml"], "xml"), (["--hop", "-1"], "--hop"), (["--features", "x"], "marshall")],
)
def test_a_bad_option_gives_a_short_error(table, args, cause):
    assert_short_error(run_command("analyze", table, *args), cause)


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
def test_a_reader_that_leaves_early_causes_no_traceback(table):
    command = [*COMMAND, "analyze", table, "--hop", "0.05"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(), **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
