import json
import socket
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from gazestate_drivers.gazepoint.emulator import GazepointEmulator
from gazestate_drivers.readers import read_recording
from gazestate_drivers.samples import Block
from gazestate_models.engine import Engine
from gazestate_models.model_file import default_models
from tests.daemon import run_command
from tests.devices import connected, listening, numbered, numbers_of


@pytest.fixture
def control():
    return GazepointEmulator(0)


def test_it_only_asks_and_enables_and_takes_the_screens_size(control):
    control.screen_px = (1280, 1024)
    with connected(control) as listener:
        control.send(numbered(0, 5))
        listener.until_count(5)
        screen = listener.status.screen
        assert listener.status.device == "Gazepoint GP3 at 60 Hz"
        assert (screen.size_px, screen.origins["size_px"]) == ((1280, 1024), "device")
    assert all(tag == "GET" or "ENABLE_SEND_" in fields["ID"] for tag, fields in control.commands)


def test_an_older_control_gives_its_pupils_in_metres(control):
    control.groups.remove("PUPILMM")
    with connected(control) as listener:
        control.send(sent := numbered(0, 50))
        np.testing.assert_allclose(listener.until_count(50).pupil, sent.pupil, atol=0.0051)


def test_records_are_read_however_tcp_cuts_them_and_missing_ones_are_counted(control):
    records = (f'<REC CNT="{n}" TIME="{n / 60}" />\r\n' for n in (1, 2, 3, 7, 8))
    data = ('<CAL ID="CALIB_START_PT" />\r\n' + "".join(records)).encode()
    with connected(control) as listener:
        listener.feed(control.send_bytes, [data[at : at + 9] for at in range(0, len(data), 9)], 1)
        assert len(listener.until_count(5)) == 5
        assert listener.status.dropped == 3


def test_a_calibration_restarts_its_clock_and_nothing_is_lost(control):
    with connected(control) as listener:
        control.send(numbered(0, 200, 60))
        listener.until_count(200)
        control.send(numbered(200, 400, 60))
        assert numbers_of(listener.until_count(400)) == list(range(400))
        assert (listener.status.clock_jumps, listener.status.dropped) == (1, 0)


def test_an_experiments_user_data_is_one_marker_even_across_a_reconnection(control):
    with connected(control) as listener:
        control.send(numbered(0, 10))
        with socket.create_connection(("127.0.0.1", control.port)) as experiment:
            experiment.sendall('<SET ID="USER_DATA" VALUE="Größe 1" />\r\n'.encode())
            assert experiment.recv(100).startswith(b"<ACK")
        control.send(numbered(10, 20, start_t=100.04))
        t = listener.until_count(20).t
        before = set(control.clients)
        for client in before:
            with suppress(OSError):  # the experiment's may have closed meanwhile
                client.connection.shutdown(socket.SHUT_RDWR)
        listener.until(lambda: not before & set(control.clients) and control.has_listener)
        control.send(numbered(20, 30, start_t=100.08))
        listener.until_count(30)
    assert [(marker.t, marker.text) for marker in listener.inputs] == [(t[10], "Größe 1")]


def test_no_marker_is_lost_doubled_or_garbled_with_its_record(control):
    lines = [
        '<REC TIME="1.00" USER="block" />',
        '<REC TIME="1.01" USER="block" />',
        '<REC TIME="1.02" LPMM="3,x" LPMMV="1" USER="garbled" />',
        '<REC TIME="1.03" USER="block" />',
        '<REC TIME="1.03" USER="same time" />',
        '<REC TIME="1.04" USER="block" />',
        '<REC TIME="1.05" USER="sent twice" />',
        '<REC TIME="1.05" USER="sent twice" />',
        '<REC TIME="1.06" USER="block" />',
        '<REC TIME="1.07" USER="cut short" LP',
        '<REC TIME="1.0',
        '<REC TIME="1.09" USER="block" />',
        '<REC TIME="1.10" USER="Größe 5 €" />',
    ]
    with connected(control) as listener:
        control.send_bytes("".join(f"{line}\r\n" for line in lines).encode("cp1252"))
        listener.until_count(8)
    assert [(marker.t, marker.text) for marker in listener.inputs] == [
        (1.0, "block"),
        (1.03, "garbled"),
        (1.04, "same time"),
        (1.05, "sent twice"),
        (1.09, "cut short"),
        (1.1, "Größe 5 €"),
    ]


def test_another_programs_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as server:
        spec = f"gazepoint://127.0.0.1:{server.getsockname()[1]}"
        with listening(spec) as listener, server.accept()[0] as client:
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n")
            assert "Control's port" in listener.until_problem("unknown_format")


def test_a_person_recorded_with_a_gazepoint_scores_as_in_analyze(control, shared, tmp_path):
    path = tmp_path / "person.parquet"
    pl.read_parquet(shared / "corpora/nback/p02.parquet").filter(pl.col("t") < 170).write_parquet(
        path
    )
    block = Block.join([item for item in read_recording(path).items() if isinstance(item, Block)])
    lines = run_command("analyze", path, check=True).stdout.splitlines()
    with connected(control) as listener:
        listener.play(control, block)
        messages = Engine(default_models()).push(listener.until_count(len(block)))

    offline, live = (
        [each["states"] for each in found if each["type"] == "state"][:660]
        for found in (map(json.loads, lines), messages)
    )
    for state in ("workload", "effort", "attention"):
        expected, got = (np.array([s[state]["score"] for s in x], float) for x in (offline, live))
        errors = np.abs(got - expected)
        print(f"gazepoint {state}: mean difference {np.nanmean(errors):.4f}")
        assert np.isfinite(errors).sum() >= max(300, 0.98 * np.isfinite(expected).sum())
        assert np.nanmean(errors) < 0.01
