"""Tells the formats apart by content, and says what to do with a file that is none of them."""

from gazestate_drivers.readers import session
from gazestate_drivers.readers.rows import Contents, Request

KNOWN = "a table with `t` and columns such as `left_pupil_mm`, or an export of SMI, Pupil Labs, EyeLink or Tobii, or XDF"


def recognise(request: Request) -> Contents:
    with request.path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(session.MAGIC) and (contents := session.read(request)):
        return contents
    from gazestate_drivers.readers import smi, table
    from gazestate_drivers.readers.sheet import Sheet, first_lines

    if head.startswith(b"PAR1"):
        return table.read(Sheet.parquet(request))
    lines = first_lines(request)
    for is_header, read in (
        (table.is_header, table.read),
        (smi.is_classic_header, smi.read_classic),
        (smi.is_flat_header, smi.read_flat),
    ):
        if sheet := Sheet.find(request, lines, is_header):
            return read(sheet)
    request.refuse("its format is not known.")
