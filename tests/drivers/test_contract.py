"""What every driver owes, shown against its emulator over real loopback sockets."""

import json
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from gazestate_drivers.gazepoint.emulator import GazepointEmulator
from gazestate_drivers.lsl.emulator import LslEmulator
from gazestate_drivers.pupil_labs.core_emulator import CoreEmulator
from gazestate_drivers.pupil_labs.neon_emulator import NeonEmulator
from gazestate_drivers.readers import read_recording
from gazestate_drivers.samples import EYELID, Block
from gazestate_drivers.smi.emulator import SmiEmulator
from gazestate_models.engine import Engine
from gazestate_models.model_file import default_models
from tests.daemon import free_port, run_command
from tests.devices import build_sdk, listening, numbered, numbers_of, udp_port
from tests.tracker import table_columns

OVER_TCP = {"pupil-core": CoreEmulator, "neon": NeonEmulator, "gazepoint": GazepointEmulator}


class Device:
    """An emulator that can be killed and started again at the same address."""

    def __init__(self, kind, folder):
        self.kind = kind
        self.emulator = None
        port, reply_port = free_port(), udp_port()
        if kind == "lsl":
            self._make = lambda: LslEmulator(f"contract-{port}")
            self.spec = f"lsl://contract-{port}"
        elif kind in OVER_TCP:
            self._make = lambda: OVER_TCP[kind](port)
            self.spec = f"{kind}://127.0.0.1:{port}"
        else:
            port = udp_port()
            self._make = lambda: SmiEmulator(port, reply_port)
            self.spec = f"{kind}://127.0.0.1:{port}?listen={reply_port}"
        if kind == "red250mobile":
            self.spec += f"&library={build_sdk(folder)}"

    def start(self, listener):
        self.emulator = self._make()
        listener.until(lambda: self.emulator.has_listener)

    def kill(self):
        if self.emulator:
            self.emulator.close()
        self.emulator = None

    def send_garbage(self, t):
        """Returns how many of the packets can reach the driver."""
        emulator = self.emulator
        if self.kind == "pupil-core":
            emulator.send_frames(b"pupil.0.3d", b"\xc1\xff\x00")
            emulator.send_frames(b"gaze.3d.01.", b"\x81\xa1a\x01")
            emulator.send_frames(b"pupil.1.3d")
            return 3
        if self.kind == "neon":
            emulator.send_payload(t, b"an unknown payload")
            emulator.send_datagram(b"\xff\x00")
            return 2
        if self.kind == "gazepoint":
            emulator.send_bytes(b'\x00\xfe\r\n<REC TIME="soon" />\r\n<REC TIME="1" LPMM="3\r\n')
            return 3
        if self.kind == "lsl":  # TCP and liblsl's framing let only senseless values through
            emulator.send(numbered(0, 1, start_t=np.inf))
            emulator.send(numbered(0, 1, start_t=t + 1e6))
            return 2
        emulator.send_datagram(b"\x00\xfe\x9c\x01")
        emulator.send_datagram(b"ET_SPL 12 b 1 2")
        emulator.send_datagram(b"ET_SPL 1 b 1 1 1 1 64 64 64 64 -31 31 0 0 650 650")  # its time
        return 1 if self.kind == "red250mobile" else 3


@pytest.fixture(params=["iviewx", "red250", "red250mobile", "lsl", *OVER_TCP])
def device(request, tmp_path):
    device = Device(request.param, tmp_path)
    yield device
    device.kill()


@pytest.fixture
def listen(device):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(listening(device.spec))


def test_numbered_samples_arrive_complete_and_in_order_through_garbage(device, listen):
    listener = listen()
    device.start(listener)
    sent = numbered(0, 1000)
    sent.pupil[400:430] = sent.gaze_deg[400:430] = np.nan

    listener.play(device.emulator, sent[:600])
    garbage = device.send_garbage(sent.t[599])
    listener.play(device.emulator, sent[600:])
    got = listener.until_count(1000)

    seen = np.isfinite(sent.pupil[:, 0])
    assert numbers_of(got[seen]) == numbers_of(sent[seen])
    assert np.isnan(got.pupil[~seen]).all()
    np.testing.assert_allclose(got.gaze_deg, sent.gaze_deg, atol=0.02)
    np.testing.assert_allclose(got.t - got.t[0], sent.t - sent.t[0], atol=2e-5)
    assert (listener.status.samples, listener.status.dropped) == (1000, garbage)
    assert listener.status.clock_jumps == 0
    assert (listener.status.screen is None) == (device.kind in ("pupil-core", "neon"))  # glasses
    assert np.isnan(got.channel(EYELID)).all()  # a lost eye is no shut lid


