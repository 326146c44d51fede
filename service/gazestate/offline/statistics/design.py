"""Which factors vary within people and which between them, and each person's mean in each cell."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Floats
from gazestate_models.features.series import Indices


@dataclass(frozen=True)
class Design:
    """Names of columns. A factor's levels are in the order in which they first appear."""

    within: tuple[str, ...] = ()
    between: tuple[str, ...] = ()
    person: str = "person"

    @property
    def factors(self) -> tuple[str, ...]:
        return (*self.between, *self.within)


@dataclass(frozen=True)
class CellMeans:
    """One measure, for the people who have it in every cell."""

    design: Design
    value: str
    levels: dict[str, list[Any]]  # by factor
    means: Floats  # (person, level of the first factor within, of the second, ...)
    groups: Indices  # (person, factor between) the index of the level
    frame: pl.DataFrame  # the same, with a row for each person and cell
    left_out: list[Any]  # people with an empty cell, or in no group


def cell_means(trials: pl.DataFrame, value: str, design: Design) -> CellMeans:
    """The mean of each person's trials in each cell. Missing values are passed over."""
    person, factors = design.person, list(design.factors)
    placed = trials.select(person, *factors, pl.col(value).cast(pl.Float64)).drop_nulls(factors)
    levels = {name: placed[name].unique(maintain_order=True).to_list() for name in factors}
    for name, found in levels.items():
        if len(found) < 2:
            only = f"only the level `{found[0]}`" if found else "no level"
            raise GazestateError(f"`{name}` has {only}, so there is nothing to compare.")
    for name in design.between:
        memberships = placed.select(person, name).unique(maintain_order=True)[person]
        if len(twice := memberships.filter(memberships.is_duplicated())):
            raise GazestateError(
                f"{twice[0]} has more than one `{name}`, so it does not vary between people alone."
            )

    shape = [len(levels[name]) for name in design.within]
    frame = (
        placed.filter(pl.col(value).is_finite())
        .group_by(person, *factors, maintain_order=True)
        .mean()
        .filter(pl.len().over(person) == math.prod(shape))
    )
    people = frame[person].unique(maintain_order=True).to_list()
    indices = {name: _indices(frame[name], order) for name, order in levels.items()}
    rows = _indices(frame[person], people)
    means, groups = (
        np.empty((len(people), *shape)),
        np.empty((len(people), len(design.between)), int),
    )
    means[rows, *(indices[name] for name in design.within)] = frame[value].to_numpy()
    for column, name in enumerate(design.between):
        groups[rows, column] = indices[name]
    everyone, complete = trials[person].unique(maintain_order=True).to_list(), set(people)
    left_out = [each for each in everyone if each not in complete]
    return CellMeans(design, value, levels, means, groups, frame, left_out)


def _indices(cells: pl.Series, order: list[Any]) -> Indices:
    index = {each: position for position, each in enumerate(order)}
    return np.array([index[cell] for cell in cells.to_list()], np.intp)
