"""The recordings of one or more studies, with their trials and the signals that they share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gazestate_drivers import readers
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Item
from gazestate_models.card import Signal
from gazestate_models.engine.offline import with_reference
from gazestate_models.features.series import nominal_rate_hz
from gazestate_models.parallel import run_all
from gazestate_models.settings import MAX_WINDOW_S
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.people import Attribution, find_people
from gazestate_models.sittings.rest import Reference
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trials import Trial, in_order
from gazestate_models.training.data.ratings import binned, refuse_ratings
from gazestate_models.training.data.windows import window_ends

HELD_SAMPLES = 10_000_000  # 0.5 GiB, shared out among the recordings; longer ones are read again
COMMON_SHARE = 0.8  # a signal is used if this share of the recordings has it


@dataclass(frozen=True, slots=True)
class Selection:
    """Which windows to take from the recordings."""

    labelling: Labelling
    window_s: float = 10.0
    stride_s: float | None = None  # by default, windows follow each other without overlap
    labels: tuple[str, ...] = ()  # by default, all that occur
    person_pattern: str | None = None
    screen: ScreenHints = readers.NO_HINTS
    reference: Reference | None = None  # by default it is learnt as the sitting goes on
    bins: tuple[float, ...] = ()  # ratings are `low` below the first, and `high` from the last on

    def __post_init__(self) -> None:
        if not 1 <= self.window_s <= MAX_WINDOW_S:
            raise GazestateError(f"--window must be from 1 to the limit of {MAX_WINDOW_S} seconds.")
        if self.stride_s is not None and not 0.1 <= self.stride_s < float("inf"):
            raise GazestateError("--stride must be at least 0.1 seconds.")


@dataclass(frozen=True, slots=True)
class Sitting:
    """One recording of one person."""

    who: Attribution
    survey: Survey
    trials: list[Trial]
    ends: list[tuple[float, int]]  # of the windows, with the index of each one's trial
    reference: Reference | None = None
    rest_s: tuple[float, float] | None = None

    @classmethod
    def of(cls, who: Attribution, survey: Survey, selection: Selection) -> Self:
        reference, labels = selection.reference, selection.labels
        try:
            trials = selection.labelling.trials(survey, who.person)
            rest_s = reference.span(survey, trials) if reference and trials else None
            if rest_s:
                next(with_reference(survey.items, rest_s))  # which refuses a useless block
        except GazestateError as error:
            raise GazestateError(f"{who.path}: {error}") from error
        trials = binned(trials, selection.bins) if selection.bins else trials
        trials = [trial for trial in trials if trial.label in labels or not labels]
        stride_s = selection.stride_s or selection.window_s
        ends = window_ends(survey.t, trials, selection.window_s, stride_s)
        return cls(who, survey, trials, ends, reference, rest_s)

    @property
    def path(self) -> Path:
        return self.who.path

    def items(self) -> Iterator[Item]:
        """What the engine gets: the recording, with the named reference if there is one."""
        items = self.survey.items
        return with_reference(items, self.rest_s) if self.reference else items()


@dataclass(frozen=True, slots=True)
class Corpus:
    selection: Selection
    sittings: list[Sitting]
    labels: tuple[str, ...]
    notes: list[str]  # what was left out

    @classmethod
    def find(cls, paths: Sequence[Path], selection: Selection, jobs: int = 1) -> Self:
        """Each folder is a study, and so are the files given from one folder."""
        log = selection.labelling.log  # which may well lie among the recordings
        skip = [log.path] if log else []
        people = find_people(paths, selection.person_pattern, selection.screen, skip)
        notes = log.check(people) if log else []
        calls = [(who, selection, HELD_SAMPLES // len(people)) for who in people]
        sittings = run_all(_read, calls, "Reading", jobs)
        labels = _labels(sittings, selection)
        notes += [f"{each.path} has no labelled window." for each in sittings if not each.ends]
        if short := sum(len(each.trials) - len({i for _, i in each.ends}) for each in sittings):
            notes.append(f"{short} trials hold no whole window of {selection.window_s:g} s.")
        if selection.reference:
            notes.append(
                f"The pupil's reference is `{selection.reference.text}`, known from the start. "
                "A live application knows it only afterwards, and the block itself scores too well."
            )
        return cls(selection, [each for each in sittings if each.ends], labels, notes)

    @property
    def signals(self) -> frozenset[Signal]:
        counts = Counter(signal for sitting in self.sittings for signal in sitting.survey.signals)
        enough = COMMON_SHARE * len(self.sittings)
        return frozenset(signal for signal, count in counts.items() if count >= enough)

    @property
    def pupil_units(self) -> frozenset[str]:
        return frozenset(unit for sitting in self.sittings for unit in sitting.survey.pupil_units)

    @property
    def rate_hz(self) -> int:
        rates_hz = Counter(nominal_rate_hz(sitting.survey.t) for sitting in self.sittings)
        return rates_hz.most_common(1)[0][0]


def _read(who: Attribution, selection: Selection, held_samples: int) -> Sitting:
    return Sitting.of(who, Survey.read(who.path, selection.screen, held_samples), selection)


def _labels(sittings: list[Sitting], selection: Selection) -> tuple[str, ...]:
    name = selection.labelling.column or selection.labelling.name
    labelled = {trial.label for sitting in sittings for trial in sitting.trials}
    if not labelled:
        columns = ", ".join(dict.fromkeys(key for each in sittings for key in each.survey.columns))
        raise GazestateError(
            f"No {' or '.join(selection.labels) or 'label'} was found for {name!r}. Add a column "
            f"`{name}` or markers `{name}=LABEL`, or use --marker, --trials or --column"
            + (f" with one of {columns}." if columns else ".")
        )
    if not selection.labels:
        refuse_ratings([trial for sitting in sittings for trial in sitting.trials], name)
    if absent := [label for label in selection.labels if label not in labelled]:
        raise GazestateError(f"No trial is labelled {absent[0]!r}. Check --labels.")
    ordered = in_order(labelled, selection.labels)
    windowed = {sitting.trials[index].label for sitting in sittings for _, index in sitting.ends}
    for label in sorted(labelled - windowed):
        raise GazestateError(
            f"No trial labelled {label!r} has {selection.window_s:g} s of samples without a gap. "
            "Choose a shorter --window, or leave it out with --labels."
        )
    if len(labelled) < 2:
        raise GazestateError(
            f"Every trial is labelled {labelled.pop()!r}. A model needs two labels."
        )
    return ordered
