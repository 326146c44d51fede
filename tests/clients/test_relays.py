"""The relays, between a stand-in for the vendor's module and the real daemon."""

import json
import shutil
import signal
import subprocess

import numpy as np
import pytest

from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.readers import read_recording
from gazestate_drivers.samples import EYELID, EYES, Block
from tests.clients.remote import CSHARP, HERE, beside_the_client, compiled
from tests.daemon import PATIENCE_S, Daemon, environment, receive, wait_for
from tests.tracker import simulated_block
from tests.web.helpers import ROOT, force, lines_of, markers

SCREEN = Screen.resolve(ScreenHints())


@pytest.fixture
def block():
    """Each eye is lost for a while, and then both."""
    block = simulated_block(2, 120)
    for eye, lost in enumerate((slice(20, 60), slice(40, 80))):
        block.gaze_deg[lost, eye] = block.pupil[lost, eye] = np.nan
    return block


@pytest.fixture
def daemon(tmp_path):
    with Daemon("push:", "--record", tmp_path / "files") as daemon:
        yield daemon


def shares_of_the_screen(block):
    return SCREEN.to_px(block.gaze_deg) / SCREEN.size_px


def assert_arrives(stream, block, unit):
    parts = []
    while sum(len(part["t"]) for part in parts) < len(block):
        parts.append(receive(stream, "samples"))

    def column(name):
        return np.array([value for part in parts for value in part[name]], float)

    assert {part["pupil_unit"] for part in parts} == {unit}
    np.testing.assert_allclose(column("t"), block.t - block.t[0], atol=1e-3)
    for index, eye in enumerate(EYES):
        gaze_deg = np.c_[column(f"{eye}_x_deg"), column(f"{eye}_y_deg")]
        np.testing.assert_allclose(gaze_deg, block.gaze_deg[:, index], atol=0.01)
        np.testing.assert_allclose(column(f"{eye}_pupil"), block.pupil[:, index], atol=0.01)


@pytest.mark.parametrize("has_eyelids", [True, False])
def test_tobii(daemon, block, has_eyelids, tmp_path):
    block.channels[EYELID][50:60, 0] = np.nan
    block.pupil[np.arange(len(block)) % 3 > 0] = np.nan  # as an X3-120 gives it
    samples = []
    signals = (block.t, shares_of_the_screen(block), block.pupil, block.channel(EYELID))
    for t, points, pupils, lids in zip(*signals, strict=True):
        gaze, openness = ({"device_time_stamp": round(1e6 * (t + 86_400))} for _ in range(2))
        for eye, point, pupil, lid in zip(EYES, points, pupils, lids, strict=True):
            gaze[f"{eye}_gaze_point_on_display_area"] = point.tolist()
            gaze[f"{eye}_gaze_point_validity"] = int(np.isfinite(point[0]))
            gaze[f"{eye}_pupil_diameter"] = pupil
            gaze[f"{eye}_pupil_validity"] = int(np.isfinite(pupil))
            openness[f"{eye}_eye_openness_value"] = np.nan_to_num(lid)
            openness[f"{eye}_eye_validity"] = int(np.isfinite(lid))
        samples += [("eyetracker_eye_openness_data", openness)] * has_eyelids
        samples.append(("eyetracker_gaze_data", gaze))
    (tmp_path / "samples.json").write_text(json.dumps(samples))
    shutil.copy(HERE / "stand_ins/tobii_research.py", tmp_path)
    command = beside_the_client(ROOT / "examples/relay_tobii.py", tmp_path)
    options = {"cwd": tmp_path, "env": environment({"GAZESTATE_URL": daemon.url}), "text": True}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        daemon.subscribe("samples") as stream,
        subprocess.Popen(command, **options, **pipes) as run,
    ):
        try:
            wait_for(lambda: daemon.status()["clients"] == 2)
            print(file=run.stdin, flush=True)
            assert_arrives(stream, block, "mm")
            run.send_signal(signal.SIGINT)
            said, _ = run.communicate(timeout=PATIENCE_S)
        finally:
            run.kill()
    assert (run.returncode, said.split()[-3:]) == (0, ["--screen-mm", "527x296", "unsubscribed"])
    daemon.http.delete("/v1/recording").raise_for_status()
    (path,) = (tmp_path / "files").iterdir()
    got = Block.join([item for item in read_recording(path).items() if isinstance(item, Block)])
    expected = block.channel(EYELID) if has_eyelids else np.nan
    np.testing.assert_allclose(got.channel(EYELID), expected, atol=1e-4)


@pytest.mark.parametrize("binocular", [True, False])
def test_iohub(daemon, block, binocular, tmp_path):
    if not binocular:
        block.gaze_deg[:, 0] = block.pupil[:, 0] = np.nan
    block.pupil[:] *= 10
    # ioHub has 0 for all that is lost, y upwards, and the pupil's area.
    points = np.nan_to_num((shares_of_the_screen(block) - 0.5) * (16 / 9, -1))
    events = [{"type": 53, "device_time": 0.0}]  # the start of a fixation
    for t, point, area in zip(block.t, points, np.nan_to_num(block.pupil**2), strict=True):
        status = 20 * (binocular and not area[0]) + 2 * (not area[1])
        events.append({"type": 52 if binocular else 51, "device_time": 900 + t, "status": status})
        for index, prefix in [(0, "left_"), (1, "right_")] if binocular else [(1, "")]:
            names = (prefix + name for name in ("gaze_x", "gaze_y", "pupil_measure1"))
            events[-1] |= dict(zip(names, (*point[index], area[index]), strict=True), eye=22)
    (tmp_path / "samples.json").write_text(json.dumps(events))
    shutil.copy(ROOT / "examples/relay_iohub.py", tmp_path)
    command = beside_the_client(HERE / "stand_ins/iohub_experiment.py", tmp_path)
    with daemon.subscribe("samples") as stream:
        env = environment({"GAZESTATE_URL": daemon.url})
        subprocess.run(command, cwd=tmp_path, env=env, check=True, timeout=PATIENCE_S)
        assert_arrives(stream, block, "au")


def test_the_unity_example(daemon, tmp_path):
    command = compiled(tmp_path, CSHARP / "AdaptiveHints.cs", HERE / "stand_ins/Unity.cs")
    with lines_of([*command, daemon.url]) as next_line:
        force(daemon, "workload", "high")
        assert next_line() == "hidden"
        daemon.http.delete("/v1/force")
        assert next_line() == "shown"
        wait_for(lambda: {"hints hidden", "hints shown"} <= markers(daemon).keys())
