import math
import socket
import struct

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.driver import to_blocks
from gazestate_drivers.pupil_labs import neon_data
from gazestate_drivers.pupil_labs.neon import NO_PUPIL
from gazestate_drivers.pupil_labs.neon_data import BlinkFinder, NeonReading, read_blink, read_gaze
from gazestate_drivers.pupil_labs.neon_emulator import NeonEmulator
from gazestate_drivers.pupil_labs.scene import NEON
from gazestate_drivers.samples import EYELID
from tests import needs
from tests.devices import connected, listening, numbered

LENGTHS = (9, 17, 25, 65, 89, 105)


def payload(length, worn=255):
    """Gaze at the image's bottom right, then floats that all differ."""
    count = (length - 9) // 4
    return struct.pack(f"!ffB{count}f", 1600, 1200, worn, *range(3, 3 + count))


@pytest.mark.parametrize("length", LENGTHS)
def test_each_payload_reads_as_in_pupil_labs_own_parser(length):
    theirs = needs.module("pupil_labs.realtime_api").streaming
    kinds = ("", "DualMonocular", None, "Eyestate", "EyestateEyelid", "EyestateEyelidDualMono")
    kind = kinds[LENGTHS.index(length)]
    parser = getattr(theirs.gaze, "BinoAndDualMonoGazeData" if kind is None else f"{kind}GazeData")
    expected = parser.from_raw(theirs.RTSPData(payload(length), 7.0))._asdict()

    reading = read_gaze(payload(length), 7.0, NEON)

    left, right = (np.array(NEON.to_px(*deg)) for deg in (reading.left_deg, reading.right_deg))
    if length == 17:
        assert [*left, *right] == pytest.approx([*expected["left"], *expected["right"]])
    else:
        apart = [
            expected.get(f"mono_left_{a}", 0) - expected.get(f"mono_right_{a}", 0) for a in "xy"
        ]
        assert [*(left + right) / 2, *left - right] == pytest.approx([1600, 1200, *apart])
    for ours, name in (
        (reading.pupils_mm, "pupil_diameter"),
        (reading.apertures_mm, "eyelid_aperture"),
    ):
        pair = [expected.get(f"{name}_{eye}", math.nan) for eye in ("left", "right")]
        np.testing.assert_equal(list(ours or [math.nan] * 2), pair)


def test_glasses_that_are_not_worn_see_nothing():
    (block,) = to_blocks(BlinkFinder().blank([read_gaze(payload(105, worn=0), 0.0, NEON)]))
    assert np.isnan([*block.pupil.flat, *block.gaze_deg.flat, *block.channel(EYELID).flat]).all()


def test_eyelids_show_a_blink_in_each_eye_but_a_downward_look_is_none():
    apertures = [(10, 10)] * 100 + [(4, 10)] * 20 + [(7, 7)] * 400
    readings = [NeonReading(n / 200, (0, 0), (0, 0), (3, 3), mm) for n, mm in enumerate(apertures)]
    (block,) = to_blocks(BlinkFinder().blank(readings))
    assert np.flatnonzero(np.isnan(block.pupil[:, 0])).tolist() == list(range(100, 120))
    assert np.isfinite(block.pupil[:, 1]).all()
    np.testing.assert_array_equal(block.channel(EYELID), apertures)


def test_without_eyelids_the_pupil_shows_the_blinks_that_pupil_cloud_found(shared):
    states = pl.read_csv(shared / "recordings/neon/3d_eye_states.csv")
    theirs = pl.read_csv(shared / "recordings/neon/gaze.csv")["blink id"].is_not_null().to_numpy()
    readings = [NeonReading(row[2] / 1e9, (0, 0), (0, 0), row[3:5]) for row in states.rows()]
    ours = np.isnan(to_blocks(BlinkFinder().blank(readings))[0].pupil[:, 0])
    assert np.diff(ours).sum() == np.diff(theirs).sum() == 4
    assert ours[theirs].mean() > 0.75
    assert not ours[~theirs].any()


@given(
    st.lists(
        st.sampled_from([*LENGTHS, 0, 20]).flatmap(lambda n: st.binary(min_size=n, max_size=n))
    )
)
def test_any_payload_gives_a_sample_or_a_value_error(payloads):
    finder = BlinkFinder()
    for n, data in enumerate(payloads):
        assert read_blink(data) is None or len(data) >= 20
        if len(data) in LENGTHS:
            worn = data[:8] + b"\xff" + data[9:]
            (sample,) = finder.blank([read_gaze(worn, n / 200, NEON)])
            assert not sample.left_pupil <= 0
        else:
            with pytest.raises(ValueError, match=f"{len(data)} bytes"):
                read_gaze(data, 0.0, NEON)


