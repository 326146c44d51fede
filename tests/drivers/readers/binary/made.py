"""Binary recordings as their programs write them, and the real EDF files that eyelinkio ships."""

import warnings
from pathlib import Path

import numpy as np

from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers import read_recording
from gazestate_drivers.samples import EYES, Block
from tests import needs

NEON_START_NS = 1_700_000_000 * 10**9


def read(path, **options):
    """The recording, its samples, and its markers as times and texts."""
    recording = read_recording(path, ScreenHints(**options))
    items = list(recording.items())
    markers = [(item.t, item.text) for item in items if isinstance(item, Marker)]
    return recording, Block.join([item for item in items if isinstance(item, Block)]), markers


def real_edf(name):
    return Path(needs.module("eyelinkio").__file__).parent / "tests/data" / f"{name}.edf"


def iohub_samples(count=300, prefixes=("left_", "right_"), **values):
    """At 60 Hz, with every field that `values` does not set undefined, as ioHub has it."""
    own = [("gaze_x", "f4"), ("gaze_y", "f4"), ("raw_x", "f4"), ("velocity_xy", "f4")]
    own += [
        (f"pupil_measure{n}{end}", kind)
        for n in "12"
        for end, kind in (("", "f4"), ("_type", "u1"))
    ]
    fields = [("session_id", "u1"), ("time", "f8"), ("status", "u1")] + [("eye", "u1")] * (
        "" in prefixes
    )
    rows = np.zeros(
        count, fields + [(prefix + name, kind) for prefix in prefixes for name, kind in own]
    )
    rows["session_id"], rows["time"] = 1, 5 + np.arange(count) / 60
    for prefix in prefixes:
        for name in (name for name, kind in own if kind == "f4"):
            rows[prefix + name] = 9_999_999
    for name, value in values.items():
        for field in [name] if name in rows.dtype.names else [each + name for each in prefixes]:
            rows[field] = value
    return rows


def iohub(path, messages=(), sessions=("001",), **tables):
    """`messages` have a session, a time, an offset and a text."""
    message = [("session_id", "u1"), ("time", "f8"), ("msg_offset", "f4"), ("text", "S128")]
    with needs.module("h5py").File(path, "w") as file:
        data = file.create_group("data_collection")
        data["session_meta_data"] = np.array(
            [*enumerate(sessions, 1)], [("session_id", "u4"), ("code", "S256")]
        )
        data["events/experiment/MessageEvent"] = np.array([*messages], message)
        for name, rows in ({"BinocularEyeSampleEvent": iohub_samples(0)} | tables).items():
            data[f"events/eyetracker/{name}"] = rows
    return path


def titta_gaze(count=300):
    """At 600 Hz. The left eye is lost in samples 10 to 19, but its lid is not."""
    t_us = 5_000_000 + np.arange(count) * 1_000_000 // 600
    gaze, noise = (
        {"device_time_stamp": t_us + 77, "system_time_stamp": t_us},
        np.random.default_rng(0),
    )
    for eye in EYES:
        is_seen = (np.arange(count) // 10 != 1) | (eye == "right")
        values = {
            "gaze_point_on_display_area_x": 0.75, "gaze_point_on_display_area_y": 0.5,
            "gaze_origin_in_track_box_coordinates_x": 0.5, "pupil_diameter": 3.5,
        }  # fmt: skip
        for name, value in values.items():
            cells = np.where(is_seen, noise.normal(value, 1e-4, count), np.nan)
            gaze[f"{eye}_{name}"] = cells.astype("f4")
        gaze[f"{eye}_eye_openness_diameter"] = np.where(is_seen, 11, 0).astype("f4")
        gaze[f"{eye}_gaze_point_valid"] = gaze[f"{eye}_pupil_valid"] = is_seen
        gaze[f"{eye}_eye_openness_valid"] = gaze[f"{eye}_pupil_available"] = np.ones(count, bool)
    return gaze


def titta(path, gaze, messages=()):
    pd, _ = needs.module("pandas"), needs.module("tables")
    with warnings.catch_warnings(action="ignore"):  # that pandas pickles text
        pd.DataFrame.from_dict(gaze).to_hdf(path, key="gaze")
        pd.DataFrame(messages, columns=["system_time_stamp", "msg"]).to_hdf(path, key="msg")
    return path


def neon(folder, count=400, parts=1):
    """At 200 Hz, with a blink in samples 100 to 129, and the glasses off from 300 to 309."""
    folder.mkdir()
    numbers = np.arange(count)
    names = [f"pupil_diameter_{eye}_mm" for eye in EYES]
    names += [f"eyelid_{part}_{eye}" for eye in EYES for part in ("angle_top", "angle_bottom")]
    names += [f"eyelid_aperture_{eye}_mm" for eye in EYES]
    state = np.zeros(count, [(name, "<f4") for name in names])
    for eye, mm in zip(EYES, (3.5, 3.4), strict=True):
        state[f"pupil_diameter_{eye}_mm"] = mm
        state[f"eyelid_aperture_{eye}_mm"] = np.where((numbers >= 100) & (numbers < 130), 1, 10)
    (folder / "eye_state.dtype").write_text(str(state.dtype.descr))
    streams = {
        "gaze": np.column_stack([800 + numbers % 400, np.full(count, 300)]).astype("<f4"),
        "eye_state": state,
        "worn": np.where(numbers // 10 == 30, 0, 255).astype("u1"),
    }
    for part, rows in enumerate(np.array_split(numbers, parts), 1):
        for name, values in streams.items():
            values[rows].tofile(folder / f"{name} ps{part}.raw")
        for name in ("gaze", "eye_state"):
            (NEON_START_NS + 5_000_000 * rows).tofile(folder / f"{name} ps{part}.time")
    (folder / "event.txt").write_text("recording.begin\nGröße 1\n", encoding="utf-8")
    (NEON_START_NS + np.array([0, 10**9])).tofile(folder / "event.time")
    (folder / "info.json").write_text('{"data_format_version": "2.3"}')
    return folder
