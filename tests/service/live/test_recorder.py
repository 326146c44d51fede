import hashlib
import json
import logging
import subprocess
import sys

import numpy as np
import pytest
import pyxdf
from hypothesis import given
from hypothesis import strategies as st

from gazestate.live import recorder as recorder_module
from gazestate.live.recorder import Recorder
from gazestate_drivers import inputs
from gazestate_drivers.errors import GazestateError, RecordingError
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.readers import read_recording
from gazestate_drivers.samples import EYELID, Block
from gazestate_drivers.simulator import Phase, Scenario, Simulation
from gazestate_drivers.source import SourceStatus
from gazestate_models.engine import Engine
from gazestate_models.model_file import default_models
from gazestate_models.settings import Settings

SOURCE = SourceStatus("a <tracker> & co", screen=Screen.resolve(ScreenHints(distance_mm=600)))


def record(folder, items, name=None):
    recorder = Recorder(folder, name, {"hop_s": 0.5}, SOURCE)
    for item in items:
        recorder.write(item)
    recorder.close()
    return recorder.path


def arrays(block):
    return block.t, block.gaze_deg, block.pupil, *block.channels.values()


def flat(items):
    """One entry a sample, compared bit by bit, whatever the cut into blocks."""
    return [
        entry
        for item in items
        for entry in (
            [
                (item.pupil_unit, *(values[i].tobytes() for values in arrays(item)))
                for i in range(len(item))
            ]
            if isinstance(item, Block)
            else [item]
        )
    ]


def noise(seed, count, unit="mm", has_eyelids=False):
    values = np.random.default_rng(seed).normal(size=(count, 8))
    values[values > 1.5] = np.nan
    t, channels = 1.7e9 + np.arange(count) / 7, {EYELID: values[:, 6:]} if has_eyelids else {}
    return Block(t, values[:, :4].reshape(-1, 2, 2), values[:, 4:6], unit, channels)


times = st.floats(-1e10, 1e10)
any_item = st.one_of(
    st.builds(
        noise,
        st.integers(0, 9),
        st.integers(0, 9),
        st.sampled_from(["mm", "px", "au"]),
        st.booleans(),
    ),
    st.builds(inputs.Marker, times, st.text()),
    st.builds(inputs.Silence, times),
    st.builds(inputs.Luminance, times, st.none() | times, st.booleans()),
    st.builds(inputs.ScreenReading, times, st.none() | times, st.integers(0, 9), st.booleans()),
    st.builds(inputs.ResetReference, times),
    st.builds(inputs.FixReference, times, times, times, st.tuples(st.tuples(times, times))),
    st.builds(
        inputs.Regions, times, st.dictionaries(st.text(), st.tuples(*[times] * 4)), st.text()
    ),
    st.builds(inputs.ScreenGeometry, times, st.just(SOURCE.screen), st.booleans()),
    st.builds(inputs.Memory, times, st.text()),
    st.builds(inputs.ModelSwap, times, st.text(), st.none() | st.binary()),
    st.builds(inputs.NewPerson, times, times, st.integers(0)),
)


@given(st.lists(any_item, max_size=12))
def test_items_come_back_in_order_and_bit_for_bit(tmp_path_factory, items):
    recording = read_recording(record(tmp_path_factory.mktemp("xdf"), items))
    assert flat(recording.items()) == flat(items)
    assert recording.settings == {"hop_s": 0.5}
    assert recording.screen == SOURCE.screen


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    settings = Settings(hop_s=0.5, dwell_s=1)
    phases = [Phase(duration_s=30, name="é\n=1"), Phase(duration_s=15, load=1, luminance_cd_m2=80)]
    simulation = Simulation(Scenario(phases=phases, rate_hz=60, report_luminance=True))
    items = [
        inputs.NewPerson(0.0, -100.0, 200),
        *(inputs.ModelSwap(0.0, m.card.state, m.archive) for m in default_models()),
        *simulation.items(step_s=0.3),
        inputs.Silence(48.0),
    ]
    engine, messages = Engine([], settings), []
    recorder = Recorder(tmp_path_factory.mktemp("xdf"), "P01", settings.model_dump(), SOURCE)
    for item in items:
        answer = engine.push(item)
        recorder.write(item, answer, engine.origin_t)
        messages += answer
    recorder.close()
    return recorder.path, items, messages


