"""A workbook's sheets as tab-separated text, which is then read like any other."""

import zipfile
from contextlib import suppress
from pathlib import Path

import polars as pl

from gazestate_drivers.readers.binary.child import in_child
from gazestate_drivers.readers.contents import Request

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip, and the container of .xls
MAX_UNPACKED_MB = 1000  # a sheet is held whole, in about twice the size of its XML
DAY_ZERO = r"^1899-12-3[01] "  # which a time of day or a duration counts from


def is_workbook(path: Path, head: bytes) -> bool:
    return head.startswith(MAGICS) and (path.suffix.lower() in ENDINGS or b"xl/" in head)


def sheets(request: Request) -> dict[str, bytes]:
    """The visible sheets that hold anything, by name."""
    size_bytes = request.path.stat().st_size
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(request.path) as archive:
        size_bytes = sum(part.file_size for part in archive.infolist())
    if size_bytes > MAX_UNPACKED_MB * 1e6:
        request.refuse(
            f"this workbook unpacks to over {MAX_UNPACKED_MB} MB. Save its sheet as CSV."
        )
    damaged = "this workbook is damaged or has a password. Save it again, or as CSV."
    return in_child(request, _load, damaged) or request.refuse("this workbook is empty.")


def _load(path: Path) -> dict[str, bytes]:
    """The visible sheets that hold anything, by name, as tab-separated text."""
    import fastexcel

    texts = {}
    book = fastexcel.read_excel(path.read_bytes())
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.visible == "visible" and sheet.width:
            cells = sheet.to_polars().select(pl.all().str.replace(DAY_ZERO, ""))
            texts[name] = cells.write_csv(separator="\t", include_header=False).encode()
    return texts