@pytest.mark.parametrize("device", ["lsl", "neon"], indirect=True)
@pytest.mark.parametrize("open_eye", [10, 1])
def test_eyelids_arrive_also_while_the_eye_is_shut(device, listen, open_eye):
    listener = listen()
    device.start(listener)
    sent, opening = numbered(0, 300), np.ones((300, 2))
    sent.pupil[100:200] = sent.gaze_deg[100:200] = np.nan
    opening[100:200] = 0.125
    listener.play(device.emulator, replace(sent, channels={EYELID: open_eye * opening}))
    got = listener.until_count(300)
    np.testing.assert_array_equal(got.channel(EYELID), 10 * opening)
    np.testing.assert_array_equal(np.isnan(got.pupil), np.isnan(sent.pupil))


def test_it_waits_for_the_device_and_resumes_after_a_restart(device, listen):
    listener = listen()
    listener.until_problem("no_answer")
    assert not listener.status.connected
    device.start(listener)
    listener.play(device.emulator, numbered(0, 200, start_t=5000))
    listener.until_count(200)
    assert listener.status.connected

    device.kill()
    listener.until(lambda: not listener.status.connected and listener.silences)
    assert listener.status.remedy
    device.start(listener)
    listener.play(device.emulator, numbered(200, 400, start_t=0))

    assert numbers_of(listener.until_count(400)) == list(range(400))
    assert listener.status.connected
    assert (listener.status.problem, listener.status.reconnects) == (None, 1)


def test_a_device_that_answers_but_sends_nothing_is_told_from_one_without_eyes(device, listen):
    listener = listen()
    device.start(listener)
    assert "answers" in listener.until_problem("no_samples")
    listener.play(device.emulator, Block.missing(np.arange(400) / 100))
    assert "no eyes" in listener.until_problem("no_eyes")
    assert listener.status.connected


# An unbroken 57 s of a real person, at the end or the start of a file, for each state.
RECORDINGS = {
    "workload": ("recordings/smi/red250mobile_idfconverter_binocular.tsv", -1),
    "attention": ("corpora/videos/p02.parquet", 0),
}


@pytest.fixture(scope="module", params=RECORDINGS)
def real_recording(request, shared, tmp_path_factory):
    """The state, the samples, and the scores that `analyze` gives for them."""
    name, end = RECORDINGS[request.param]
    items = read_recording(shared / name).items()
    block = Block.join([item for item in items if isinstance(item, Block)])
    block = block[np.abs(block.t - block.t[end]) < 57]
    path = tmp_path_factory.mktemp("contract") / "person.parquet"
    pl.DataFrame(table_columns(block)).write_parquet(path)
    lines = run_command("analyze", path, check=True).stdout.splitlines()
    return request.param, block, _scores(map(json.loads, lines), request.param)


def _scores(messages, state):
    scores = [each["states"][state]["score"] for each in messages if each["type"] == "state"]
    return np.array(scores[:220], dtype=float)


def test_a_recording_scores_the_same_through_the_emulator(device, listen, real_recording):
    state, block, expected = real_recording
    listener = listen()
    device.start(listener)
    listener.play(device.emulator, block)

    messages = Engine(default_models()).push(listener.until_count(len(block)))

    errors = np.abs(_scores(messages, state) - expected)
    print(f"{device.kind} {state}: mean difference {np.nanmean(errors):.4f}")
    assert np.isfinite(errors).sum() >= max(100, 0.95 * np.isfinite(expected).sum())
    assert np.nanmean(errors) < min(0.05, np.nanstd(expected) / 4)
