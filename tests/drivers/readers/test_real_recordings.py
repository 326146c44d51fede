"""The readers against facts that were measured on real files by other means."""

import numpy as np
import pytest
from pytest import approx

from tests.drivers.readers.made import read

NAN = np.nan
EXPORT = "pupil-core/v3.5_monocular/exports/000"
AREA_285 = 2 * np.sqrt(285 / np.pi)

# Samples, seconds, rate by the median step, markers, pupil unit, median left and right pupil
FACTS = {
    "smi/red250mobile_idfconverter_binocular.tsv": (15925, 553.4, 250, 12, "mm", 3.26, 3.07),
    "smi/hispeed500_begaze_left.txt": (6928, 13.9, 500, 1, "px", 37, NAN),
    "smi/red120_idfconverter_pupil_px.txt": (1296, 41.0, 119.6, 2, "px", 11.73, 11.95),
    "smi/red500_idfconverter_heavy_loss.txt": (4651, 12.2, 500, 0, "mm", 3.22, 3.08),
    "smi/red250_begaze_no_pupil.txt": (742, 3.0, 250, 1, None, NAN, NAN),
    # The median of all rows is 4.0, which is the placeholder that the Blink rows carry.
    "smi/glasses_begaze_flat_table.csv": (3717, 61.7, 60, 0, "mm", NAN, 3.5),
    "smi-udp/et_spl_23_fields.txt": (2298, None, 59.5, 0, "mm", 4.07, 4.08),
    "smi-udp/et_spl_red500_x32.txt": (3437, 6.9, 500, 0, "px", 14.8, 14.8),
    "pupil-core/v3.5_monocular/pupil.pldata": (2984, 25.2, None, 0, "mm", NAN, 4.68),
    "pupil-core/v3.5_monocular/gaze.pldata": (2984, 25.2, None, 0, None, NAN, NAN),
    "pupil-core/v3.5_monocular": (approx(2984, abs=10), 25.25, None, 0, "mm", NAN, 4.68),
    f"{EXPORT}/pupil_positions.csv": (1342, 11.4, None, 0, "mm", NAN, 4.84),
    f"{EXPORT}/gaze_positions.csv": (1356, 11.5, None, 0, None, NAN, NAN),
    EXPORT: (1342, 11.4, None, 0, "mm", NAN, 4.84),
    "pupil-core/v1.16_binocular": (1239, 10.0, 124, 0, "mm", 5.06, 4.80),
    "pupil-core/binocular_3d_gaze_positions.csv": (2054, 6.9, None, 0, None, NAN, NAN),
    "neon": (4000, 20.0, 200, 0, "mm", 3.19, 3.29),
    "xdf/vr_headset_gaze.xdf": (2192, 30.5, 72, 46, None, NAN, NAN),
    "other/eyelink_binocular.asc": (368, 0.37, 1000, 14, "au", AREA_285, None),
    "other/tobii_pro_lab.tsv": (1777, 5.9, 300, 2, "mm", 2.88, 2.95),
}

# Shares of samples without the left eye's gaze, the left pupil and the right pupil
LOSSES = {
    "smi/red250mobile_idfconverter_binocular.tsv": (None, 0.197, 0.021),
    "smi/hispeed500_begaze_left.txt": (0.031, 0.031, 1),
    "smi/red500_idfconverter_heavy_loss.txt": (None, 0.505, 0.534),
    "smi/glasses_begaze_flat_table.csv": (0.356, 1, None),
    "pupil-core/v3.5_monocular/pupil.pldata": (1, 1, 0.136),
    "neon": (0.026, 0.026, 0.026),
    "other/eyelink_binocular.asc": (0.264, 0.264, None),
    "other/tobii_pro_lab.tsv": (0.021, 0.021, 0.020),
}


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize("name", FACTS)
def test_facts(shared, name):
    samples, duration_s, rate_hz, markers, unit, *medians = FACTS[name]
    got = read(shared / "recordings" / name)
    assert (len(got.t), len(got.markers)) == (samples, markers)
    assert not got.recording.dropped
    assert duration_s is None or got.t[-1] - got.t[0] == approx(duration_s, abs=0.06)
    assert rate_hz is None or 1 / np.median(np.diff(got.t)) == approx(rate_hz, rel=0.005)
    assert unit in (None, got.unit)
    for found, median in zip(np.nanmedian(got.pupil, axis=0), medians, strict=True):
        assert median is None or found == approx(median, rel=0.01, nan_ok=True)
    lost = np.isnan([got.gaze[:, 0, 0], *got.pupil.T]).mean(axis=1)
    for found, share in zip(lost, LOSSES.get(name, ()), strict=False):
        assert share is None or found == approx(share, abs=0.002)


@pytest.mark.parametrize(
    ("name", "share"),
    [
        ("red250mobile_idfconverter_binocular.tsv", 0.018),
        ("red500_idfconverter_heavy_loss.txt", 0.562),
    ],
)
def test_smi_gaze_is_averaged_and_lost_where_it_is_zero(shared, name, share):
    x_deg = read(shared / "recordings/smi" / name).gaze[..., 0]
    assert np.isnan(x_deg).all(axis=1).mean() == approx(share, abs=0.002)
    assert np.nanmax(np.abs(x_deg[:, 0] - x_deg[:, 1])) == 0


def test_a_core_recording_and_its_export_agree(shared):
    recorded = read(shared / "recordings/pupil-core/v3.5_monocular")
    exported = read(shared / "recordings" / EXPORT)
    rows = recorded.t.searchsorted(exported.t - 1e-6)
    np.testing.assert_allclose(recorded.gaze[rows], exported.gaze)
    np.testing.assert_allclose(recorded.pupil[rows], exported.pupil)
