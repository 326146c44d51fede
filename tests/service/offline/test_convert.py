import csv

import numpy as np
import polars as pl
import pytest

from gazestate.live.recorder import Recorder
from gazestate.offline import conversion
from gazestate.offline.conversion import convert_recording
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Luminance, ScreenReading
from gazestate_drivers.readers import read_rows
from gazestate_drivers.readers.text import lines as text_lines
from gazestate_drivers.simulator import Simulation
from gazestate_drivers.source import SourceStatus
from tests.daemon import run_command
from tests.drivers.readers import made
from tests.drivers.readers.made import read, write

both_formats = pytest.mark.parametrize("suffix", [".csv", ".parquet"])


def convert(path, out):
    return convert_recording(str(path), out, ScreenHints())


def assert_round_trip(path, out):
    convert(path, out)
    before, after = read(path), read(out)
    for name in ("t", "gaze", "pupil", "lids"):
        np.testing.assert_array_equal(getattr(after, name), getattr(before, name))
    assert sorted(after.markers) == sorted(before.markers)
    assert after.recording.person == before.recording.person
    assert after.unit == before.unit or np.isnan(before.pupil).all()


@both_formats
@pytest.mark.parametrize("make", [made.smi, made.tobii, made.eyelink, made.begaze])
def test_samples_and_markers_survive(tmp_path, make, suffix):
    assert_round_trip(write(tmp_path / "a.txt", make()), tmp_path / f"out{suffix}")


@pytest.mark.parametrize(
    "name",
    [
        "smi/red250mobile_idfconverter_binocular.tsv",
        "neon",
        "xdf/vr_headset_gaze.xdf",
        "pupil-core/v1.16_binocular",
        "other/eyelink_binocular.asc",
        "other/tobii_pro_lab.tsv",
    ],
)
def test_real_recordings_survive(shared, tmp_path, name):
    assert_round_trip(shared / "recordings" / name, tmp_path / "out.csv")


def test_our_own_recording_says_what_a_table_cannot_hold(tmp_path):
    recorder = Recorder(tmp_path, None, {}, SourceStatus("sim:"))
    for item in Simulation("demo").step(2):
        recorder.write(item)
    recorder.close()
    assert_round_trip(recorder.path, tmp_path / "out.parquet")
    assert "resets" in convert(recorder.path, tmp_path / "out.parquet")[-1]


def cells_of(path, name):
    return [cell for rows in read_rows(path) for cell in rows.columns[name]]


def lights(path):
    return [item for item in read(path).items if isinstance(item, Luminance | ScreenReading)]


@both_formats
def test_our_own_recording_keeps_its_light(tmp_path, suffix):
    block = read(write(tmp_path / "a.csv", made.table())).items[0]
    light = [Luminance(0.1, 80), ScreenReading(0.205, 30, 2, False), Luminance(0.3, 12)]
    light += [ScreenReading(0.4, None, 2, False), Luminance(0.415, 90, guessed=True)]
    light += [Luminance(0.42, None), Luminance(0.42, 12)]
    recorder = Recorder(tmp_path, None, {}, SourceStatus("sim:"))
    for item in [block[:10], *light[:2], block[10:30], *light[2:], block[30:]]:
        recorder.write(item)
    recorder.close()
    convert(recorder.path, tmp_path / f"out{suffix}")
    assert lights(tmp_path / f"out{suffix}") == light