def test_a_recording_alone_gives_the_served_states_again(served):
    path, _, messages = served
    recording = read_recording(path)
    engine = Engine([], Settings(**recording.settings))
    assert [m for item in recording.items() for m in engine.push(item)] == messages
    assert any(m["states"]["workload"]["score"] for m in messages if m["type"] == "state")


def test_pyxdf_opens_it_without_complaint_and_keeps_the_times(served, caplog):
    path, items, messages = served
    with caplog.at_level(logging.WARNING):
        streams, header = pyxdf.load_xdf(path)
    assert not caplog.records
    gaze, markers, engine_inputs, states, eyelids = streams
    samples = Block.join([item for item in items if isinstance(item, Block)])
    np.testing.assert_array_equal(gaze["time_stamps"], samples.t)
    np.testing.assert_array_equal(gaze["time_series"][:, 4:6], samples.pupil)
    np.testing.assert_array_equal(eyelids["time_series"], samples.channels[EYELID])
    assert gaze["footer"]["info"]["sample_count"] == [str(len(samples))]
    assert markers["time_series"] == [["é\n=1"]]
    said = [m for m in messages if m["type"] != "marker"]
    assert [json.loads(text) for (text,) in states["time_series"]] == said
    assert states["time_stamps"].tolist() == [m["t"] - 100 for m in said]
    hashes = {json.loads(text).get("sha256") for (text,) in engine_inputs["time_series"]}
    assert hashes >= {hashlib.sha256(model.archive).hexdigest() for model in default_models()}
    about = json.loads(header["info"]["gazestate"][0])
    assert (about["name"], about["settings"]["dwell_s"]) == ("P01", 1)
    assert about["source"]["name"] == SOURCE.name


def test_one_name_never_overwrites(tmp_path):
    paths = [record(tmp_path, [inputs.Marker(0.0, str(n))], "P01") for n in range(4)]
    assert [next(read_recording(path).items()).text for path in paths] == list("0123")


@pytest.mark.parametrize("name", ["../../up", "/etc/x", "C:\\x", "", "..", "a\0b", "\u754c" * 500])
def test_a_name_stays_in_the_folder(tmp_path, name):
    assert record(tmp_path / "new", [], name).parent == tmp_path / "new"


@pytest.mark.parametrize("name", ["प्रिया शर्मा", "Zoe\u0308 B", "علی\u200cمحمد"])
def test_a_name_keeps_its_letters_in_any_script(tmp_path, name):
    assert record(tmp_path, [], name).name.startswith(name.replace(" ", "_") + "_2")


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(GazestateError, match="Cannot record in"):
        record(tmp_path / "file", [])


def test_a_newer_version_is_refused(tmp_path):
    path = record(tmp_path, [noise(0, 5)])
    path.write_bytes(path.read_bytes().replace(b'"format": 3', b'"format": 4'))
    with pytest.raises(RecordingError, match=r"version 4 .* Upgrade"):
        read_recording(path)


@pytest.mark.parametrize("zeros", [0, 1, 70_000])
def test_a_file_cut_anywhere_gives_its_beginning_also_if_zeros_follow(tmp_path, zeros):
    items = [
        noise(0, 3),
        inputs.Marker(1.0, "a"),
        noise(1, 2, has_eyelids=True),
        inputs.ResetReference(2.0),
    ]
    path = record(tmp_path, items)
    whole, lengths = path.read_bytes(), set()
    for size in range(whole.index(b"</info>") + 7, len(whole), 3):
        path.write_bytes(whole[:size] + bytes(zeros))
        got = flat(read_recording(path).items())
        assert got == flat(items)[: len(got)]
        lengths.add(len(got))
    assert lengths == {0, 3, 4, 6, 7}