@pytest.fixture
def phone():
    needs.module("pupil_labs.realtime_api")
    return NeonEmulator(0)


def test_all_six_payloads_arrive_and_only_the_status_is_asked_for(phone):
    phone.sensors = ["gaze"]
    with connected(phone) as listener:
        for n, length in enumerate(LENGTHS):
            phone.send_payload(n / 200, payload(length))
        block = listener.until_count(6)
    assert np.isfinite(block.pupil[:, 0]).tolist() == [False] * 3 + [True] * 3
    assert block.gaze_deg[0, 0] == pytest.approx([51.5, 38.5])
    assert phone.commands == []


def test_pupil_invisible_has_its_own_camera_and_no_pupil(phone):
    phone.hardware_version, phone.sensors = "1.0", ["gaze"]
    with connected(phone) as listener:
        phone.send_payload(0, struct.pack("!ffB", 1088, 540, 255))
        assert listener.until_count(1).gaze_deg[0, 0] == pytest.approx([41, 0])
        assert listener.status.device == "Pupil Invisible"
        assert {NO_PUPIL, neon_data.NO_BLINKS} <= set(listener.status.notes)


def test_without_eyelids_the_phones_blink_events_are_waited_for(phone):
    with connected(phone) as listener:
        listener.until(lambda: len(phone.players) == 2)
        span_ns = (round(phone.unix_at(t) * 1e9) for t in (0, 0.0975, 0.2975))
        phone.send_payload(0, struct.pack("!iqq", 4, *list(span_ns)[1:]), "eye_events")
        for n in range(100):
            phone.send_payload(n / 200, payload(9))
        lost = np.isnan(listener.until_count(100).gaze_deg[:, 0, 0])
        assert np.flatnonzero(lost).tolist() == list(range(20, 60))
        assert listener.source.driver.reorder_delay_s > 0.5


def test_a_wrap_of_the_rtp_clock_loses_nothing(phone):
    wrap_t = 2**32 / 90_000
    with connected(phone) as listener:
        phone.unix_at(0)
        for start in range(0, 600, 50):
            phone.send(numbered(start, start + 50, 200, wrap_t - 1.3 + start / 200))
            listener.until_count(start + 40)  # or the next report could overtake these
        assert len(listener.until_count(600)) == 600
        assert listener.status.clock_jumps == 2  # the wrap, and the report that undoes it


def test_an_unknown_payload_asks_for_an_upgrade(phone):
    with connected(phone) as listener:
        phone.send_payload(0, bytes(121))
        assert "121 bytes" in listener.until_problem("unknown_format")


def test_unplugged_glasses_are_told_from_a_missing_phone(phone):
    phone.sensors = []
    with phone, listening(phone.source) as listener:
        assert "no glasses" in listener.until_problem("no_samples")


def test_a_bug_on_the_clients_thread_is_not_blamed_on_the_phone(phone, monkeypatch, caplog):
    monkeypatch.setattr(neon_data, "read_gaze", lambda *_: 1 / 0)
    with connected(phone) as listener:
        phone.send_payload(0, payload(9))
        assert "ZeroDivisionError" in listener.until_problem("driver_error")
    assert "in _take_gaze" in caplog.text


def test_a_name_is_resolved_by_the_system_which_alone_knows_mdns(phone, monkeypatch):
    api, asked = needs.module("pupil_labs.realtime_api"), []
    real_device = api.Device

    def system(name):
        if name == "neon.local":
            return "127.0.0.1"
        raise socket.gaierror

    def device(address, port):
        asked.append(address)
        return real_device("127.0.0.1", port)  # so that no name server is ever asked

    monkeypatch.setattr(socket, "gethostbyname", system)
    monkeypatch.setattr(api, "Device", device)
    with phone, listening(f"neon://neon.local:{phone.port}") as listener:
        listener.until(lambda: phone.has_listener)
    assert set(asked) == {"127.0.0.1"}
    with listening("neon://other.local") as listener:
        assert "other.local is unknown" in listener.until_problem("no_answer")
