import sys

import pytest

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.readers import binary, read_recording
from gazestate_drivers.readers.binary import child, edf, hdf5
from gazestate_drivers.readers.contents import Request

FILES = {"a.edf": edf.MAGIC, "a.hdf5": hdf5.MAGIC, "a/gaze ps1.raw": b""}
MISBEHAVING = """
import ctypes, time
def crash(path): ctypes.string_at(0)
def hang(path): time.sleep(1000)
def chatter(path): print("loadEvents = 1", flush=True); return path.read_text()
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    (tmp_path / "misbehaving.py").write_text(MISBEHAVING)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("misbehaving")
    del sys.modules["misbehaving"]


def test_a_crash_or_a_hang_is_a_refusal(library, tmp_path, monkeypatch):
    request = Request(tmp_path / "misbehaving.py")
    with pytest.raises(RecordingError, match="is damaged"):
        child.in_child(request, library.crash, "it is damaged.")
    monkeypatch.setattr(child, "PATIENCE_S", 0.2)
    with pytest.raises(RecordingError, match=r"is damaged.*did not finish"):
        child.in_child(request, library.hang, "it is damaged.")


def test_what_a_library_prints_is_no_result_and_a_changed_file_is_read_again(library, tmp_path):
    for text in ("one", "three"):
        (tmp_path / "a").write_text(text)
        assert child.in_child(Request(tmp_path / "a"), library.chatter, "") == text


def made(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(FILES[name] + bytes(100))
    return tmp_path / name.partition("/")[0]


@pytest.mark.parametrize(
    ("name", "extra"), [*zip(FILES, ["formats", "formats", "neon"], strict=True)]
)
def test_without_its_extra_a_file_is_refused_with_the_command(tmp_path, monkeypatch, name, extra):
    for library in ("eyelinkio", "h5py", "pupil_labs"):
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(RecordingError, match=rf'pip install "\.\[{extra}\]"'):
        read_recording(made(tmp_path, name))


@pytest.mark.parametrize("name", FILES)
def test_a_file_over_the_limit_is_refused_unread(tmp_path, monkeypatch, name):
    monkeypatch.setattr(binary, "MAX_MB", 1e-5)
    with pytest.raises(RecordingError, match="over the limit"):
        read_recording(made(tmp_path, name))
