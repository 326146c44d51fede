"""EyeLink's EDF files, which give what their ASC files would."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gazestate_drivers.decoding import decoded
from gazestate_drivers.native import edf
from gazestate_drivers.readers.binary import refuse_large, require
from gazestate_drivers.readers.binary.child import in_child
from gazestate_drivers.readers.contents import Contents, Request, Rows, positive
from gazestate_drivers.readers.eyelink_messages import Messages
from gazestate_drivers.samples import Block

MAGIC = b"SR_RESEARCH"
DAMAGED = (
    "this EDF file is damaged or cut short. Copy it again from the host PC, or convert it with "
    "`edf2asc -failsafe`."
)
UNENDED = (
    "The file ends within a recording block. Unless the experiment was aborted there, it is "
    "damaged, and the rest is missing."
)


def is_of_another_kind(path: Path) -> bool:
    """EEG's European Data Format has the same ending, and may lie in the same folder."""
    if path.suffix.lower() != ".edf" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(8) == b"0       "


def read(request: Request) -> Contents:
    require(request, "EyeLink's EDF", "eyelinkio", "formats")
    refuse_large(request, [request.path], "Convert it to ASC with edf2asc.")
    file = in_child(request, edf.load, DAMAGED)
    messages = Messages(
        request,
        [(t_ms, decoded(text)) for t_ms, text in file.messages],
        [stretch.px_per_deg for stretch in file.stretches],
        file.starts_ms,
    )

    def rows() -> Iterator[Rows]:
        none = Block.missing(np.empty(0), "au")
        yield Rows(none, messages.columns(none.t), messages.markers)
        # Asked for again, so that a study does not hold all its files in memory at once.
        for stretch in in_child(request, edf.load, DAMAGED).stretches:
            block = _block(stretch, messages)
            yield Rows(block, messages.columns(block.t))

    notes = messages.notes if file.is_whole else (*messages.notes, UNENDED)
    return Contents("EyeLink EDF", rows, messages.screen, notes)


def _block(stretch: edf.Stretch, messages: Messages) -> Block:
    sizes = positive(stretch.size.astype(float))
    gaze_px = np.where(sizes[..., None] > 0, stretch.gaze_px.astype(float), np.nan)
    diameters = 2 * np.sqrt(sizes / np.pi) if stretch.is_area else sizes
    return Block(stretch.t_ms / 1e3, messages.to_deg(gaze_px), diameters, "au")
