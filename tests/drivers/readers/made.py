"""Small made-up files in each format, and a way to look at what is read from them."""

import struct
from types import SimpleNamespace

import msgpack
import numpy as np

from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers import read_recording
from gazestate_drivers.samples import EYELID, Block


def read(path, **options):
    recording = read_recording(path, **options)
    items = list(recording.items())
    blocks = [item for item in items if isinstance(item, Block)]
    samples = Block.join(blocks)
    assert (np.diff(samples.t) > 0).all()
    return SimpleNamespace(
        recording=recording,
        items=items,
        t=samples.t,
        gaze=samples.gaze_deg,
        pupil=samples.pupil,
        lids=samples.channel(EYELID),
        unit=samples.pupil_unit,
        markers=[(round(m.t, 6), m.text) for m in items if isinstance(m, Marker)],
    )


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def folder(path, files):
    for name, content in files.items():
        write(path / name, content)
    return path


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def table(times=None):
    times = [n / 100 for n in range(50)] if times is None else times
    rows = [[t, n / 10, -1.5, 3.25, "low"] for n, t in enumerate(times)]
    return lines([["t", "left_x_deg", "left_y_deg", "left_pupil_mm", "workload"], *rows])


def smi(separator="\t", pupil="3.50", size_mm="400\t300"):
    """800 x 600 px at 400 mm: x = 800 px is 26.565 degrees."""
    head = (
        "## [iView]\n## Subject:\tsomebody\n## Calibration Area:\t800\t600\n"
        f"## Stimulus Dimension [mm]:\t{size_mm}\n## Head Distance [mm]:\t400\n## \n"
    )
    names = ["Time", "Type", "Trial"]
    names += [f"{eye} {name}" for name in ("Dia X [px]", "Mapped Diameter [mm]") for eye in "LR"]
    names += [f"{eye} POR {axis} [px]" for eye in "LR" for axis in "XY"]
    rows = [
        [5_000_000, "MSG", 1, f'# Message: a 5" disc{separator}red'],
        [5_000_000, "SMP", 1, 14, 14, pupil, pupil, 800, 300, 800, 300],
        [5_004_000, "SMP", 1, 0, 14, 0, pupil, 400, 300, 400, 300],
        [5_008_000, "SMP", 2, 14, 14, pupil, pupil, 0, 0, 0, -1],
        [5_010_000, "MSG", 2, "# Message: end"],
        [5_012_000, "SMP", 2, 0, 0, 0, 0, 0, 0, 0, 0],
    ]
    return head + lines([names, *rows], separator)


def begaze(people=("Ann",)):
    names = ["RecordingTime [ms]", "Participant", "Trial", "Category Group", "Category Right"]
    names += ["Pupil Diameter Right [mm]", "Point of Regard Right X [px]"]
    names += ["Point of Regard Right Y [px]", "Annotation Name"]
    rows = [
        row
        for size, who in enumerate(people, 3)
        for row in (
            [10.5, who, "T1", "Eye", "Fixation", size, 960, 540, "-"],
            [12.0, who, "T1", "Annotation", "-", "-", "-", "-", "go"],
            [20.5, who, "T1", "Eye", "Blink", 4.0, 100, 100, "-"],
            [30.5, who, "T1", "Eye", "-", "-", "-", "-", "-"],
        )
    ]
    return lines([names, *rows], "\t")


def tobii(with_units=True, ticks_per_ms=1):
    """1000 x 500 px at half a millimetre each, seen from 250 mm: x = 1000 px is 45 degrees."""
    names = ["Recording timestamp [ms]", "Sensor", "Participant name", "Event", "Event value"]
    names += ["Recording resolution width [px]", "Recording resolution height [px]"]
    names += ["Eyetracker timestamp [μs]", "Pupil diameter left [mm]", "Validity left"]
    names += [f"Gaze point left {a} [DACS {unit}]" for unit in ("px", "mm") for a in "XY"]
    names += ["Eye position left Z [DACS mm]"]
    if not with_units:
        names = [n.replace("[DACS mm]", "(DACSmm)").partition(" [")[0] for n in names]
    rows = [
        [
            *(round(n * 10 / 3 * ticks_per_ms), "Eye Tracker", "Ann", "", "", 1000, 500),
            *(round(9e9 + n * 1e4 / 3), "3,125", "Invalid" if n == 2 else "Valid"),
            *(1000, 250, "500,0", "125,0", "250,0"),
        ]
        for n in range(10)
    ]
    rows.insert(4, [12 * ticks_per_ms, "", "Ann", "KeyboardEvent", "space", 1000, 500])
    rows.insert(5, [12 * ticks_per_ms, "Mouse", "Ann", "", "", 1000, 500])
    return lines([names, *rows], "\t")


