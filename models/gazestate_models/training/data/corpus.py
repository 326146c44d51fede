"""The recordings of one or more studies, with their trials and the signals that they share."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import polars as pl

from gazestate_drivers import readers
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.samples import Floats
from gazestate_models.card import Signal
from gazestate_models.features.series import nominal_rate_hz
from gazestate_models.parallel import run_all
from gazestate_models.settings import MAX_WINDOW_S
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.people import Attribution, Roster, check_namesakes
from gazestate_models.sittings.rest import RestBlock
from gazestate_models.sittings.sitting import Part, Sitting
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trials import (
    AmbiguityError,
    Omission,
    describe_ends,
    in_order,
    level_of,
)
from gazestate_models.training.data.ratings import BINS, binned, refuse_ratings
from gazestate_models.training.data.windows import labelled_windows

HELD_SAMPLES = 10_000_000  # 0.5 GiB, shared out among the recordings; longer ones are read again
COMMON_SHARE = 0.8  # so that a few one-eyed recordings do not cost everybody a signal


@dataclass(frozen=True, slots=True)
class Selection:
    """Which windows to take from the recordings."""

    labelling: Labelling
    window_s: float = 10.0
    stride_s: float | None = None  # by default, windows follow each other without overlap
    labels: tuple[str, ...] = ()  # by default, all that occur
    person_pattern: str | None = None
    screen: ScreenHints = readers.NO_HINTS
    reference: RestBlock | None = None  # by default it is learnt as the sitting goes on
    bins: tuple[float, ...] = ()  # ratings are `low` below the first, and `high` from the last on

    def __post_init__(self) -> None:
        if not 1 <= self.window_s <= MAX_WINDOW_S:
            raise GazestateError(f"--window must be from 1 to the limit of {MAX_WINDOW_S} seconds.")
        if self.stride_s is not None and not 0.1 <= self.stride_s < float("inf"):
            raise GazestateError("--stride must be at least 0.1 seconds.")

    @property
    def wanted(self) -> tuple[str, ...]:
        """The labels to keep; none means all."""
        return tuple(map(level_of, self.labels)) or (BINS if self.bins else ())


@dataclass(frozen=True, slots=True)
class Corpus:
    selection: Selection
    sittings: list[Sitting]
    labels: tuple[str, ...]
    windows: pl.DataFrame  # as `labelled_windows` gives them
    recordings: list[Attribution] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, sittings: list[Sitting], selection: Selection, labels: Sequence[str]) -> Self:
        """With the windows of the trials that have one of these labels."""
        stride_s = selection.stride_s or selection.window_s
        windows = labelled_windows(sittings, labels, selection.window_s, stride_s)
        return cls(selection, sittings, tuple(labels), windows)

    @classmethod
    def find(cls, paths: Sequence[Path], selection: Selection, jobs: int = 1) -> Self:
        """Each folder is a study, and so are the files given from one folder."""
        labelling = selection.labelling
        roster = Roster.find(paths, selection.person_pattern, selection.screen, labelling.tables)
        omissions = list(roster.omissions)
        notes = labelling.log.check(roster.recordings) if labelling.log else []
        by_sitting = defaultdict(list)
        for who in roster.recordings:
            by_sitting[who.study, who.person].append(who)
        held_samples = HELD_SAMPLES // len(roster.recordings)
        calls = [(own, selection, held_samples) for own in by_sitting.values()]
        sittings = []
        for sitting, own_omissions, own_notes in run_all(_read, calls, "Reading", jobs):
            sittings.append(sitting)
            omissions += own_omissions
            notes += own_notes

        labels = _labels(sittings, selection)
        everybody = cls.of(sittings, selection, labels)
        everybody._refuse_labels_without_windows()
        notes += everybody._notes()
        usable = [sittings[number] for number in everybody.windows["sitting"].unique().sort()]
        used = {(sitting.study, sitting.person) for sitting in usable}
        return replace(
            cls.of(usable, selection, labels),
            recordings=[who for who in roster.recordings if (who.study, who.person) in used],
            omissions=omissions,
            notes=list(dict.fromkeys(notes)),
        )

    @property
    def studies(self) -> list[str]:
        return sorted({sitting.study for sitting in self.sittings})

    @property
    def signals(self) -> frozenset[Signal]:
        counts = Counter(signal for sitting in self.sittings for signal in sitting.signals)
        enough = COMMON_SHARE * len(self.sittings)
        return frozenset(signal for signal, count in counts.items() if count >= enough)

    @property
    def pupil_units(self) -> frozenset[str]:
        return frozenset(unit for sitting in self.sittings for unit in sitting.pupil_units)

    @property
    def rate_hz(self) -> int:
        rates_hz = Counter(nominal_rate_hz(sitting.t) for sitting in self.sittings)
        return rates_hz.most_common(1)[0][0]

    def ends_s(self, sitting_number: int) -> Floats:
        return self.windows.filter(sitting=sitting_number)["end_s"].to_numpy()

    def _refuse_labels_without_windows(self) -> None:
        if lacking := sorted(set(self.labels) - set(self.windows["label"])):
            raise GazestateError(
                f"No trial labelled {lacking[0]!r} has {self.selection.window_s:g} s of samples "
                "without a gap. Choose a shorter --window, or leave it out with --labels."
            )
        if len(self.labels) < 2:
            raise GazestateError(
                f"Every trial is labelled {self.labels[0]!r}. A model needs two labels."
            )

    def _notes(self) -> Iterator[str]:
        trials = [t for each in self.sittings for t in each.trials if t.label in self.labels]
        if ends := describe_ends(trials):
            yield ends
        windowed = set(self.windows["sitting"])
        for number, sitting in enumerate(self.sittings):
            if number not in windowed:
                yield f"{sitting.person} has no labelled window."
        if short := len(trials) - self.windows.n_unique(["sitting", "trial"]):
            yield f"{short} trials hold no whole window of {self.selection.window_s:g} s."
        if self.selection.reference:
            yield (
                f"The pupil's reference is `{self.selection.reference.text}`, known from the "
                "start. A live application knows it only afterwards, and the block itself scores "
                "too well."
            )


def _read(
    recordings: list[Attribution], selection: Selection, held_samples: int
) -> tuple[Sitting, list[Omission], list[str]]:
    """One person's sitting, what is left out of it, and what there is to say."""
    parts, omissions, notes = [], [], []
    for who in recordings:
        survey = Survey.read(who.path, selection.screen, held_samples)
        with _naming(who.path):
            trials, own_omissions, own_notes = selection.labelling.find(survey, who.person)
        omissions += own_omissions
        notes += own_notes
        if not trials and len(recordings) > 1:
            notes.append(f"{who.path} has no trials.")
        parts.append(Part(survey, binned(trials, selection.bins) if selection.bins else trials))
    check_namesakes(zip(recordings, (part.trials for part in parts), strict=True))
    if log := selection.labelling.log:
        names = [trial.name for part in parts for trial in part.trials]
        omissions += log.unrecorded(recordings, names + [each.trial or "" for each in omissions])
    rest_block = selection.reference if any(part.trials for part in parts) else None
    with _naming(recordings[0].path):
        sitting = Sitting(recordings[0].person, parts, rest_block, recordings[0].study)
        if rest_block:
            _ = sitting.hindsight  # which refuses a block with too little pupil
    return sitting, omissions, notes


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except AmbiguityError:
        raise
    except GazestateError as error:
        raise GazestateError(f"{path}: {error}") from error


def _labels(sittings: list[Sitting], selection: Selection) -> tuple[str, ...]:
    name, wanted = selection.labelling.column or selection.labelling.name, selection.wanted
    trials = [t for each in sittings for t in each.trials if t.label in wanted or not wanted]
    if not trials:
        keys = (key for each in sittings for part in each.parts for key in part.survey.columns)
        columns = ", ".join(dict.fromkeys(keys))
        raise GazestateError(
            f"No {' or '.join(selection.labels) or 'label'} was found for {name!r}. Add a column "
            f"`{name}` or markers `{name}=LABEL`, or use --marker, --trials or --column"
            + (f" with one of {columns}." if columns else ".")
        )
    if not wanted:
        refuse_ratings(trials, name)
    labels = {trial.label for trial in trials}
    if absent := [label for label in selection.labels if level_of(label) not in labels]:
        raise GazestateError(f"No trial is labelled {absent[0]!r}. Check --labels.")
    return in_order(labels, selection.labels)
