import io
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from gazestate import writing
from gazestate_drivers.errors import GazestateError
from tests.daemon import COMMAND, environment, run_command, wait_for
from tests.service.helpers import assert_short_error, model_archive, write_table

RESULTS = {
    "analysis": b"t,seq,workload.label,workload.score,valid,rate_hz,marker\r\n",
    "report": "<!doctype html>\n<title>p01.csv · gazestate</title>".encode(),
    "evaluation": "<!doctype html>\n<title>Evaluation of mood · gazestate</title>".encode(),
    "predictions": b"protocol,method,fold,study,person,trial\r\n",
    "study": b"participant,condition,made_by\r\n",
    "model": model_archive(),
}
USERS_FILES = [
    b"t,left_pupil_mm\n0,3\n",
    b"t,seq,workload.label,workload.score,valid,rate_hz,marker,left_pupil_mm\n",
    b"participant,trial,condition\n",
    b"part,made_by\r\nlens,Zeiss\r\n",
    b'{"my": "notes"}',
    b'{"type":"state","seq":1,"t":0.25,"unix":1767225600.0}\n',
    b"<!doctype html><title>My thesis</title>",
    b"XDF:",
    b"PAR1 damaged",
]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and limits")


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_bytes(RESULTS["analysis"])
    with pytest.raises(KeyboardInterrupt), writing.output(path, "analysis") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == RESULTS["analysis"]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", [".", "missing/out.csv"])
def test_an_impossible_target_is_refused_before_any_work(tmp_path, name):
    with pytest.raises(GazestateError, match=r"folder|Cannot write"):
        writing.output(tmp_path / name, "model").__enter__()


def replace(path, kind, content=b"new"):
    with writing.output(path, kind) as file:
        file.write(content)


@pytest.mark.parametrize("kind", [*RESULTS, "table"])
def test_only_an_empty_file_or_a_result_of_the_same_kind_is_replaced(tmp_path, kind):
    for number, old in enumerate([b"", *RESULTS.values(), *USERS_FILES]):
        path = tmp_path / str(number)
        path.write_bytes(old)
        if old in (b"", RESULTS.get(kind)):
            replace(path, kind)
            assert path.read_bytes() == b"new"
        else:
            with pytest.raises(GazestateError, match="is not an earlier result"):
                replace(path, kind)
            assert path.read_bytes() == old
        assert list(tmp_path.iterdir()) == [path]
        path.unlink()


def test_a_result_is_replaced_only_while_nobody_has_changed_it(tmp_path):
    path = tmp_path / "out.csv"
    for row in (b"1,1,low,0.3,1,60,\n", b"1,1,high,0.7,1,60,\n"):
        replace(path, "analysis", RESULTS["analysis"] + row)
    path.write_bytes(changed := path.read_bytes().replace(b"60,", b"60,she sneezed"))
    with pytest.raises(GazestateError, match="has been changed"):
        replace(path, "analysis")
    assert path.read_bytes() == changed


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_an_older_result_with_a_column_of_notes_is_kept(tmp_path, file_format):
    path, table = tmp_path / "out", pl.read_csv(RESULTS["analysis"] + b"1,1,low,0.3,1,60,a\n")
    getattr(table.with_columns(notes=pl.lit("mine")), f"write_{file_format}")(path)
    with pytest.raises(GazestateError, match="a column `notes`"):
        replace(path, "analysis")


STUDY_0_2_0 = Path(__file__).parents[1] / "released/0.2.0/study"
NAMES = [path.relative_to(STUDY_0_2_0).as_posix() for path in STUDY_0_2_0.rglob("*.*")]
TRIALS = b"participant,Demand,made_by\np1,easy,gazestate 0.3.0 study 0123abcd\n"


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def save_study(folder, names=("trials.csv",)):
    with writing.study_folder(folder, NAMES) as file:
        for name in names:
            file(name).write(TRIALS)


