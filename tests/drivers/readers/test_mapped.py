import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.readers import find_recordings, plain_path, read_recording, read_rows
from gazestate_drivers.readers.text import lines as text_lines
from tests.drivers.readers import made
from tests.drivers.readers.made import lines, read, write

NAMES = ["Frame", "Time (ms)", "Gaze L.x", "Gaze L.y", "Pupil L", "Status L", "Who", "Event"]
MAP = (
    "t_ms=Time (ms)&left_x_norm=Gaze L.x&left_y_norm=Gaze L.y&left_pupil_m=Pupil L"
    "&left_valid=Status L:31&marker=Event"
)
SCREEN = ScreenHints((200, 100), (400, 400), 200)


def rows(count=40):
    """Each looks at the screen's right edge; the fourth is flagged as lost."""
    return [
        [n, 10 * n, 1, 0.5 + n / 1e9, 0.0035, 24 if n == 3 else 31, "Ann", "go" * (n == 5)]
        for n in range(count)
    ]


def logged():
    return lines([NAMES, *rows()])


def assert_is_logged(got):
    np.testing.assert_allclose(got.t - got.t[0], np.arange(40) / 100, atol=1e-5)
    np.testing.assert_allclose(got.gaze[2:4, 0], [[45, 0], [np.nan, np.nan]], atol=1e-5)
    np.testing.assert_allclose(got.pupil[2:4], [[3.5, np.nan], [np.nan, np.nan]])
    assert [text for _, text in got.markers] == ["go"]


@pytest.mark.parametrize(
    "content",
    [
        logged(),
        "Study 3,,,\n\n" + logged().replace("\n", "\r\n"),
        logged().replace(",", ";").replace("0.", "0,"),
    ],
    ids=["plain", "a title", "decimal commas"],
)
def test_an_unknown_table_is_refused_with_a_map_to_fill_in(tmp_path, content):
    path = write(tmp_path / "a.csv", content)
    with pytest.raises(RecordingError, match=re.escape(", ".join(NAMES))) as error:
        read_recording(path)
    suggested = str(error.value).split('"')[-2]
    assert suggested == f"{path}?{MAP.replace('Status L:31', '')}"
    with pytest.raises(RecordingError, match="must give `left_valid` one column"):
        read(suggested)
    assert_is_logged(read(suggested.replace("valid=", "valid=Status L:31"), screen=SCREEN))


@pytest.mark.parametrize(
    ("names", "row", "ending"),
    [
        ("ts,gx,gy", [900, 500], 'pupil if there is any: "{}?t=ts&both_x_px=gx&both_y_px=gy"'),
        ("t,u,PupilArea", [1, 900], 'gaze if there is any: "{}?t=t&both_pupil_area=PupilArea"'),
        ("a,b,c", [1, 2], 'gaze if there is any: "{}?t=&left_pupil_mm="'),
        ("t,u,PupilSize", [1, 900], 'in _area for an area: "{}?t=t&both_pupil_au="'),
        ("t,gaze_x,gaze_y", [-0.2, 0.1], '"{}?t=t&both_x_rad=&both_y_rad="'),
        ("t,EYE_LATERAL X,EYE_LATERAL Y", [270, 160], '"{}?t=t&both_x_px=&both_y_px="'),
        ("t,pupil,pupil_smooth", [3, 3], '"{}?t=t&both_pupil_mm="'),
    ],
)
def test_a_suggestion_says_what_it_did_not_find_and_leaves_doubts_blank(
    tmp_path, names, row, ending
):
    path = write(tmp_path / "a.csv", lines([[names], *([n / 100, *row] for n in range(9))]))
    with pytest.raises(RecordingError) as error:
        read_recording(path)
    assert str(error.value).endswith(ending.format(path))


def test_a_suggestion_is_safe_to_paste(tmp_path):
    names = ["time", 'pupil $(a) `b` "c" !d & e+%']
    path = write(tmp_path / "a.tsv", lines([names, *([n / 100, 3] for n in range(9))], "\t"))
    with pytest.raises(RecordingError) as error:
        read_recording(path)
    query = str(error.value).rpartition("a.tsv?")[2].removesuffix('"')
    assert not {*query} & {*'$`"!\\'}
    assert read(f"{path}?{query}").pupil[0].tolist() == [3, 3]


def test_parquet_takes_the_same_map(tmp_path):
    pl.read_csv(logged().encode()).write_parquet(tmp_path / "a.parquet")
    assert_is_logged(read(f"{tmp_path}/a.parquet?{MAP}", screen=SCREEN))


def test_columns_by_number_and_without_a_header(tmp_path):
    query = "t_ms=1&left_x_norm=2&left_y_norm=3&left_pupil_m=4&left_valid=5:31&marker=7"
    for content in (logged(), lines(rows())):
        assert_is_logged(read(f"{write(tmp_path / 'a.csv', content)}?{query}", screen=SCREEN))


@pytest.mark.parametrize(
    "clock", ["2026-03-02 09:15:00.{:02}", "2026/03/02 09:15:00.{:02}", "09:15:00.{:02}"]
)
def test_times_as_text(tmp_path, clock):
    dated = [[n, clock.format(n), *rest] for n, _, *rest in rows()]
    query = MAP.replace("t_ms", "t")
    path = write(tmp_path / "a.csv", lines([NAMES, *dated]))
    assert_is_logged(read(f"{path}?{query}", screen=SCREEN))
    dated[7][1] = "03/02/2026 9:15"
    with pytest.raises(RecordingError, match=r"line 9 has '03/02/2026 9:15'"):
        read(f"{write(path, lines([NAMES, *dated]))}?{query}")