def eyelink():
    return (
        "** CONVERTED FROM a.edf\n** TYPE: EDF_FILE\nMSG\t90 DISPLAY_COORDS 0 0 799 599\n"
        "MSG\t95 !CAL done\nSTART\t100 \tRIGHT\tSAMPLES\tEVENTS\nPUPIL\tAREA\n"
        "SAMPLES\tGAZE\tRIGHT\tRATE\t2000.00\n"
        "100\t 400.0\t 300.0\t 314.159\t...\n100\t 800.0\t 300.0\t 314.159\t...\n"
        "MSG\t101 TRIALID 7\nSBLINK R 101\n101\t   .\t   .\t   0.0\t...\nEND\t102\n"
        "START\t200 \tLEFT\tSAMPLES\tEVENTS\nPUPIL\tDIAMETER\nSAMPLES\tGAZE\tLEFT\tRATE\t 500.00\n"
        "200\t 400.0\t 300.0\t 50.0\t...\n202\t 400.0\t 30"
    )


def neon(count=10):
    """Pupils are 3 + n / 1e5 mm, and sample 1 has none."""
    stamps = [1_700_000_000_000_000_000 + n * 5_000_000 for n in range(count)]
    gaze = [["timestamp [ns]", "worn", "blink id", "azimuth [deg]", "elevation [deg]"]]
    gaze += [[ns, float(n != 3), 1 if n == 2 else "", 4, 6] for n, ns in enumerate(stamps)]
    states = [["timestamp [ns]", "pupil diameter left [mm]", "pupil diameter right [mm]"]]
    states += [[ns, 3 + n / 1e5, 4] for n, ns in enumerate(stamps) if n != 1]
    events = [["timestamp [ns]", "name"], [stamps[4], "task.begin"]]
    return {
        "gaze.csv": lines(gaze),
        "3d_eye_states.csv": lines(states),
        "events.csv": lines(events),
    }


def pldata(data):
    return b"".join(msgpack.packb([datum["topic"], msgpack.packb(datum)]) for datum in data)


def core_pupils(count=10, first_3d=0):
    """Of the right eye, at 100 Hz, with neighbours swapped as the recorder leaves them."""
    data = []
    for n in range(count):
        common = {"id": 0, "timestamp": -5 + (n ^ 1) / 100, "confidence": 0.1 if n == 2 else 0.9}
        data.append({"topic": "pupil.0.2d", "method": "2d c++", "diameter": 40, **common})
        if n >= first_3d:
            data.append({"topic": "pupil.0.3d", "method": "pye3d", "diameter_3d": 4.5, **common})
    return pldata(data)


def core_export():
    names = ["gaze_timestamp", "confidence", "norm_pos_x", "norm_pos_y", "base_data"]
    names += [f"gaze_point_3d_{axis}" for axis in "xyz"]
    gaze = [[-n / 100, 1, 0.5, 0.5, f"{-n / 100}-1", 100, 0, 100] for n in (3, 2, 1)]
    pupils = [[-n / 100, 1, 1, 40, "3d c++", 3.5] for n in (3, 2, 1)]
    pupil_names = ["pupil_timestamp", "eye_id", "confidence", "diameter", "method", "diameter_3d"]
    return {
        "gaze_positions.csv": lines([names, *gaze]),
        "pupil_positions.csv": lines([pupil_names, *pupils]),
        "annotations.csv": lines([["index", "timestamp", "label"], [0, -0.02, "cue"]]),
    }


def capture():
    rows = [["ET_SPL", 9_000_000 + n * 4000, "l", 960, 540, 480, 480] for n in range(8)]
    return lines([*rows[:5], ["ET_SPL", "torn"], *rows[5:]], " ")


def xdf(*streams):
    """Each stream is (name, type, channel labels, [(t, values)]); texts make a string stream."""

    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    chunks = [b"XDF:", chunk(1, b"<info><version>1.0</version></info>")]
    for number, (name, kind, labels, samples) in enumerate(streams, 1):
        is_text = any(isinstance(values, str) for _, values in samples)
        channels = "".join(f"<channel><label>{label}</label></channel>" for label in labels)
        header = (
            f"<info><name>{name}</name><type>{kind}</type><nominal_srate>20</nominal_srate>"
            f"<channel_count>{len(labels)}</channel_count>"
            f"<channel_format>{'string' if is_text else 'double64'}</channel_format>"
            f"<desc><channels>{channels}</channels></desc></info>"
        )
        body = b"".join(
            struct.pack("<Bd", 8, t)
            + (bytes([1, len(v)]) + v.encode() if is_text else np.array(v, "<f8").tobytes())
            for t, v in samples
        )
        chunks.append(chunk(2, struct.pack("<I", number) + header.encode()))
        chunks.append(chunk(3, struct.pack("<IBI", number, 4, len(samples)) + body))
    return b"".join(chunks)


def gaze_stream(name="eyes", labels=("left_x_deg", "left_y_deg", "left_pupil_mm"), pupil=3.0):
    return name, "Gaze", labels, [(t, [1, 2, pupil]) for t in (7.0, 7.01, 7.03, 7.04)]
