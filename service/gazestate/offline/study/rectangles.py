"""The table of `--regions`: which rectangles each stimulus has."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from gazestate_drivers import readers
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Rectangle
from gazestate_models.sittings.trials import level_of

SIDES = ("left", "top", "width", "height")
SIDES_PX = tuple(f"{side}_px" for side in SIDES)
MAX_SHARE = 2.0  # of the screen; a larger number is in pixels


@dataclass(frozen=True)
class RegionTable:
    """Rectangles, each for the trials that agree with its other columns, such as `stimulus`."""

    path: Path
    keys: tuple[str, ...]
    rows: list[tuple[dict[str, str], str, Rectangle]]  # the columns to agree with, and the name
    in_pixels: bool

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise GazestateError(f"There is no table of regions {path}. Check the path.")
        piece = readers.read_table(path, lambda keys: "region" in keys)
        table = piece.frame() if piece else pl.DataFrame()
        sides = next((each for each in (SIDES_PX, SIDES) if set(each) <= set(table.columns)), None)
        if not (piece and sides):
            raise GazestateError(
                f"{path} needs the columns region, {', '.join(SIDES)}, in shares of the screen "
                f"from its top left; or {', '.join(SIDES_PX)}."
            )
        boxes = piece.numbers(*sides)
        is_whole = np.isfinite(boxes).all() and (boxes[:, 2:] > 0).all()
        if not is_whole or table["region"].has_nulls():
            raise GazestateError(f"Give each region in {path} a name, a place and a size above 0.")
        if sides == SIDES and np.abs(boxes).max() > MAX_SHARE:
            raise GazestateError(
                f"{path} holds {np.abs(boxes).max():g}, which is no share of the screen. "
                f"For pixels, name the columns {', '.join(SIDES_PX)}."
            )
        others = table.drop("region", *SIDES, *SIDES_PX, strict=False)
        rows = []
        for cells, box in zip(table.iter_rows(named=True), boxes.tolist(), strict=True):
            wanted = {key: level_of(cells[key]) for key in others.columns if cells[key]}
            rows.append((wanted, cells["region"], tuple(box)))
        return cls(path, tuple(others.columns), rows, sides == SIDES_PX)

    def rectangles(self, columns: Mapping[str, str], screen: Screen) -> dict[str, Rectangle]:
        """Those of a trial that has these columns, in shares."""
        scale = np.tile(screen.size_px, 2) if self.in_pixels else 1
        found: dict[str, Rectangle] = {}
        for wanted, name, box in self.rows:
            if all(level_of(columns.get(key, "")) == text for key, text in wanted.items()):
                if name in found:
                    raise GazestateError(f"{self.path} gives one trial two regions {name!r}.")
                found[name] = tuple(np.divide(box, scale).tolist())
        return found
