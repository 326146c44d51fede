"""HDF5 files from PsychoPy's ioHub and from Titta."""

from dataclasses import replace

import polars as pl

from gazestate_drivers.inputs import Marker
from gazestate_drivers.native import hdf5
from gazestate_drivers.readers import tobii_sdk
from gazestate_drivers.readers.binary import iohub, refuse_large, require
from gazestate_drivers.readers.binary.child import in_child
from gazestate_drivers.readers.contents import Contents, Request
from gazestate_drivers.readers.text.frames import FrameSheet

MAGIC = b"\x89HDF\r\n\x1a\n"
DAMAGED = "this HDF5 file is damaged or cut short. Copy it again, once the experiment has ended."


def read(request: Request) -> Contents:
    require(request, "HDF5", "h5py", "formats")
    refuse_large(request, [request.path], "Save its samples as CSV or Parquet.")
    file = in_child(request, hdf5.load, DAMAGED)
    try:
        return iohub.read(request, file) if isinstance(file, hdf5.IoHub) else _titta(request, file)
    except KeyError as error:
        request.refuse(f"a table of this HDF5 file lacks the column {error}. Save it as CSV.")


def _titta(request: Request, file: hdf5.Titta) -> Contents:
    if not tobii_sdk.is_header({*file.gaze}):
        request.refuse("its `gaze` table holds no samples of a Tobii tracker. Save it as CSV.")
    sent = (file.messages[key] for key in ("system_time_stamp", "msg") if file.messages)
    markers = [Marker(float(t_us) / 1e6, str(text)) for t_us, text in zip(*sent, strict=True)]
    sheet = FrameSheet.of_frame(request, pl.DataFrame(file.gaze))
    return replace(tobii_sdk.read(sheet, markers), format="Titta HDF5")
