"""The tables of an HDF5 file from ioHub or Titta, by h5py."""

import io
import pickle
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.native import UnreadableError

Columns = dict[str, NDArray[Any]]

MAX_ROWS = 20_000_000  # 4.6 hours at 1200 Hz

_IOHUB_SAMPLES = ("BinocularEyeSampleEvent", "GazepointSampleEvent", "MonocularEyeSampleEvent")
_IOHUB_FIELD = re.compile(
    r"session_id|code|time|text|msg_offset|status|eye|(left_|right_)?(gaze_[xy]|pupil_measure.*)"
)
_TITTA_UNUSED = re.compile(r".*(track_box|trackbox|available).*")


class IoHub(NamedTuple):
    samples: list[Columns]  # a table for each kind of sample
    messages: Columns
    sessions: Columns


class Titta(NamedTuple):
    gaze: Columns
    messages: Columns


def load(path: Path) -> IoHub | Titta:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        if data := _member(file, "data_collection"):
            samples = (_table(data, f"events/eyetracker/{name}") for name in _IOHUB_SAMPLES)
            messages = _table(data, "events/experiment/MessageEvent")
            return IoHub([*filter(None, samples)], messages, _table(data, "session_meta_data"))
        if _member(file, "gaze/axis0"):
            return Titta(_frame(file, "gaze"), _frame(file, "msg"))
    raise UnreadableError(
        "this HDF5 file is neither ioHub's nor Titta's. Save its samples as CSV or Parquet."
    )


def _member(group: Any, name: str) -> Any:
    """None if there is none. HDF5 can take data from other files, which a recording never does."""
    if (member := group.get(name)) is None:
        return None
    is_borrowed = getattr(member, "external", None) or getattr(member, "is_virtual", False)
    if is_borrowed or member.file != group.file:
        raise UnreadableError(f"its `{name}` lies in another file. Save the data in one file.")
    shape = getattr(member, "shape", ())
    if shape and (shape[0] > MAX_ROWS or member.nbytes > 1000 * member.file.id.get_filesize()):
        raise UnreadableError(
            f"its `{name}` claims {shape[0]} rows, more than the file holds or than the limit of "
            f"{MAX_ROWS}. Give each part of the recording its own file."
        )
    return member


def _table(group: Any, name: str) -> Columns:
    """One of PyTables' tables. Empty if it has no rows."""
    if not (table := _member(group, name)) or not len(table):
        return {}
    rows = table.fields([*filter(_IOHUB_FIELD.fullmatch, table.dtype.names)])[()]
    return {field: np.ascontiguousarray(rows[field]) for field in rows.dtype.names}


def _frame(file: Any, name: str) -> Columns:
    """A frame in pandas' fixed format, which keeps the columns of each type in one block."""
    columns: Columns = {}
    for number in range(file[name].attrs["nblocks"] if _member(file, name) else 0):
        items, values = (_member(file, f"{name}/block{number}_{n}") for n in ("items", "values"))
        if "shape" in values.attrs:  # which stands for no rows
            return {}
        keys = [key.decode() for key in items[()]]
        columns |= zip(keys, _values(values).reshape(-1, len(keys)).T, strict=True)
    return {key: cells for key, cells in columns.items() if not _TITTA_UNUSED.fullmatch(key)}


def _values(block: Any) -> NDArray[Any]:
    import h5py

    if block.dtype == object:
        *_, cells = _InertUnpickler(io.BytesIO(block[0].tobytes())).load().state
        return np.array([str(cell) for cell in cells], object)
    # Read as they are stored, because h5py cannot convert the bit fields that hold booleans.
    values = np.empty(block.shape, block.dtype)
    block.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values, block.id.get_type())
    return values


class _Inert:
    """Stands in for a pickled array or type, and only keeps what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _scalar(dtype: _Inert, data: bytes) -> Any:
    return np.frombuffer(data, dtype.arguments[0])[0] if data else ""


class _InertUnpickler(pickle.Unpickler):
    """pandas pickles a column of text, and a pickle may run any code. This one can run none."""

    def find_class(self, module: str, name: str) -> Any:
        known = {"_reconstruct": _Inert, "ndarray": _Inert, "dtype": _Inert, "scalar": _scalar}
        if module.partition(".")[0] == "numpy" and name in known:
            return known[name]
        raise UnreadableError(
            f"it holds a Python object ({module[:40]}.{name[:40]}), which could run code if it "
            "were loaded. Save the `gaze` table as NAME.csv and the `msg` table as NAME_msg.csv."
        )
