import io
import subprocess
import sys
import tracemalloc

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.readers import read_recording
from gazestate_drivers.readers.text import lines as text_lines
from tests.drivers.readers import (
    made,
    test_gazepoint,
    test_mapped,
    test_tobii_glasses,
    test_tobii_sdk,
)
from tests.drivers.readers.made import read, write


def parquet():
    pl.read_csv(io.StringIO(made.table())).write_parquet(file := io.BytesIO())
    return file.getvalue()


FILES = {
    "table.csv": made.table(),
    "table.parquet": parquet(),
    "smi.txt": made.smi(),
    "begaze.txt": made.begaze(),
    "capture.txt": made.capture(),
    "tobii.tsv": made.tobii(),
    "eyelink.asc": made.eyelink(),
    "pupil.pldata": made.core_pupils(),
    "gazepoint.csv": test_gazepoint.export(),
    "titta.tsv": test_tobii_sdk.table(test_tobii_sdk.LAYOUTS["the SDK's dictionaries"]),
    "gazedata": test_tobii_glasses.gaze_data(),
    "unknown.csv": test_mapped.logged(),
    "other.xdf": made.xdf(made.gaze_stream()),
    **{name: text for name, text in made.neon().items() if name != "events.csv"},
    **{name: text for name, text in made.core_export().items() if "positions" in name},
}
NOISE = np.random.default_rng(0).bytes(5000)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", None, "no such file"),
        ("a.csv", b"", "empty"),
        ("a.csv", NOISE, "binary"),
        ("a.csv", "name,age\nAnn,30\n", "no known format. Its columns are name, age"),
        ("a.idf", NOISE, "IDF Converter"),
        ("a.EDF", b"SR_RESEARCH_FILE\n" + NOISE, "edf2asc"),
        ("a.xlsx", b"PK\3\4" + NOISE, "as CSV"),
        ("a.parquet", FILES["table.parquet"][:-50], "damaged or cut short"),
        ("a.xdf", b"XDF:" + NOISE, "damaged"),
        ("a.xdf", made.xdf(("x", "EEG", ["Cz"], [(0, [1])])), "no gaze stream"),
        ("a.pldata", NOISE, "damaged"),
        (".", None, "this folder is no recording"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_gets_one_line_with_the_cause(tmp_path, name, content, cause):
    if content is not None:
        write(tmp_path / name, content)
    with pytest.raises(RecordingError, match=cause) as error:
        read_recording(tmp_path / name)
    assert str(error.value).startswith(str(tmp_path / name))
    assert "\n" not in str(error.value)


EDITS = st.tuples(
    st.floats(0, 1),
    st.integers(0, 12),
    st.binary(max_size=3)
    | st.sampled_from([b"\n", b"\t", b",", b'"', b"-", b"nan", b"e308", b"9" * 30, b"MSG", b"\0"]),
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
@settings(max_examples=60)
@given(edits=st.lists(EDITS, min_size=1, max_size=4), kept=st.just(1) | st.floats(0, 1))
def test_damage_gives_rising_samples_or_a_recording_error(tmp_path_factory, name, edits, kept):
    path = write(tmp_path_factory.mktemp("damaged") / name, FILES[name])
    content = bytearray(path.read_bytes())
    for share, length, insert in edits:
        start = int(share * len(content))
        content[start : start + length] = insert
    try:
        got = read(write(path, content[: int(kept * len(content))]))
    except RecordingError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(got.t).all()
        assert not (got.pupil <= 0).any()


@pytest.mark.parametrize("kind", ["table", "smi"])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(text_lines, "PIECE_BYTES", 10000)

    def peak_bytes(count):
        rows = ([n * 2000, "SMP", 3] for n in range(count))
        names = (
            ["t_us", "x", "left_pupil_px"] if kind == "table" else ["Time", "Type", "L Dia [px]"]
        )
        recording = read_recording(write(tmp_path / "a.txt", made.lines([names, *rows])))
        tracemalloc.start()
        try:
            assert sum(map(len, recording.items())) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(30_000) < 1.2 * peak_bytes(3000)


def test_a_live_daemon_does_without_polars():
    modules = "gazestate.server, gazestate.live.recorder, gazestate.in_process, gazestate.cli.serve"
    code = f"import sys, {modules}; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
