"""EyeLink's ASC files, as edf2asc writes them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from gazestate_drivers.pupil_labs.scene import HEAD_RELATIVE
from gazestate_drivers.readers.contents import Contents, Request, Rows, positive
from gazestate_drivers.readers.eyelink_messages import NUMBER, Messages
from gazestate_drivers.readers.text.lines import whole_lines
from gazestate_drivers.samples import EYES, Block, Floats

OTHER_LINE = re.compile(r"\n(?!\d)([^\n]*)")  # a sample begins with its time
TELLING = re.compile(r"\n((?:MSG|START|SAMPLES|END).*)")
MESSAGE = re.compile(rf"MSG[ \t]+{NUMBER}[ \t]+(.*)")
START = re.compile(rf"START\s+{NUMBER}")
RESOLUTION = re.compile(rf"END\s.*\sRES\s+{NUMBER}\s+{NUMBER}")
BARE_SAMPLE = re.compile(r"\d+(\.\d)?(\t *(-?\d+\.\d|\.))+\t[.ICR]{3,5}\s*")  # ends in its flags
HREF_DISTANCE = 15_000  # head-referenced positions are on a plane this many units away
UNCALIBRATED = "The samples are places in the eye camera. For gaze, convert with edf2asc -sg."


def is_asc(lines: Sequence[str]) -> bool:
    is_bare = bool(BARE_SAMPLE.fullmatch(lines[0]))  # which reading refuses, with the way out
    return is_bare or any(
        re.match(r"\*\* .*(EDF|EYELINK)|START\s+\d+\s+(LEFT|RIGHT)", s) for s in lines
    )


def read(request: Request) -> Contents:
    stat = request.path.stat()
    lines = _telling_lines(request.path, stat.st_size, stat.st_mtime_ns)
    messages = Messages(
        request,
        [(float(found[1]), found[2]) for found in map(MESSAGE.match, lines) if found],
        [(float(found[1]), float(found[2])) for found in map(RESOLUTION.match, lines) if found],
        [float(found[1]) for found in map(START.match, lines) if found],
    )

    def rows() -> Iterator[Rows]:
        none = Block.missing(np.empty(0), "au")
        yield Rows(none, messages.columns(none.t), messages.markers)
        for block in _Samples(request, messages).blocks():
            yield Rows(block, messages.columns(block.t))

    position_kind = next((line.split()[1:2] for line in lines if line.startswith("SAMPLES")), [])
    if position_kind == ["HREF"]:
        return Contents("EyeLink ASC", rows, notes=(HEAD_RELATIVE,))
    if position_kind == ["PUPIL"]:
        return Contents("EyeLink ASC", rows, notes=(UNCALIBRATED,))
    return Contents("EyeLink ASC", rows, messages.screen, messages.notes)


@lru_cache(maxsize=1)  # a command opens its file several times
def _telling_lines(path: Path, *_version: int) -> list[str]:
    """A pass of its own, since a message may date itself back and the scale follows the samples."""
    return [line for text in whole_lines(Request(path)) for line in TELLING.findall(f"\n{text}")]


class _Samples:
    """Each recording block of the file announces its own eyes and units."""

    def __init__(self, request: Request, messages: Messages) -> None:
        self._request = request
        self._messages = messages
        self._eyes: list[int] = []
        self._position_kind = "GAZE"
        self._is_area = True
        self._at_2000_hz = False
        self._last_ms = np.nan

    def blocks(self) -> Iterator[Block]:
        for source in whole_lines(self._request):
            whole = source.rpartition("\n")[0]  # an unended last sample was cut short
            for part in (f"\n{part}" for part in re.split(r"\n(?=START\s)", whole)):
                parts = OTHER_LINE.split(part)
                for line in parts[1::2]:
                    self._announce(line.split())
                if samples := "".join(parts[::2]):
                    yield self._block(self._numbers(samples))

    def _announce(self, words: list[str]) -> None:
        match words:
            case ["START", *rest]:
                self._eyes = [eye for eye, name in enumerate(EYES) if name.upper() in rest]
            case ["PUPIL", kind]:
                self._is_area = kind == "AREA"
            case ["SAMPLES", kind, *rest]:
                self._position_kind, self._at_2000_hz = kind, "2000.00" in rest

    def _block(self, values: Floats) -> Block:
        t_ms, eyes = values[:, 0], values[:, 1:].reshape(len(values), -1, 3)
        if self._at_2000_hz:  # whole milliseconds come twice each
            t_ms = t_ms + 0.5 * (np.diff(t_ms, prepend=self._last_ms) == 0)
            self._last_ms = values[-1, 0]
        block = Block.missing(t_ms / 1e3, "au")
        sizes = positive(eyes[..., 2])
        # Without a pupil there is no gaze, whatever number `edf2asc -miss` puts in its place.
        positions = np.where(eyes[..., 2:] > 0, eyes[..., :2], np.nan)
        block.gaze_deg[:, self._eyes] = self._degrees(positions)
        block.pupil[:, self._eyes] = 2 * np.sqrt(sizes / np.pi) if self._is_area else sizes
        return block

    def _degrees(self, positions: Floats) -> Floats:
        if self._position_kind == "HREF":
            return np.asarray(np.degrees(np.arctan2(positions, HREF_DISTANCE)))
        if self._position_kind == "PUPIL":
            return np.full_like(positions, np.nan)
        return self._messages.to_deg(positions)

    def _numbers(self, samples: str) -> Floats:
        if not self._eyes:
            self._request.refuse(
                "no START line says which eyes these EyeLink samples are of, or in what unit. "
                "Name the EDF file, or run edf2asc again with both samples and events."
            )
        if re.match(r"\n.*\S +\S", samples):  # blanks in place of edf2asc's tabs
            samples = re.sub("[ \t]+", "\t", samples)
        names = ["t", *(f"{eye}{value}" for eye in self._eyes for value in "xyp")]
        try:
            return pl.read_csv(
                "\t".join(names).encode() + samples.encode().translate(None, b" "),
                separator="\t",
                quote_char=None,
                schema=dict.fromkeys(names, pl.Float64),
                null_values=".",
                truncate_ragged_lines=True,
            ).to_numpy()
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition(" as dtype")[0].partition("\n")[0][:80]
            self._request.refuse(f"a sample is damaged ({cause}). Convert the EDF file again.")
