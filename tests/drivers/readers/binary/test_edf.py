import shutil

import numpy as np
import pytest

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.native import edf
from gazestate_drivers.readers import find_recordings, read_rows
from gazestate_drivers.readers.eyelink_messages import LATE, TRACKERS_OWN
from gazestate_drivers.samples import EYES
from tests import needs
from tests.drivers.readers import made
from tests.drivers.readers.binary.made import read, real_edf


@pytest.mark.parametrize(("name", "true_s"), [("test_raw", 115.2), ("test_raw_binocular", 235.6)])
def test_it_agrees_with_eyelinkio_and_keeps_the_true_times(name, true_s):
    theirs = needs.module("eyelinkio").read_edf(real_edf(name))
    recording, block, markers = read(real_edf(name))

    columns = dict(zip(theirs["info"]["sample_fields"], theirs["samples"], strict=True))
    gaze_px = recording.screen.to_px(block.gaze_deg)
    for index, eye in enumerate(EYES):
        end = f"_{eye}" if "binocular" in name else ""
        if not end and eye == "right":
            assert np.isnan(block.pupil[:, index]).all() and np.isnan(gaze_px[:, index]).all()
            continue
        area = np.where(columns[f"ps{end}"] > 0, columns[f"ps{end}"], np.nan)
        np.testing.assert_allclose(np.pi * (block.pupil[:, index] / 2) ** 2, area)
        their_px = np.column_stack([columns[f"xpos{end}"], columns[f"ypos{end}"]])
        np.testing.assert_allclose(gaze_px[:, index], their_px + 0 * area[:, None], atol=1e-6)

    assert (recording.format, recording.dropped.total()) == ("EyeLink EDF", 0)
    assert [*recording.screen.size_px] == [*theirs["info"]["screen_coords"]]
    assert block.t[-1] - block.t[0] == pytest.approx(true_s, abs=0.1)
    assert theirs["times"][-1] < true_s - 30

    # Theirs are on the clock without gaps, and as they were sent, before any offset.
    sent = [
        (t, *LATE.findall(text.decode().rstrip())[0]) for t, text in theirs["discrete"]["messages"]
    ]
    own = [each for each in sent if each[2] and not TRACKERS_OWN.match(each[2])]
    their_t, late_ms, texts = zip(*sorted(own, key=lambda each: each[2]), strict=True)
    our_t, our_texts = zip(*sorted(markers, key=lambda each: each[1]), strict=True)
    sent_t = np.add(our_t, [int(ms or 0) / 1e3 for ms in late_ms])
    assert our_texts == texts
    np.testing.assert_allclose(np.interp(sent_t, block.t, theirs["times"]), their_t, atol=1e-6)


def test_trial_variables_are_columns():
    trials = {
        trial
        for rows in read_rows(real_edf("test_raw_binocular"))
        for trial in rows.columns["trial"]
    }
    assert len(trials - {None}) == 15


def test_at_2000_hz_every_other_sample_is_half_a_millisecond_later():
    samples = np.zeros(4, needs.module("eyelinkio.edf._edf2py").FSAMPLE)
    samples["time"], samples["flags"] = [7, 7, 8, 8], [0x4400, 0x4402] * 2
    stretch = edf._stretch(samples, is_area=True)
    assert stretch.t_ms.tolist() == [7, 7.5, 8, 8.5]
    assert np.isnan(stretch.size).tolist() == [[True, False]] * 4


@pytest.mark.parametrize("kept_bytes", [20, 2000, 700_000])
def test_a_file_that_is_cut_short_is_refused(tmp_path, kept_bytes):
    (tmp_path / "a.edf").write_bytes(real_edf("test_raw").read_bytes()[:kept_bytes])
    with pytest.raises(RecordingError, match=r"a\.edf: this EDF file is damaged or cut short"):
        read(tmp_path / "a.edf")


def test_damage_within_a_file_never_passes_unnamed(tmp_path):
    outcomes, sound = set(), real_edf("test_raw").read_bytes()
    for seed in range(4):
        at, noise = 300_000 * (seed + 1), np.random.default_rng(seed).bytes(500)
        path = tmp_path / f"{seed}.edf"
        path.write_bytes(sound[:at] + noise + sound[at + len(noise) :])
        try:
            outcomes.add(read(path)[0].notes[-1])
        except RecordingError as error:
            outcomes.add(str(error))
    assert all("damaged" in outcome for outcome in outcomes)


def test_a_folder_gives_each_person_once_whatever_their_names(tmp_path):
    folder = tmp_path / "Größe"
    folder.mkdir()
    for name in ("p1.edf", "Zoë.EDF"):
        shutil.copy(real_edf("test_raw"), folder / name)
    made.write(folder / "p1.asc", made.eyelink())
    (folder / "eeg.edf").write_bytes(b"0       X X X X".ljust(256) + bytes(256))
    assert [path.name for path in find_recordings(folder)] == ["Zoë.EDF", "p1.asc"]
    assert len(read(folder / "Zoë.EDF")[1]) == 66_827
