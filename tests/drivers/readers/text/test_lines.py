import gzip
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.readers.contents import Request
from gazestate_drivers.readers.text import lines
from tests.drivers.readers.made import write

NUMBERS = "0.004,1.25,3.41,\n"


def text_of(tmp_path, content):
    return "".join(lines.whole_lines(Request(write(tmp_path / "a", content))))


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("rows_before", [0, 70_000])
def test_text_is_the_same_however_it_was_saved(tmp_path, pack, end, encoding, rows_before):
    text = NUMBERS * rows_before + "1,Bär\n2,Bör\n3,“très élevé” à 5 €\n4,año\n"
    assert text_of(tmp_path, pack(text.replace("\n", end).encode(encoding))) == text


@pytest.mark.parametrize("marker", ["café", "Müller", "não", "blå", "[µs]", "Übung_groß.bmp"])
def test_one_accent_in_a_windows_code_page(tmp_path, marker):
    assert text_of(tmp_path, f"1,{marker}".encode("cp1252")) == f"1,{marker}"


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=20))
def test_utf_8_is_never_taken_for_a_code_page(tmp_path_factory, marker):
    text = f"t,left_pupil_mm,marker\n0.004,3.41,{marker}\n"
    assert text_of(tmp_path_factory.getbasetemp(), text) == text


def test_markers_in_an_unknown_code_page_stay_distinct(tmp_path):
    markers = ["開始", "終了", "試行、一", "試行。一"]
    assert len(set(text_of(tmp_path, "\n".join(markers).encode("cp932")).split("\n"))) == 4


@pytest.mark.parametrize("zeros", [1, 1 << 20])
def test_a_tail_of_zeros_costs_only_the_line_that_it_cuts(tmp_path, zeros):
    assert text_of(tmp_path, NUMBERS * 3 + "0.008,1.2" + "\0" * zeros) == NUMBERS * 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(NUMBERS.encode() * 99)[:-12], "gzip file is damaged"),
        (b"\x1f\x8bnot gzip at all", "gzip file is damaged"),
        (gzip.compress(b"1" * (1 << 22)), "characters long"),
    ],
    ids=["cut", "wrong", "endless"],
)
def test_damage_is_named(tmp_path, content, cause):
    with pytest.raises(RecordingError, match=cause):
        text_of(tmp_path, content)


def test_a_gzip_file_is_never_unpacked_whole(tmp_path):
    text = NUMBERS.encode() * 6_000_000
    path = write(tmp_path / "a.gz", gzip.compress(text, 1))
    tracemalloc.start()
    try:
        assert sum(map(len, lines.whole_lines(Request(path)))) == len(text)
        assert tracemalloc.get_traced_memory()[1] < len(text) / 5
    finally:
        tracemalloc.stop()