def test_a_wrong_length_does_not_pass_for_the_end(tmp_path):
    path = record(tmp_path, [noise(0, 3), inputs.Marker(1.0, "a"), noise(1, 2)])
    content = bytearray(path.read_bytes())
    content[content.index(b"\3\0\2\0\0\0") - 1] = 0x7F  # before the markers' tag and stream
    path.write_bytes(content)
    with pytest.raises(RecordingError, match="damaged"):
        list(read_recording(path).items())


def test_a_fault_in_writing_is_reported(tmp_path):
    recorder = Recorder(tmp_path, None, {}, SOURCE)
    recorder.write(inputs.Silence(0.0), [{"type": "state", "t": 0.0, "states": object()}])
    recorder.close()
    assert "has stopped" in recorder.error


@given(st.data())
def test_damage_gives_items_or_a_recording_error(served, tmp_path_factory, data):
    content = bytearray(served[0].read_bytes()[:20_000])
    for _ in range(20):
        content[data.draw(st.integers(4, len(content) - 1))] = data.draw(st.integers(0, 255))
    path = tmp_path_factory.mktemp("xdf") / "damaged.xdf"
    path.write_bytes(content)
    try:
        assert all(isinstance(item, inputs.Item) for item in read_recording(path).items())
    except RecordingError as error:
        assert "damaged.xdf" in str(error)


WRITER = """
import sys, time, numpy as np
from pathlib import Path
from gazestate.live.recorder import Recorder
from gazestate_drivers.samples import Block
from gazestate_drivers.source import SourceStatus
{prepare}
recorder = Recorder(Path(sys.argv[1]), None, {{}}, SourceStatus("test"))
for n in range(6000):
    recorder.write(Block.missing((n * 10 + np.arange(10)) / 500))
    print(n * 10, flush=True)
    time.sleep(0.02)
    if recorder.error:
        recorder.write(Block.missing(np.zeros(1)))
        recorder.close()
        break
"""


def start_writer(folder, prepare=""):
    command = [sys.executable, "-c", WRITER.format(prepare=prepare), folder]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def numbered_samples(folder):
    """How many there are, after checking that both readers give all of them in order."""
    (path,) = folder.iterdir()
    t = Block.join(list(read_recording(path).items())).t
    np.testing.assert_array_equal(t, np.arange(len(t)) / 500)
    np.testing.assert_array_equal(pyxdf.load_xdf(path)[0][0]["time_stamps"], t)
    return len(t)


def test_a_killed_process_loses_at_most_a_second(tmp_path):
    with start_writer(tmp_path) as writer:
        next(line for line in writer.stdout if int(line) >= 1000)
        writer.kill()
        written = max([1000, *map(int, writer.stdout)])
    assert numbered_samples(tmp_path) >= written - 500


@pytest.mark.skipif(sys.platform == "win32", reason="limits a file's size the POSIX way")
def test_a_disk_that_takes_no_more_stops_the_recording_loudly(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))"
    with start_writer(tmp_path, limit) as writer:
        _, log = writer.communicate()
    assert writer.returncode == 0
    assert log.count("has stopped: File too large") == 1
    assert numbered_samples(tmp_path) > 0


def test_a_stalled_disk_does_not_fill_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "FLUSH_S", 3600)
    monkeypatch.setattr(recorder_module, "MAX_WAITING_ITEMS", 5)
    recorder = Recorder(tmp_path, None, {}, SOURCE)
    for n in range(6):
        assert recorder.error is None
        recorder.write(inputs.Silence(n))
    assert "does not keep up" in recorder.error
    recorder.close()
