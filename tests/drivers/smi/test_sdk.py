import ctypes
import shutil

import numpy as np
import pytest

from gazestate_drivers.smi.emulator import SmiEmulator
from tests.devices import build_sdk, listening, numbered, udp_port


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_sdk(tmp_path_factory.mktemp("sdk"))


class Sdk:
    """A fresh copy of the stand-in library, with a server behind it."""

    def __init__(self, path, emulator, reply_port):
        self.emulator = emulator
        self.spec = f"red250mobile://?library={path}"
        self._library = ctypes.CDLL(str(path))
        self.set(local_server_port=emulator.port, local_own_port=reply_port)

    def variable(self, name):
        return ctypes.c_int.in_dll(self._library, name)

    def set(self, **values):
        for name, value in values.items():
            self.variable(name).value = value

    def play(self, block):
        with listening(self.spec) as listener:
            listener.until(lambda: self.emulator.has_listener)
            listener.play(self.emulator, block)
            listener.until_count(len(block))
        return listener


@pytest.fixture
def sdk(built, tmp_path):
    reply_port = udp_port()
    with SmiEmulator(0, reply_port) as emulator:
        yield Sdk(shutil.copy(built, tmp_path), emulator, reply_port)


def test_without_a_host_it_connects_locally_and_lets_go_of_the_callback_first(sdk):
    listener = sdk.play(numbered(0, 20))
    assert listener.status.device == "SMI RED250mobile at 250 Hz"
    assert (listener.samples.pupil_unit, listener.samples.pupil[0].tolist()) == ("mm", [2, 3])
    assert sdk.variable("disconnected_with_callback").value == 0


@pytest.mark.parametrize("settings", [{"device": 3}, {"device": 1, "units_per_diam": 64}])
def test_diameters_are_pixels_on_a_hi_speed_or_when_too_large_for_millimetres(sdk, settings):
    sdk.set(**settings)
    assert sdk.play(numbered(0, 20)).samples.pupil_unit == "px"


def test_a_changing_diameter_without_gaze_is_believed_and_a_stale_one_is_not(sdk):
    block = numbered(0, 30)
    block.gaze_deg[10:] = block.pupil[20:] = np.nan
    assert np.isnan(sdk.play(block).samples.pupil[:, 0]).tolist() == [False] * 20 + [True] * 10


@pytest.mark.parametrize(("mode", "size_mm"), [(1, (400, 300)), (0, (487, 274))])
def test_the_screens_size_comes_from_the_device(sdk, mode, size_mm):
    sdk.set(geometry_mode=mode)
    screen = sdk.play(numbered(0, 5)).status.screen
    assert (screen.size_mm, screen.origins["size_mm"]) == (
        pytest.approx(size_mm, abs=0.5),
        "device",
    )


@pytest.mark.parametrize(
    ("code", "problem", "remedy"),
    [(123, "port_in_use", "?listen="), (251, "refused", "licence"), (201, "no_answer", "Start")],
)
def test_return_codes_become_remedies(sdk, code, problem, remedy):
    sdk.set(refusal=code)
    with listening(sdk.spec) as listener:
        text = listener.until_problem(problem)
    assert remedy in text
    assert str(code) in text
