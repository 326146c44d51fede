import gzip
import io
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Luminance
from gazestate_drivers.readers import find_recordings, read_recording, read_rows
from gazestate_drivers.readers.text import frames
from gazestate_drivers.readers.text import lines as text_lines
from tests.drivers.readers.made import lines, read, table, write

CLEAN = table()
SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "capitals and blanks": CLEAN.upper().replace("_", " ").replace(",", " , "),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "a title": "Study 3\nColumns, left_pupil_mm, and others\n\n" + CLEAN,
    "quoted decimal commas": lines(
        [f'"{cell.replace(".", ",")}"' for cell in line.split(",")] for line in CLEAN.split()
    ),
    "a trailing separator": CLEAN.replace("low\n", "low,\n"),
    "a row number": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.split())),
    "stray quotes in a label": CLEAN.replace("low", 'a 5" disc'),
    "line breaks in a label": CLEAN.replace("low", '"one\n9,9,9,9,two"'),
    "no last line end": CLEAN.rstrip(),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "Latin-1": CLEAN.replace("low", "müde").encode("latin-1"),
}


@pytest.fixture(params=[7, 8000], ids=["in pieces", "whole"])
def piece_rows(request, monkeypatch):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 20 * request.param)
    monkeypatch.setattr(frames, "PIECE_ROWS", request.param)


def assert_is_clean(got):
    np.testing.assert_allclose(got.t, np.arange(50) / 100, atol=1e-9)
    np.testing.assert_array_equal(got.gaze[:, 0], [[n / 10, -1.5] for n in range(50)])
    np.testing.assert_array_equal(got.pupil, [[3.25, np.nan]] * 50)
    assert np.isnan(got.gaze[:, 1]).all()
    assert not got.recording.dropped


@pytest.mark.usefixtures("piece_rows")
@pytest.mark.parametrize("way", SAVED_AS)
def test_as_people_save_it(tmp_path, way):
    assert_is_clean(read(write(tmp_path / "a.csv", SAVED_AS[way])))


@pytest.mark.usefixtures("piece_rows")
@pytest.mark.parametrize(
    "time",
    [
        pl.col("t"),
        pl.col("t").cast(pl.String),
        (pl.col("t") * 1000).round().cast(pl.Int32).alias("t_ms"),
        ((pl.col("t") * 100).round() * timedelta(milliseconds=10)).alias("t"),
        (datetime(1970, 1, 1) + (pl.col("t") * 100).round() * timedelta(milliseconds=10)).alias(
            "t"
        ),
    ],
    ids=["seconds", "text", "milliseconds", "duration", "date and time"],
)
def test_parquet_under_any_name(tmp_path, time):
    frame = pl.read_csv(io.StringIO(CLEAN)).select(time, pl.exclude("t"), nested=pl.lit([1, 2]))
    frame.write_parquet(tmp_path / "a[1]#2.data")
    assert_is_clean(read(tmp_path / "a[1]#2.data"))