@both_formats
def test_a_mapped_table_keeps_its_light_and_person_as_they_were_given(tmp_path, suffix):
    rows = [[n * 10, 3, 1, [0.25, 1][n // 5], "P1"] for n in range(10)]
    path = write(tmp_path / "a.csv", made.lines([["ms", "size", "ok", "grey", "who"], *rows]))
    mapped = f"{path}?t_ms=ms&left_pupil_mm=size&left_valid=ok&luminance=grey&participant=who"
    assert_round_trip(mapped, out := tmp_path / f"out{suffix}")
    assert lights(out) == [Luminance(0, 53.75), Luminance(0.05, 200)]
    table = pl.read_csv(out) if suffix == ".csv" else pl.read_parquet(out)
    assert table.row(0, named=True) == {
        "t": 0,
        "left_pupil_mm": 3,
        "luminance": 0.25,
        "participant": "P1",
    }


def test_converting_twice_is_no_loss(tmp_path):
    path = write(tmp_path / "a.txt", made.smi())
    for suffix in (".csv", ".parquet") * 2:
        assert_round_trip(path, tmp_path / f"out{suffix}")


@both_formats
def test_labels_survive_as_they_were_written(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 1000)
    monkeypatch.setattr(conversion, "PART_ROWS", 50)
    names = ["t", "left_pupil_mm", "workload", "trial", "code", "^.*$", "=note", "marker"]
    rows = [
        [
            n / 100,
            3,
            ["", "=1+1", "-é"][n // 100],
            n - 5,
            n if n < 290 else "007",
            0.5,
            "x",
            f"@{n // 70}",
        ]
        for n in range(300)
    ]
    path, out = write(tmp_path / "a.csv", made.lines([names, *rows])), tmp_path / f"out{suffix}"
    assert_round_trip(path, out)
    for name in names[2:5]:
        assert cells_of(out, name) == cells_of(path, name)
    if suffix == ".csv":
        cells = {cell for row in csv.reader(out.read_text("utf-8").splitlines()) for cell in row}
        assert {cell for cell in cells if cell.startswith(("=", "@", "-"))} == {
            f"-{n}" for n in range(1, 6)
        }
    else:
        schema = pl.read_parquet_schema(out)
        assert sorted(schema) == sorted(names)
        assert [schema[name] for name in names[3:6]] == [pl.Int64, pl.String, pl.Float64]


def test_a_recording_without_samples_leaves_no_file(tmp_path):
    recorder = Recorder(tmp_path, None, {}, SourceStatus("sim:"))
    recorder.close()
    with pytest.raises(GazestateError, match="no samples"):
        convert(recorder.path, tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [recorder.path]


def test_a_recording_without_eyes_stays_readable(tmp_path):
    path = write(tmp_path / "a.csv", "t,left_pupil_mm\n0,\n0.01,\n")
    assert_round_trip(path, tmp_path / "out.csv")


def test_no_input_and_no_original_is_overwritten(tmp_path):
    files = made.neon() | {"table.csv": made.table().upper(), "smi.csv": made.smi()}
    files["another_person.csv"] = made.table().replace("3.25", "4.25")
    for name, content in files.items():
        write(tmp_path / name, content)
    others = [("table.csv", name) for name in files]
    for source, out in [(".", "events.csv"), *others]:
        with pytest.raises(GazestateError, match="Choose another name"):
            convert(tmp_path / source, tmp_path / out)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_fault_further_on_leaves_the_old_output(tmp_path, monkeypatch):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 4000)
    path = write(tmp_path / "a.csv", made.table([*np.arange(900) / 100, *np.arange(99) / 100]))
    out = write(tmp_path / "out.csv", "old")
    with pytest.raises(GazestateError, match="time goes back"):
        convert(path, out)
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)


def test_the_command_takes_the_screen_and_reports_rows_left_out(tmp_path):
    path = write(tmp_path / "a.csv", "t,left_x_px,left_y_px\n0,100,50\n0,100,50\n")
    screen = ["--screen-px", "100x100", "--screen-mm", "400x400", "--distance-mm", 200]
    done = run_command("convert", path, tmp_path / "out.csv", *screen)
    assert (tmp_path / "out.csv").read_text() == "t,left_x_deg,left_y_deg\n0.0,45.0,0.0\n"
    assert "repeating the row before" in done.stderr
    assert "must end in" in run_command("convert", path, tmp_path / "out.txt").stderr


def test_frames_are_what_convert_writes(tmp_path):
    rows = [[n / 100, 3, n % 7, n // 20, "go" * (n == 5)] for n in range(40)]
    names = ["t", "left_pupil_mm", "right_eyelid", "trial", "marker"]
    path = write(tmp_path / "a.csv", made.lines([names, *rows]))
    assert_round_trip(path, tmp_path / "out.csv")
    frames = conversion.read(path, ScreenHints())
    assert frames.samples.columns == names
    assert frames.samples.equals(pl.read_csv(tmp_path / "out.csv"))
    assert frames.markers.rows(named=True) == [{"t": 0.05, "marker": "go"}]


@both_formats
def test_a_signal_that_begins_late_gets_its_column(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 500)
    monkeypatch.setattr(conversion, "PART_ROWS", 50)
    rows = [[n / 100, 3, "4" * (n > 500), "go" * (n == 550)] for n in range(600)]
    path = write(
        tmp_path / "a.csv", made.lines([["t", "left_pupil_mm", "right_pupil_mm", "marker"], *rows])
    )
    assert_round_trip(path, tmp_path / f"out{suffix}")
