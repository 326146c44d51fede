"""What a reader makes of a file."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Item


@dataclass(frozen=True, slots=True)
class Recording:
    """An opened recording. `path` is the file or folder, without `#NAME` and `?MAP`."""

    path: Path
    format: str  # in words
    # Each call streams the file afresh: blocks in rising time, other inputs in their places.
    items: Callable[[], Iterator[Item]]
    screen: Screen | None = None
    notes: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the engine that recorded it
    # Rows that the latest `items()` left out, by cause.
    dropped: Counter[str] = field(default_factory=Counter)
    person: str | None = None  # who the file or its dataset says that it is of
    # A BIDS table of trials, and the time on the samples' clock from which its onsets count.
    events: tuple[Path, float] | None = None
    values: Mapping[str, str] = field(default_factory=dict)  # of the person, such as their group
    states_scale: bool = False  # the format fixes the gaze's unit, so nobody can have misnamed it