@pytest.mark.usefixtures("piece_rows")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("\n0.2,2.0,", "\n0.2,two,"), "line 22 has 'two' in `left_x_deg`"),
        (CLEAN.replace("\n0.2,2.0,", '\n0.2,"1,234",'), "line 22 has '1,234'"),
        (CLEAN.replace("\n0.2,2.0,", "\n0,2,2,0,"), "line 22 has more cells"),
        (CLEAN.replace("\n0.2,2.0,-1.5,3.25,", '\n0.2,2.0,-1.5,3.25,"'), "line 22 opens a quote"),
        (CLEAN.replace("t,", "when,", 1), "no time column"),
        (CLEAN.replace("workload", "T"), "two columns are named `t`"),
        (CLEAN.replace("left_y_deg", "y"), "needs both"),
        (CLEAN.replace("left_y_deg", "left_y_px"), "Use one unit"),
        (CLEAN.partition("\n")[0], "holds no samples"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(RecordingError, match=cause):
        read(write(tmp_path / "a.csv", content))


@pytest.mark.parametrize("step", [0.5, 1, 4, 1000 / 60, 2000, 5e6])
def test_times_that_are_not_seconds_are_refused_on_opening(tmp_path, step):
    with pytest.raises(RecordingError, match="cannot be in seconds"):
        read_recording(write(tmp_path / "a.csv", table(1e6 + np.arange(50) * step)))


def test_slow_data_can_declare_its_seconds(tmp_path):
    content = table(range(50)).replace("t,", "t_s,", 1)
    assert read(write(tmp_path / "a.csv", content)).t[-1] == 49


@pytest.mark.parametrize("word", ["", " ", "NA", "NaN", "#N/A", "null", "-", "inf", "0", "-1"])
def test_a_missing_pupil(tmp_path, word):
    got = read(write(tmp_path / "a.csv", CLEAN.replace("3.25", word, 1)))
    np.testing.assert_array_equal(got.pupil[:2, 0], [np.nan, 3.25])


def test_pixels_become_degrees_and_the_corner_is_lost_gaze(tmp_path):
    path = write(tmp_path / "a.csv", "t,right_x_px,right_y_px\n0,200,50\n0.01,0,0\n0.02,100,0\n")
    got = read(path, screen=ScreenHints((200, 100), (400, 400), 200))
    np.testing.assert_allclose(got.gaze[:, 1], [[45, 0], [np.nan, np.nan], [0, -45]])
    assert got.recording.notes == ()
    assert "geometry is assumed" in read(path).recording.notes[0]


@pytest.mark.parametrize("point", [(0.4, 0.6), (-0.2, 0.1)], ids=["0 to 1", "radians"])
def test_gaze_that_cannot_be_in_pixels_is_refused(tmp_path, point):
    rows = [[n / 100, *point] for n in range(50)]
    with pytest.raises(RecordingError, match=r"cannot be in pixels.*_norm.*_rad"):
        read_recording(write(tmp_path / "a.csv", lines([["t", "left_x_px", "left_y_px"], *rows])))


@pytest.mark.parametrize("lost", ["0,0,0,1", "-1,-1,-1,1", "0,0,,", "1,2,3,0", "1,2,3,False"])
def test_a_blink_however_it_is_written(tmp_path, lost):
    content = f"t,left_x_deg,left_y_deg,left_pupil_mm,left_valid\n0,0,0,3,1\n0.01,{lost}\n"
    got = read(write(tmp_path / "a.csv", content))
    np.testing.assert_array_equal(got.gaze[:, 0], [[0, 0], [np.nan, np.nan]])
    np.testing.assert_array_equal(got.pupil[:, 0], [3, np.nan])


def test_an_eye_that_repeats_its_last_value_hides_no_blink(tmp_path):
    rows = [
        [n / 100, min(n, 20), 1, 3 + min(n, 20) / 100, *([n, 1, 3] if n <= 20 else [""] * 3)]
        for n in range(40)
    ]
    names = [
        f"{eye}_{name}" for eye in ("left", "right") for name in ("x_deg", "y_deg", "pupil_mm")
    ]
    got = read(write(tmp_path / "a.csv", lines([["t", *names], *rows])))
    assert np.isfinite(got.gaze[:21]).all()
    assert np.isnan(got.gaze[23:]).all()


@pytest.mark.usefixtures("piece_rows")
@pytest.mark.parametrize(
    ("name", "dim", "bright"), [("luminance", 0, 0.5), ("luminance_cd_m2", 1, 55)]
)
def test_light_counts_from_the_row_where_it_changes(tmp_path, name, dim, bright):
    cells = ["", *[bright] * 10, "", "NA", bright, *[dim] * 10]
    rows = [[n / 100, 3, cell] for n, cell in enumerate(cells)]
    path = write(tmp_path / "a.csv", lines([["t", "left_pupil_mm", name], *rows]))
    items = read(path, screen=ScreenHints(white_cd_m2=105)).items
    lights = [
        (item, items[at + 1].t[0]) for at, item in enumerate(items) if isinstance(item, Luminance)
    ]
    assert lights == [(Luminance(0.01, 55), 0.01), (Luminance(0.14, 5), 0.14)]


def test_light_on_another_scale_is_refused(tmp_path):
    with pytest.raises(RecordingError, match=r"holds 255, outside 0 to 1.*luminance_cd_m2"):
        read(write(tmp_path / "a.csv", "t,left_pupil_mm,luminance\n0,3,255\n"))


def test_the_person_is_the_files_own_word(tmp_path):
    path = write(tmp_path / "a.csv", "t,left_pupil_mm,Subject\n0,3,\n0.01,3,007\n")
    assert read_recording(path).person == "007"
    assert read_recording(write(path, CLEAN)).person is None


@pytest.mark.usefixtures("piece_rows")
def test_a_marker_column_marks_where_its_text_changes(tmp_path):
    cells = ["", "go", *["trial 1"] * 20, "", "go", '"[{""t"": 0.235, ""text"": ""exact""}]"']
    rows = [[n / 100, 3, cell] for n, cell in enumerate(cells)]
    got = read(write(tmp_path / "a.csv", lines([["t", "left_pupil_au", "Marker"], *rows])))
    assert got.markers == [(0.01, "go"), (0.02, "trial 1"), (0.23, "go"), (0.235, "exact")]


@pytest.mark.usefixtures("piece_rows")
def test_other_columns_stay_with_their_samples(tmp_path):
    times = [0.01, 0.0, 0.01, 9e5, *(n / 100 for n in range(2, 30))]
    rows = [[t, "" if t == 0.05 else 3, "" if t == 0.05 else f"at {t}", "007"] for t in times]
    path = write(tmp_path / "a.csv", lines([["t", "left_pupil_mm", "Label", "trial"], *rows]))
    got = [
        row
        for rows in read_rows(path)
        for row in zip(rows.block.t, *rows.columns.values(), strict=True)
    ]
    assert got == [(t, None if t == 0.05 else f"at {t}", "007") for t in read(path).t]
    assert [*next(read_rows(path, only=["LABEL", "absent"])).columns] == ["label"]


@pytest.mark.usefixtures("piece_rows")
def test_two_people_never_pass_for_one(tmp_path):
    rows = [[n / 100, 3 + n // 20, "AB"[n // 20]] for n in range(40)]
    path = write(tmp_path / "a.csv", lines([["t", "left_pupil_mm", "Participant"], *rows]))
    with pytest.raises(RecordingError, match=r"'A' and 'B'. Choose one, as in \"a.csv#A\""):
        read(path)
    assert read(f"{path}#B").pupil[:, 0].tolist() == [4] * 20
    with pytest.raises(RecordingError, match=r"no 'C'. It names A, B"):
        read(f"{path}#C")


@given(
    st.lists(st.lists(st.none() | st.floats(1e-3, 1e3), min_size=3, max_size=3), min_size=1),
    st.sampled_from([",", ";", "\t"]),
    st.booleans(),
)
def test_numbers_are_read_exactly(tmp_path_factory, values, separator, decimal_comma):
    rows = [[n / 250, *("" if v is None else v for v in row)] for n, row in enumerate(values)]
    content = lines([["t", "left_x_deg", "left_y_deg", "left_pupil_px"], *rows], separator)
    content = content.replace(".", ",") if decimal_comma and separator != "," else content
    got = read(write(tmp_path_factory.mktemp("table") / "a.csv", content))
    expected = np.array(values, float)
    expected[np.isnan(expected[:, :2]).any(axis=1), :2] = np.nan  # half a point is none
    np.testing.assert_array_equal(np.column_stack([got.gaze[:, 0], got.pupil[:, 0]]), expected)


@pytest.mark.usefixtures("piece_rows")
def test_a_table_of_several_people_gives_a_recording_for_each(tmp_path):
    rows = [[n % 20 / 100, 3 + n // 20, "" if n % 20 else "BA"[n // 20]] for n in range(40)]
    path = write(tmp_path / "a.csv", lines([["t", "left_pupil_mm", "subject"], *rows]))
    assert find_recordings(path) == find_recordings(tmp_path)
    found = [
        (each.recording.person, each.pupil[:, 0].tolist())
        for each in map(read, find_recordings(path))
    ]
    assert found == [("B", [3] * 20), ("A", [4] * 20)]


@pytest.mark.usefixtures("piece_rows")
def test_trials_whose_time_starts_again_are_laid_end_to_end(tmp_path):
    rows = [[20 * n - 500, 3, trial] for trial in (1, 2, 3) for n in range(101)]
    path = write(tmp_path / "a.csv", lines([["t_ms", "left_pupil_mm", "Trial Nr"], *rows]))
    np.testing.assert_allclose(read(path).t[::101], [-0.5, 11.5, 23.5])
    with pytest.raises(RecordingError, match="time goes back"):
        read(write(path, path.read_text().replace(",3\n", ",2\n")))


def test_a_row_that_is_only_out_of_order_starts_no_clock(tmp_path):
    rows = [[t, 3, 1 + (row > 20)] for row, t in enumerate([*range(20), 21, 20, 22])]
    got = read(write(tmp_path / "a.csv", lines([["t_ms", "left_pupil_mm", "trial"], *rows])))
    assert (got.t[-1], got.recording.notes) == (0.022, ())


@pytest.mark.parametrize("word", ["NA", ".", "-", "#N/A", "None", "nan"])
def test_a_missing_value_is_no_marker(tmp_path, word):
    rows = [[n / 100, 3, cell] for n, cell in enumerate([word, "go", word, "go", word])]
    got = read(write(tmp_path / "a.csv", lines([["t", "left_pupil_mm", "marker"], *rows])))
    assert got.markers == [(0.01, "go"), (0.03, "go")]


def test_a_time_that_a_spreadsheet_has_rounded_gives_way_to_another(tmp_path):
    rows = [["1.7E+12", 10_000 * n, 3] for n in range(50)]
    got = read(write(tmp_path / "a.csv", lines([["t_ms", "t_us", "left_pupil_mm"], *rows])))
    assert (len(got.t), got.t[-1]) == (50, 0.49)


def test_eyelids_are_a_signal_on_their_own_and_outlast_a_lost_eye(tmp_path):
    content = (
        "t,both_eyelid,left_valid,right_eyelid_valid\n0,9,1,1\n0.01,0,0,1\n0.02,5,1,0\n0.03,-1,,\n"
    )
    got = read(write(tmp_path / "a.csv", content))
    np.testing.assert_array_equal(got.lids, [[9, 9], [0, 0], [5, np.nan], [np.nan, np.nan]])


@pytest.mark.usefixtures("piece_rows")
def test_light_that_changes_in_every_row_is_thinned_but_ends_on_its_last_value(tmp_path):
    rows = [[n / 100, 3, 10 + min(n, 74)] for n in range(200)]
    path = write(tmp_path / "a.csv", lines([["t", "left_pupil_mm", "luminance_cd_m2"], *rows]))
    items = read(path).items
    lights = [
        (item, items[at + 1].t[0]) for at, item in enumerate(items) if isinstance(item, Luminance)
    ]
    assert lights == [(Luminance(t, level), t) for t, level in ((0.24, 22), (0.49, 47), (0.74, 84))]
