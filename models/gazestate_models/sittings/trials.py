"""Trials, and how markers make them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.text.cell_values import key_of

PAIR = re.compile(r"([^\s=;]+)=([^\s;]*)")
NAME_COLUMNS = ("trial", "trial_id", "trial_name", "trial_number", "trial_nr", "trial_index")
KNOWN_ORDERS = (
    ("low", "medium", "high"),
    ("external", "internal"),
    ("rest", "easy", "medium", "hard"),
    ("rest", "task"),
)


@dataclass(frozen=True, slots=True)
class Trial:
    """One label from `start_s` up to `end_s`, in seconds since the first sample."""

    start_s: float
    end_s: float
    label: str
    columns: Mapping[str, str] = field(default_factory=dict)  # all else that is known of it

    @property
    def task(self) -> str:
        return self.columns.get("task", "")

    @property
    def name(self) -> str:
        """What the user calls it; empty if nothing says."""
        return next((self.columns[key] for key in NAME_COLUMNS if key in self.columns), "")


def in_order(labels: Collection[str], asked: Sequence[str] = ()) -> tuple[str, ...]:
    """As asked, else with the hardest last, else by the alphabet with 2back before 10back."""
    spellings: dict[str, str] = {}
    for label in sorted(labels):
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise GazestateError(
                f"The labels {other!r} and {label!r} differ only in letter case. Spell them alike."
            )
    if asked:
        return tuple(label for label in dict.fromkeys(asked) if label in labels)
    for known in KNOWN_ORDERS:
        if spellings.keys() <= set(known):
            return tuple(spellings[word] for word in known if word in spellings)
    return tuple(sorted(labels, key=lambda text: re.sub(r"\d+", lambda n: n[0].zfill(20), text)))


def pairs(text: str) -> dict[str, str]:
    """The `KEY=VALUE` words of a marker."""
    return {key_of(key): value for key, value in PAIR.findall(text)}


def from_markers(
    markers: Sequence[Marker], label_of: Callable[[str], str | None], end_s: float
) -> list[Trial]:
    """`label_of` gives a label for a marker that starts a trial, "" for an end, and else None.

    A trial is broken, and left out, if its end says `void=true` or if it starts over.
    """
    edges = [(each, label) for each in markers if (label := label_of(each.text)) is not None]
    last = Marker(max([end_s, *(each.t for each, _ in edges)]), "")
    trials = []
    for (start, label), (end, _) in pairwise([*edges, (last, "")]):
        columns = pairs(start.text) | {"marker": start.text}
        starts_over = "trial" in columns and end.text == start.text
        if label and not starts_over and pairs(end.text).get("void") != "true":
            trials.append(Trial(start.t, end.t, label, columns))
    return trials
