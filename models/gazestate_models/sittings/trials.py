"""Trials, the levels that they have, and what was left out on the way to them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from statistics import median
from typing import Literal, NamedTuple
from unicodedata import normalize

from gazestate_drivers.errors import GazestateError

NAME_COLUMNS = ("trial", "trial_id", "trial_name", "trial_number", "trial_nr", "trial_index")
NO_VALUE = re.compile(r"|\.|#?n/a|na|nan|#[a-z/0]+[!?]", re.IGNORECASE)  # `none` names a control
NUMBER = re.compile(r"[-+]?(\d*[.,])?\d+([eE][-+]\d\d?)?", re.ASCII)
ACCOUNTING_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
KNOWN_ORDERS = (
    ("low", "medium", "high"),
    ("external", "internal"),
    ("rest", "easy", "medium", "hard"),
    ("rest", "task"),
)
NAMED_ENDS = 4  # more would not fit in a sentence

Flaw = Literal["no_condition", "never_ended", "void", "practice", "inner_event"]


class AmbiguityError(GazestateError):
    """Only the user can say what is meant. It concerns the whole study, and so ends the run."""


@dataclass(frozen=True, slots=True)
class Trial:
    """One label from `start_s` up to `end_s`, in seconds since the first sample."""

    start_s: float
    end_s: float
    label: str
    columns: Mapping[str, str] = field(default_factory=dict)  # all else that is known of it
    levels: Mapping[str, str] = field(default_factory=dict)  # by factor; the first is `label`
    ended_by: str = ""  # in words, unless a column or a log gave its end
    flaw: Flaw | None = None  # why it must be left out

    @property
    def task(self) -> str:
        return self.columns.get("task", "")

    @property
    def name(self) -> str:
        """What the user calls it; empty if nothing says."""
        name = next((self.columns[key] for key in NAME_COLUMNS if key in self.columns), "")
        return re.sub(r"^(\d+)\.0+$", r"\1", name)  # as pandas writes 7 in a column with gaps


class Omission(NamedTuple):
    """A trial or a file that no result includes."""

    what: Literal["trial", "file"]
    rule: Flaw | Literal["not_recorded", "copy", "empty"]
    reason: str  # a sentence that names it
    file: str
    trial: str | None = None
    start_s: float | None = None


def level_of(text: str) -> str:
    """One spelling for `2`, `2.0` and `2,0`, and empty for no value. `02` is a name, and stays."""
    plain = normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    if NO_VALUE.fullmatch(plain):
        return ""
    if not NUMBER.fullmatch(plain):
        return normalize("NFC", text.strip())
    if plain.lstrip("+-").isdigit():
        return plain
    return f"{_number(plain).normalize() + 0:f}"  # adding 0 drops the sign of -0.0


def in_order(labels: Collection[str], asked: Sequence[str] = ()) -> tuple[str, ...]:
    """As asked, else by value, with the hardest last, or by the alphabet: 2back before 10back."""
    spellings: dict[str, str] = {}
    for label in sorted(labels):
        plain = " ".join(normalize("NFKC", label).casefold().split()).rstrip(".")
        if (other := spellings.setdefault(plain, label)) != label:
            raise GazestateError(
                f"The labels {other!r} and {label!r} differ only in letter case, spacing or a "
                "full stop. Spell them alike."
            )
        if ACCOUNTING_NEGATIVE.fullmatch(label) and any(map(NUMBER.fullmatch, labels)):
            raise GazestateError(f"The label {label!r} may be a negative number. Write as in -5.")
    if asked:
        return tuple(label for label in dict.fromkeys(map(level_of, asked)) if label in labels)
    for known in KNOWN_ORDERS:
        if spellings.keys() <= set(known):
            return tuple(spellings[word] for word in known if word in spellings)
    numbers = sorted(filter(NUMBER.fullmatch, spellings.values()), key=_number)
    words = sorted(set(labels) - set(numbers), key=_with_padded_numbers)
    return (*numbers, *words)


def describe_ends(trials: Iterable[Trial]) -> str:
    """What ended the trials and how long they were; empty if columns or a log said so."""
    ended = [trial for trial in trials if trial.ended_by]
    if not ended:
        return ""
    counts = Counter(re.sub(r"\d+", "N", trial.ended_by) for trial in ended)
    ends = [f"{end} ({count})" for end, count in counts.most_common(NAMED_ENDS)]
    if len(counts) > NAMED_ENDS:
        ends.append("other markers")
    lengths_s = [trial.end_s - trial.start_s for trial in ended]
    shortest, usual, longest = (f"{round(pick(lengths_s), 1):g}" for pick in (min, median, max))
    lasted = f"{shortest} to {longest} s (median {usual} s)"
    if shortest == longest:
        lasted = f"{usual} s"
    return f"Trials were ended by {' or '.join(ends)}, and lasted {lasted}."


def _number(text: str) -> Decimal:
    return Decimal(text.replace(",", "."))


def _with_padded_numbers(text: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text), text
