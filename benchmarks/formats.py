"""Reading each binary format, beside its library alone. Each run is a fresh process."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from benchmarks.processes import best_cpu_s, cpu_s
from tests.drivers.readers.binary import made

OURS = """
from gazestate_drivers.readers import read_recording
for _ in read_recording(path).items(): pass
"""
# These only load the numbers. Ours also checks the times, finds lost eyes and makes degrees.
ALONE = {
    "eyelinkio": "import eyelinkio; eyelinkio.read_edf(path)",
    "h5py": "import h5py; h5py.File(path)['data_collection/events/eyetracker/"
    "BinocularEyeSampleEvent'][()]",
    "pandas": "import pandas; [pandas.read_hdf(path, key) for key in ('gaze', 'msg')]",
    "neon_recording": "from pupil_labs import neon_recording; each = neon_recording.open(path); "
    "each.gaze, each.pupil, each.eyelid, each.worn, each.events",
}


def run(quick: bool) -> list[Figure]:
    duration_s = 300 if quick else 3600
    with tempfile.TemporaryDirectory() as name:
        folder, minutes = Path(name), f"{duration_s // 60} min"
        count = 600 * duration_s
        wobble = np.random.default_rng(0).normal(1, 0.01, count)
        values = {"gaze_x": 400 * wobble, "gaze_y": 0, "pupil_measure1": 3.5 * wobble}
        samples = made.iohub_samples(count, time=np.arange(count) / 600, **values)
        iohub = made.iohub(folder / "a.hdf5", BinocularEyeSampleEvent=samples)
        titta = made.titta(folder / "a.h5", made.titta_gaze(count), [[5_000_000, "onset"]])
        files = [
            ("EDF, real, 67 s at 1000 Hz", made.real_edf("test_raw"), "eyelinkio"),
            ("EDF, real, 200 s of two eyes", made.real_edf("test_raw_binocular"), "eyelinkio"),
            (f"ioHub, {minutes} at 600 Hz", iohub, "h5py"),
            (f"Titta, {minutes} at 600 Hz", titta, "pandas"),
            (f"Neon, {minutes}", made.neon(folder / "neon", 200 * duration_s), "neon_recording"),
        ]
        return [figure for file in files for figure in _beside_its_library(*file)]


def _beside_its_library(name: str, path: Path, library: str) -> list[Figure]:
    ours_s, alone_s = best_cpu_s(lambda: _cpu_s(OURS, path), lambda: _cpu_s(ALONE[library], path))
    return [
        Figure(f"{name}: CPU time", ours_s, "s"),
        Figure(f"{name}: against {library} alone", ours_s / alone_s, "x"),
    ]


def _cpu_s(code: str, path: Path) -> float:
    return cpu_s(sys.executable, "-c", f"import sys; path = sys.argv[1]\n{code}", path)
