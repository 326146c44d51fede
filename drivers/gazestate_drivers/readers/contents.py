"""What each format's reader hands over, before time is checked and put in order."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.column_map.changes import Timed
from gazestate_drivers.column_map.signals import is_corner
from gazestate_drivers.errors import PupilSizeError, RecordingError
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import Item
from gazestate_drivers.samples import Block, Floats, Mask

if TYPE_CHECKING:  # live samples pass through `Rows` too, and a live daemon does without polars
    import polars as pl

UNIT_COLUMN = " unit"  # each sample's pupil unit, in formats where that can change


@dataclass(frozen=True, slots=True)
class Request:
    """What a reader is asked for."""

    path: Path
    screen: ScreenHints = field(default_factory=ScreenHints)
    choice: str | None = None  # the person or stream, where the file holds several
    columns: bool = False  # whether labels and the like are wanted
    dropped: Counter[str] = field(default_factory=Counter)  # rows left out, by cause
    column_map: str = ""  # as it stands after the path's `?`
    only: frozenset[str] | None = None  # the keys of the wanted columns, if not all are
    worksheet: bytes | None = field(
        default=None, repr=False
    )  # as text, to read in the file's place

    @classmethod
    def of(cls, given: str | Path, screen: ScreenHints) -> Self:
        """`PATH#NAME?MAP`, in either order. A file's own name may hold both marks."""
        text = str(given)
        ends = [len(text), *(mark.start() for mark in reversed([*re.finditer("[#?]", text)]))]
        end = next((end for end in ends if os.path.exists(text[:end])), len(text))  # noqa: PTH110
        choice = re.search(r"#(.*?)(?=\?[^?]*=|$)", text[end:])
        column_map = text[end:].replace(choice[0] if choice else "", "", 1).removeprefix("?")
        return cls(Path(text[:end]), screen, choice and choice[1], column_map=column_map)

    def wants(self, key: str) -> bool:
        """Whether this column is to come along with the samples."""
        return self.columns and (self.only is None or key in self.only)

    def at(self, path: Path) -> Self:
        """The same request for another file of the recording."""
        return replace(self, path=path, worksheet=None)

    def pupil_kind(self, column: str) -> str:
        """The ending of the role for a size that may be an area or a diameter."""
        if not self.screen.pupil_size:
            raise PupilSizeError(
                f"{self.path}: it does not say whether `{column}` is an area or a diameter, and a "
                "wrong guess doubles or halves every effect. Add --pupil-size area or "
                "--pupil-size diameter. An EyeLink records the area unless it was set otherwise."
            )
        return "area" if self.screen.pupil_size == "area" else "au"

    def refuse(self, why: str) -> NoReturn:
        raise RecordingError(f"{self.path}: {why}")


@dataclass(frozen=True, slots=True)
class Rows:
    """A stretch of a file: samples, their other columns (as text or null), and its markers."""

    block: Block
    columns: Mapping[str, "pl.Series"] = field(default_factory=dict)
    markers: Sequence[Timed] = ()  # and light

    def take(self, which: slice | Mask | NDArray[np.intp], markers: Sequence[Timed] = ()) -> Self:
        rows = which if isinstance(which, slice) else np.arange(len(self.block))[which]
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return type(self)(self.block[which], columns, markers)

    def runs(self, name: str) -> list[tuple[int, str]]:
        """The rows at which a column's text changes, with that text; "" for an empty cell."""
        runs = self.columns[name].fill_null("").rle().struct.unnest()
        return [*zip(runs["len"].cum_sum() - runs["len"], runs["value"], strict=True)]

    def after(self, earlier: Self | None) -> Self:
        if earlier is None:
            return self
        return type(self)(
            Block.join([earlier.block, self.block]),
            {
                name: earlier.columns[name].clone().append(cells)
                for name, cells in self.columns.items()
            },
            [*earlier.markers, *self.markers],
        )


@dataclass(frozen=True, slots=True)
class Contents:
    format: str
    rows: Callable[[], Iterator[Rows]]  # in the file's own order
    screen: Screen | None = None
    notes: tuple[str, ...] = ()
    # Only for our own recordings, which go to the engine as it got them the first time.
    items: Callable[[], Iterator[Item]] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    person: str | None = None  # as in `Recording`
    events: tuple[Path, float] | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    states_scale: bool = True


def rows_of(items: Callable[[], Iterator[Item]]) -> Callable[[], Iterator[Rows]]:
    """`Contents.rows` from `Contents.items`: the part of them that a table can hold."""

    def rows() -> Iterator[Rows]:
        for item in items():
            if isinstance(item, Block):
                yield Rows(item)
            elif isinstance(item, Timed):
                yield Rows(Block.missing(np.empty(0)), markers=[item])

    return rows


def without_zeros(xy_px: Floats) -> Floats:
    """Pixels (..., 2) with NaN for the codes that mean lost gaze."""
    return np.where(is_corner(xy_px)[..., None], np.nan, xy_px)


def positive(sizes: Floats) -> Floats:
    return np.where(sizes > 0, sizes, np.nan)


def typical(values: Floats) -> float | None:
    """The median of those that are known."""
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else None


def stem_of(path: Path) -> str:
    """A file's name without its ending, which may be two, as in `p01.csv.gz`."""
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem
