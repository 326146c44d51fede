from datetime import time

import pytest
import xlsxwriter

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.readers import find_recordings, read_table, workbook
from tests.drivers.readers.made import read, write

SAMPLES = [["Study 3"], [], ["t_ms", "left_pupil_mm", "marker"]]
SAMPLES += [[10 * n, None if n == 1 else 3.125, 'a\t5" disc' * (n == 2)] for n in range(30)]
LOG = [["start", "end", "condition"], [900, time(0, 17, 30, 250000), "easy"], [1050, None, 2]]


def book(path, **sheets):
    with xlsxwriter.Workbook(path) as file:
        for name, rows in sheets.items():
            sheet = file.add_worksheet(name)
            sheet.set_column(0, 0, None, file.add_format({"num_format": "#,##0"}))
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    shown = (
                        file.add_format({"num_format": "mm:ss"}) if isinstance(cell, time) else None
                    )
                    sheet.write(row, column, cell, shown)
    return path


def test_each_reader_finds_its_own_sheet(tmp_path):
    path = book(tmp_path / "a.xlsx", about=[["Ann", "30"]], trials=LOG, eyes=SAMPLES, empty=[])
    got = read(path)
    assert (len(got.t), got.pupil[0, 0], got.markers) == (30, 3.125, [(0.02, 'a\t5" disc')])
    assert got.recording.format == "table, in a workbook"
    log = read_table(path, {"start"}.issubset)
    assert log.frame().rows() == [("900", "00:17:30.250", "easy"), ("1050", None, "2")]
    assert log.lines.tolist() == [2, 3]


def test_one_of_several_recordings_must_be_chosen(tmp_path):
    path = book(tmp_path / "a.xlsx", first=SAMPLES, second=SAMPLES[:13])
    with pytest.raises(RecordingError, match=r'first, second. Choose one, as in "a.xlsx#first"'):
        read(path)
    assert len(read(f"{path}#second").t) == 10


def test_a_folders_log_and_lock_are_passed_over(tmp_path):
    path = book(tmp_path / "p1.xlsx", eyes=SAMPLES)
    book(tmp_path / "trials.xlsx", trials=LOG)
    write(tmp_path / "~$p1.xlsx", "lock")
    assert find_recordings(tmp_path) == [path]


def test_a_workbook_that_is_cut_short_or_too_large_is_refused(tmp_path, monkeypatch):
    path = book(tmp_path / "a.xlsx", eyes=SAMPLES)
    with pytest.raises(RecordingError, match="damaged or has a password"):
        read(write(tmp_path / "b.xlsx", path.read_bytes()[:-300]))
    monkeypatch.setattr(workbook, "MAX_UNPACKED_MB", 0.01)
    with pytest.raises(RecordingError, match=r"unpacks to over 0\.01 MB"):
        read(path)