def test_points_in_one_cell(tmp_path):
    path = write(tmp_path / "a.csv", "t;gaze\n0;(1, 0, 1)\n0.01;INVALID\n0.02;[0,1,1]\n")
    got = read(f"{path}?both_x_dir=gaze[0]&both_y_dir=gaze[1]&both_z_dir=gaze[2]")
    np.testing.assert_allclose(got.gaze[:, 1], [[45, 0], [np.nan, np.nan], [0, -45]])


def test_message_lines_are_markers(tmp_path):
    content = "date,ms,size\nMSG,today,,before\ntoday,100,3\nMSG,today,105,go\ntoday,110,3\n"
    got = read(f"{write(tmp_path / 'a.csv', content)}?t_ms=ms&both_pupil_mm=size")
    assert (got.t.tolist(), got.markers) == ([0.1, 0.11], [(0.1, "before"), (0.105, "go")])


def test_a_map_need_only_mend_what_is_wrong(tmp_path):
    path = write(tmp_path / "a.csv", made.table())
    got = read(f"{path}?left_x_rad=left_x_deg&left_y_rad=left_y_deg&marker=workload")
    np.testing.assert_allclose(got.gaze[1, 0], np.degrees([0.1, -1.5]))
    assert (got.pupil[0, 0], got.markers) == (3.25, [(0, "low")])


def test_the_configurations_map_is_for_the_tables_that_it_fits(tmp_path):
    screen = ScreenHints((200, 100), (400, 400), 200, column_map=MAP)
    assert_is_logged(read(write(tmp_path / "a.csv", logged()), screen=screen))
    assert read(write(tmp_path / "b.csv", made.table()), screen=screen).pupil[0, 0] == 3.25
    assert read(f"{tmp_path}/a.csv?t_ms=1&left_pupil_au=0", screen=screen).unit == "au"
    with pytest.raises(RecordingError, match="no column 'Pupil L'"):
        read(write(tmp_path / "c.csv", logged().replace("Pupil L", "Size")), screen=screen)


@pytest.mark.parametrize("ending", ["#Bob?{}", "?{}#Bob"])
def test_a_map_names_the_people_and_other_columns_come_along(tmp_path, ending):
    both = [*rows(), *([*row[:6], "Bob", ""] for row in rows(9))]
    path, query = write(tmp_path / "a#1.csv", lines([NAMES, *both])), f"{MAP}&participant=Who"
    with pytest.raises(RecordingError, match="names several"):
        read(f"{path}?{query}")
    given = f"{path}{ending.format(query)}"
    got = read(given)
    assert (got.recording.person, len(got.t), plain_path(given)) == ("Bob", 9, path)
    assert [*next(read_rows(given)).columns] == ["frame", "participant"]


@pytest.mark.parametrize("piece_rows", [7, 8000])
def test_rows_that_a_logger_repeats_every_frame(tmp_path, monkeypatch, piece_rows):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 20 * piece_rows)
    frames = [[10 * n + 2 * k, *row[1:]] for n, row in enumerate(rows()) for k in range(4)]
    path = write(tmp_path / "a.csv", lines([NAMES, *frames]))
    got = read(f"{path}?{MAP}", screen=SCREEN)
    assert_is_logged(got)
    assert got.recording.dropped == {"repeating the row before": 120}
    by_frame = f"{path}?{MAP.replace('Time (ms)', 'Frame')}"
    assert len(read(by_frame).t) == 160
    assert len(read(f"{by_frame}&repeats=drop").t) == 43  # lost samples always stay


@pytest.mark.parametrize(
    ("content", "query", "cause"),
    [
        (logged(), MAP.replace("Pupil L", "Pupil"), "no column 'Pupil'.*Its columns are Frame"),
        (logged(), MAP.replace("t_ms", "t"), "rises by 10 a row, so it cannot be in seconds"),
        (logged(), MAP.replace("t_ms", "t_us"), "over the limit"),
        (logged(), MAP.replace("t_ms", "time"), "no role 'time'"),
        (logged(), MAP.replace("_norm", "_px"), "cannot be in pixels"),
        (logged(), MAP.replace("x_norm=Gaze L.x", "x_norm=Frame"), "cannot be a share"),
        (logged(), MAP.replace(":31", ""), "no plain flag"),
        (logged(), "left_pupil_m=Pupil L", "no time column"),
        (logged(), f"{MAP}&repeats=yes", "keep or drop"),
        (made.table(), "marker=event", "no column 'event'"),
        ("one\ntwo\n", "t=a", "takes no column map"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_wrong_map_is_refused_with_its_cause(tmp_path, content, query, cause):
    with pytest.raises(RecordingError, match=cause):
        read(f"{write(tmp_path / 'a.csv', content)}?{query}")


def test_an_xdf_file_takes_a_map_without_a_streams_name(tmp_path):
    path = write(tmp_path / "a.xdf", made.xdf(made.gaze_stream(labels=("a", "b", "c"))))
    got = read(f"{path}?both_x_deg=-a&both_y_deg=b&right_pupil_radius=2")
    assert (got.gaze[0, 0].tolist(), got.pupil[0, 1]) == ([-1, 2], 6)


@pytest.mark.parametrize("query", ["left_valid=okk", "t=t&left_pupil_mm=left_pupil_mm&marker=okk"])
def test_a_misspelt_column_is_refused_wherever_the_map_is_given(tmp_path, query):
    path = write(tmp_path / "a.csv", made.table())
    (in_folder,) = find_recordings(Path(f"{tmp_path}?{query}"))
    for given, column_map in ((f"{path}?{query}", ""), (path, query), (in_folder, "")):
        with pytest.raises(RecordingError, match="no column 'okk'"):
            read(given, screen=ScreenHints(column_map=column_map))
