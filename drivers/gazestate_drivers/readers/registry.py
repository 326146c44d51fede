"""Tells the formats apart by content, and says what to do with a file that is none of them."""

from dataclasses import replace
from pathlib import Path
from typing import NoReturn, cast

from gazestate_drivers.readers import (
    bids,
    bids_layout,
    built_in,
    eyelink,
    gazepoint,
    gazestate_xdf,
    mapped,
    neon,
    pupil_core,
    smi,
    smi_capture,
    table,
    tobii,
    tobii_glasses,
    tobii_sdk,
)
from gazestate_drivers.readers.binary import edf, hdf5, neon_native
from gazestate_drivers.readers.contents import Contents, Request
from gazestate_drivers.readers.recognition import (
    File,
    Found,
    by_header,
    by_lines,
    by_magic,
    by_name,
)


def _xdf(request: Request) -> Contents:
    from gazestate_drivers.readers import xdf

    return xdf.read(request)


# The first that fits reads the file.
FORMATS = (
    by_magic(gazestate_xdf.MAGIC, lambda request: gazestate_xdf.read(request) or _xdf(request)),
    by_magic(edf.MAGIC, edf.read),
    by_magic(hdf5.MAGIC, hdf5.read),
    by_name("*.pldata", lambda request: pupil_core.read_recorded(request, [request.path])),
    by_name(bids_layout.SAMPLES, bids.read),
    mapped.by_map,
    by_lines(tobii_glasses.is_gaze_data, tobii_glasses.read),
    by_lines(
        tobii_glasses.is_of_glasses_2, lambda request: request.refuse(tobii_glasses.GLASSES_2)
    ),
    by_lines(eyelink.is_asc, eyelink.read),
    by_lines(smi_capture.is_capture, smi_capture.read),
    by_header(table.is_header, table.read, table.PERSON),
    by_header(smi.is_classic_header, smi.read_classic),
    by_header(smi.is_flat_header, smi.read_flat, smi.PEOPLE),
    by_header(tobii.is_header, tobii.read, tobii.PEOPLE, strict=False),
    by_header(pupil_core.is_export_header, pupil_core.read_export),
    by_header(neon.is_header, neon.read),
    by_header(gazepoint.is_header, gazepoint.read),
    by_header(tobii_sdk.is_header, tobii_sdk.read, table.PERSON),
    built_in.by_built_in_map,
)
# Devices whose recording is a folder. Each has `files(folder)` and `read_folder(request, paths)`.
FOLDERS = (pupil_core, neon, neon_native, tobii_glasses)
# Tests for the files that lie beside a recording and are none themselves.
COMPANIONS = (
    bids_layout.is_companion,
    edf.is_of_another_kind,
    gazepoint.is_companion,
    tobii_sdk.is_companion,
    built_in.is_companion,
)

TO_EXPORT = {
    ".idf": "SMI's binary IDF cannot be read. Export the samples as text, with IDF Converter or "
    "with BeGaze's raw data export.",
    ".edf": "it is no EyeLink file, or its beginning is damaged. EEG's EDF is another format.",
    ".zip": "it is compressed. Unpack it first.",
    ".raw": "it is one part of a Neon recording. Name the folder that holds it.",
}
KNOWN = (
    "Give a table with commas, semicolons or tabs between its cells, or one of the formats in "
    "docs/files.md."
)


def recognise(request: Request) -> Contents:
    if request.path.is_dir():
        return _folder(request)
    file = File.of(request).chosen(reader_of)
    contents = (reader_of(file) or _refuse(file)).read()
    if file.request.worksheet:
        return replace(contents, format=f"{contents.format.removeprefix('CSV ')}, in a workbook")
    return contents


def reader_of(file: File) -> Found | None:
    return next(filter(None, (fits(file) for fits in FORMATS)), None)


def _refuse(file: File) -> NoReturn:
    request = file.request
    if sheet := mapped.any_sheet(file):
        mapped.refuse(file, sheet)
    kind = "a binary file of no known format" if file.is_binary else "text in no known format"
    request.refuse(TO_EXPORT.get(request.path.suffix.lower(), f"it is {kind}. {KNOWN}"))


def device_files(folder: Path) -> list[Path]:
    """The files of the one recording that this folder is; none if it is any other folder."""
    return next(filter(None, (device.files(folder) for device in FOLDERS)), [])


def _folder(request: Request) -> Contents:
    if request.column_map:
        request.refuse("a column map is for tables. Name a table, or leave the map out.")
    if not (device := next((each for each in FOLDERS if each.files(request.path)), None)):
        request.refuse("this folder is no recording of a device. Name a file or folder inside it.")
    return cast(Contents, device.read_folder(request, device.files(request.path)))
