import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.driver import to_blocks
from gazestate_drivers.emulator import SCREEN
from gazestate_drivers.gazepoint.elements import element, parse
from gazestate_drivers.gazepoint.fields import RecordReader

NAN = math.nan
MM = 'LPMM="3.5" LPMMV="1" RPMM="3.7" RPMMV="1"'
METRES = 'LPUPILD="0.00210" LPUPILV="1" RPUPILD="0.00240" RPUPILV="1"'
PIXELS = 'LPD="15" LPS="1.1" LPV="1" RPD="12" RPS="1" RPV="0"'


def read(attributes):
    return RecordReader(SCREEN).read(parse(f'<REC TIME="1.5" {attributes} />'.encode())[1])


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (f"{PIXELS} {METRES} {MM}", (3.5, 3.7, "mm")),
        (f"{PIXELS} {METRES}", (2.1, 2.4, "mm")),
        (PIXELS, (16.5, NAN, "px")),
    ],
)
def test_the_best_pupil_on_offer_is_taken(attributes, expected):
    assert read(attributes)[5:8] == pytest.approx(expected, nan_ok=True)


def test_each_eye_has_its_own_gaze_and_only_its_flag_says_whether_it_is_lost():
    sample = read('LPOGX="1" LPOGY="0" LPOGV="1" RPOGX="0.4" RPOGY="0.4" RPOGV="0" BPOGX="9"')
    assert sample[1:5] == pytest.approx((22.22, -12.95, NAN, NAN), abs=0.01, nan_ok=True)


def test_the_one_gaze_is_not_copied_to_a_lost_eye():
    best = 'BPOGX="0.5" BPOGY="0.5" BPOGV="1"'
    assert read(f"{best} {MM}")[1:5] == (0, 0, 0, 0)
    np.testing.assert_equal(read(f"{best} {PIXELS}")[1:5], (0, 0, NAN, NAN))


@pytest.mark.parametrize(
    ("texts", "markers"),
    [
        ("0 0 go go go 0 0 go 0 go", "go go go"),
        ("0 block block 88 block block 99 block", "block 88 99"),
        ("a a b b a a", "a b a"),
    ],
    ids=["cleared between", "events within a block", "back to an earlier block"],
)
def test_a_text_is_a_marker_when_it_is_set(texts, markers):
    reader = RecordReader(SCREEN)
    samples = [reader.read({"TIME": t, "USER": text}) for t, text in enumerate(texts.split())]
    assert [marker.text for sample in samples for marker in sample.inputs] == markers.split()


def test_malformed_xml_is_read_as_gazepoint_means_it():
    assert parse(b'<ACK ID="USER_DATA" VALUE="a b"DUR="0" />\r')[1]["VALUE"] == "a b"
    assert parse(b'<UPDATE WIDTH ="1920" >') == ("UPDATE", {"WIDTH": "1920"})
    assert parse(b'<REC USER="a & <b> />" />')[1] == {"USER": "a & <b> />"}
    assert parse(element("REC", USER='"ü" &amp; <')) == ("REC", {"USER": '"ü" &amp; <'})


names = st.sampled_from(["TIME", "LPOGX", "LPOGY", "LPOGV", "LPMM", "LPMMV", "RPMM", "RPMMV"])


@given(st.dictionaries(names, st.sampled_from(["1", "0", "-1", "nan", "1e999", "x"]), min_size=6))
def test_any_record_gives_a_sound_sample_or_a_value_error(record):
    try:
        (block,) = to_blocks([RecordReader(SCREEN).read(record)])
    except ValueError:
        return
    assert np.isfinite(block.t).all()
    assert not (np.abs(block.gaze_deg) > 90).any()
    assert not ((block.pupil <= 0) | np.isinf(block.pupil)).any()


def test_a_real_export_gives_its_measured_facts(shared):
    with (shared / "recordings/gazepoint/user1_all_gaze.csv").open() as file:
        rows = [{key.split("(")[0]: cell for key, cell in r.items()} for r in csv.DictReader(file)]
    (block,) = to_blocks(map(RecordReader(SCREEN).read, rows))
    assert np.nanmedian(block.pupil, axis=0) == pytest.approx([3.508, 3.792], abs=0.001)
    assert np.isfinite(block.pupil).mean(axis=0) == pytest.approx([0.975, 0.924], abs=0.001)
    assert np.isfinite(block.gaze_deg).any(axis=(1, 2)).mean() == pytest.approx(0.974, abs=0.001)