def test_a_study_replaces_its_own_files_and_no_others(tmp_path):
    out = shutil.copytree(STUDY_0_2_0, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    save_study(out, ["trials.csv", "figures/course.svg"])
    save_study(out)
    assert set(contents(out)) == {".sha256", "notes.txt", "trials.csv"}


def with_notes(content):
    table = pl.read_csv(content)
    return table.insert_column(1, pl.lit("mine").alias("notes")).write_csv().encode()


@pytest.mark.parametrize(
    ("is_older", "name", "change"),
    [
        (False, "trials.csv", lambda content: content.replace(b"easy", b"hard")),
        (False, "people.csv", with_notes),
        (True, "trials.csv", with_notes),
        (True, "people.csv", with_notes),
        (True, "people.csv", lambda content: content + b"mean,1,4,4,0.9,0.9,20,mm,3.7,,\r\n"),
        (True, "checks.csv", lambda _: b"part,made_by\r\nlens,Zeiss\r\n"),
    ],
)
def test_a_changed_file_keeps_the_whole_study_as_it_is(tmp_path, is_older, name, change):
    first = shutil.copytree(STUDY_0_2_0, tmp_path / "first")
    if not is_older:
        save_study(first, ["trials.csv", "people.csv"])
    out = shutil.copytree(first, tmp_path / "moved")
    (out / name).write_bytes(change((out / name).read_bytes()))
    before = contents(out)
    with pytest.raises(GazestateError, match=f"{name} exists, .* so it is kept"):
        save_study(out)
    assert contents(out) == before


def test_a_study_that_fails_leaves_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), writing.study_folder(tmp_path / "a/b", NAMES) as file:
        file("figures/course.svg").write(b"half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_table_keeps_its_numbers_and_disarms_its_text():
    file = io.BytesIO()
    table = pl.DataFrame({"@x": ["=cmd()", "-5", "-1+1", None], "y": [-0.5, float("nan"), 1, 2]})
    writing.write_table(table, file, "csv")
    assert file.getvalue() == b"'@x,y\n'=cmd(),-0.5\n-5,\n'-1+1,1.0\n,2.0\n"


def test_the_same_table_may_be_written_again(tmp_path):
    for _ in range(2):
        replace(tmp_path / "p01.csv", "table", USERS_FILES[0])
    assert (tmp_path / "p01.csv").read_bytes() == USERS_FILES[0]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    with pytest.raises(GazestateError, match="kept"), writing.output(tmp_path / "a", "model"):
        (tmp_path / "a").write_text("mine")
    assert (tmp_path / "a").read_text() == "mine"


def test_two_outputs_cannot_share_a_file(tmp_path):
    with pytest.raises(GazestateError, match="Two"), writing.output(tmp_path / "a", "report"):
        replace(tmp_path / "a", "analysis")
    assert not list(tmp_path.iterdir())


@posix_only
def test_sigterm_leaves_no_partial_file_and_no_temporary_folder(tmp_path):
    table = write_table(tmp_path / "p01.parquet", duration_s=120)
    (scratch := tmp_path / "scratch").mkdir()
    command = [*COMMAND, "analyze", table, "--hop", "0.02", "--out", scratch / "out.csv"]
    with subprocess.Popen(command, env=environment({"TMPDIR": scratch})) as process:
        wait_for(lambda: list(scratch.glob(".out.csv.*.partial")))
        process.terminate()
    assert process.returncode == 143
    assert not [*scratch.glob("gazestate-*"), *scratch.glob("*out.csv*")]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("file_format", ["csv", "parquet", "jsonl"])
def test_a_full_disk_is_named(file_format):
    with (
        pytest.raises(GazestateError, match="No space left"),
        writing.output(Path("/dev/full"), "analysis") as file,
    ):
        writing.write_table(pl.DataFrame({"t": [1.5]}), file, file_format)


@posix_only
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_convert_without_room_gives_a_short_error_and_leaves_nothing(tmp_path, name):
    import resource

    table = write_table(tmp_path / "p01.parquet")
    result = run_command(
        *("convert", table, tmp_path / name),
        env={"TMPDIR": tmp_path},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert_short_error(result, "Cannot write", "Make room")
    assert list(tmp_path.iterdir()) == [table]
