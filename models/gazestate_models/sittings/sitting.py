"""All of one person's recordings on one clock, with what the daemon knew while recording."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from gazestate_drivers import inputs
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.gaze_scale import GazeScale
from gazestate_drivers.samples import LEFT, RIGHT, Block, Floats, PupilUnit
from gazestate_models.card import Signal
from gazestate_models.engine.memory import Remembered
from gazestate_models.engine.offline import Hindsight, ReferenceChange, Span
from gazestate_models.features.cleaning import both_eyes, in_range, middle
from gazestate_models.features.window import Window
from gazestate_models.sittings.rest import RestBlock
from gazestate_models.sittings.survey import Survey, batched
from gazestate_models.sittings.trials import Trial

Kind = TypeVar("Kind", bound=inputs.Input)

BETWEEN_FILES_S = 180.0  # where clocks do not tell; longer than any window or baseline
MAX_BETWEEN_FILES_S = 600.0  # the engine takes any longer absence alike
RATIO_SAMPLES = 100  # ten seconds of thinned samples, which outvote a drooping lid
UNITS: tuple[PupilUnit, ...] = ("mm", "px", "au")  # the most telling first


@dataclass(frozen=True)
class Part:
    """A recording with its trials. Its times plus `offset_s` are the sitting's."""

    survey: Survey
    trials: Sequence[Trial] = ()
    offset_s: float = 0.0

    @property
    def path(self) -> Path:
        return self.survey.file[0] if self.survey.file else Path()

    @property
    def end_s(self) -> float:
        return max([self.survey.end_s, *(trial.end_s for trial in self.trials)])


class ForcedStretch(NamedTuple):
    """A stretch in which applications were served this label, whatever the eyes said."""

    state: str
    label: str
    start_s: float
    end_s: float


class Sitting:
    """Times are those of the first recording, and go on from there.

    Files follow their clocks. Where those overlap, nothing says which came first, and their
    contents decide, so that no result depends on a file's name.
    """

    def __init__(
        self,
        person: str,
        parts: Sequence[Part],
        rest_block: RestBlock | None = None,
        study: str = "",
    ) -> None:
        self.person, self.rest_block, self.study = person, rest_block, study
        ordered = sorted(parts, key=_by_clock_and_contents) if len(parts) > 1 else parts
        gaps_s = [_start_t(later) - _last_t(earlier) for earlier, later in pairwise(ordered)]
        self.is_in_order = all(gap_s > 0 for gap_s in gaps_s)
        self.parts = [replace(ordered[0], offset_s=0.0)]
        for part, gap_s in zip(ordered[1:], gaps_s, strict=True):
            before = self.parts[-1]
            if self.is_in_order:
                start_s = before.survey.t[-1] + min(gap_s, MAX_BETWEEN_FILES_S)
                start_s = max(start_s, before.end_s)
            else:
                start_s = math.ceil(before.end_s) + BETWEEN_FILES_S
            offset_s = float(before.offset_s + start_s - part.survey.t[0])
            self.parts.append(replace(part, offset_s=offset_s))
        self.rest_s = self._find_rest_s(rest_block) if rest_block else None

    @cached_property
    def trials(self) -> list[Trial]:
        return [
            replace(trial, start_s=trial.start_s + part.offset_s, end_s=trial.end_s + part.offset_s)
            for part in self.parts
            for trial in part.trials
        ]

    @property
    def t(self) -> Floats:
        """Of every sample."""
        return np.concatenate([part.survey.t + part.offset_s for part in self.parts])

    @property
    def end_s(self) -> float:
        return self.parts[-1].offset_s + self.parts[-1].survey.end_s

    @property
    def origin_t(self) -> float:
        """When the sitting's time is 0, on the clock of its items."""
        return self.parts[0].survey.origin_t

    @property
    def signals(self) -> frozenset[Signal]:
        return frozenset(signal for part in self.parts for signal in part.survey.signals)

    @property
    def pupil_units(self) -> frozenset[str]:
        return frozenset(unit for part in self.parts for unit in part.survey.pupil_units)

    @property
    def pupil_unit(self) -> PupilUnit | None:
        """The one that is measured in, if the recordings have several."""
        return next((unit for unit in UNITS if unit in self.pupil_units), None)

    def part_at(self, time_s: float) -> Part:
        begun = [part for part in self.parts if part.offset_s + part.survey.t[0] <= time_s]
        return begun[-1] if begun else self.parts[0]

    def inputs_of(self, kind: type[Kind]) -> list[Kind]:
        """What the engine got besides samples and the application's markers, by time."""
        return [
            replace(each, t=each.t + part.offset_s)
            for part in self.parts
            for each in part.survey.inputs
            if isinstance(each, kind)
        ]

    def recorded(self) -> Iterator[inputs.Item]:
        """The recordings one after the other, as one person's."""
        yield from self.parts[0].survey.items()
        for part in self.parts[1:]:
            shift_s = self.origin_t + part.offset_s - part.survey.origin_t
            for item in part.survey.items():
                if not isinstance(item, inputs.NewPerson | inputs.Memory):
                    yield replace(item, t=item.t + shift_s)  # type: ignore[arg-type]

    def items(self) -> Iterator[inputs.Item]:
        """What the engine gets: as recorded, but with a named reference known from the start."""
        return self.hindsight.items(self.recorded()) if self.rest_block else self.recorded()

    @cached_property
    def hindsight(self) -> Hindsight:
        """The reference is the named one, else one that was fixed live, else the sitting's."""
        if self.rest_s:
            return Hindsight.of(self.recorded(), [self.rest_s], "rest")
        whole_s = [(float(self.parts[0].survey.t[0]), math.inf)]
        changes = [] if self.rest_block else self._reference_changes()
        return Hindsight.of(self.recorded(), whole_s, "sitting", changes)

    @property
    def reference_pupil(self) -> float:
        """The reference as a measured diameter: the median of its stretches. NaN if none."""
        t, pupils = self._pupils
        inside = np.zeros(len(t), bool)
        for span in self.hindsight.spans_s:
            inside[slice(*t.searchsorted(span))] = True
        if self.unmatched_eye is not None:
            inside &= np.isnan(pupils[:, self.unmatched_eye])
        merged = self.merge_pupils(t[inside], pupils[inside])
        if np.isfinite(merged).any():
            return float(np.nanmedian(merged))
        return math.nan if self.hindsight.level is None else math.exp(self.hindsight.level)

    def merge_pupils(self, t: Floats, pupils: Floats) -> Floats:
        """The mean (n,) of both eyes (n, eye), on one scale throughout the sitting.

        Where these samples never hold both, the lost eye is rebuilt from the sitting's others.
        """
        paired_t, ratios = self._eye_ratios
        if len(t) and len(paired_t) and np.isnan(pupils.sum(axis=1)).all():
            ratio = np.interp(t, paired_t, ratios)
            return np.fmax(pupils[:, LEFT] * (1 + ratio), pupils[:, RIGHT] * (1 + 1 / ratio)) / 2
        return both_eyes(t, pupils)

    @cached_property
    def unmatched_eye(self) -> int | None:
        """The rarer eye, if the two were never seen together and so have no common scale."""
        counts = np.isfinite(self._pupils[1]).sum(axis=0)
        return int(counts.argmin()) if counts.all() and not len(self._eye_ratios[0]) else None

    def other_pupil(
        self, start_s: float, end_s: float
    ) -> Literal["other_eye", "other_unit"] | None:
        """Why pupils that were recorded in this stretch are not measured, if any are not."""
        for block in self._thinned:
            inside = block.pupil[slice(*block.t.searchsorted((start_s, end_s)))]
            if len(inside) and block.pupil_unit != self.pupil_unit:
                return "other_unit"
            if self.unmatched_eye is not None and np.isfinite(inside[:, self.unmatched_eye]).any():
                return "other_eye"
        return None

    @cached_property
    def gaze_fault(self) -> str | None:
        """What is wrong with the gaze's scale, in words."""
        scale = GazeScale(is_stated=self._states_scale)
        for part in self.parts:
            for block in part.survey.as_given:
                scale.observe(block)
        return scale.fault

    def blocks(self) -> Iterator[Block]:
        """The samples to measure, in the sitting's times.

        They lack impossible values, gaze on a wrong scale, and pupils that cannot be compared.
        """
        has_gaze_fault, unit = bool(self.gaze_fault), self.pupil_unit or "mm"
        for block in batched(item for item in self.recorded() if isinstance(item, Block)):
            block = in_range(block)  # which copies
            if has_gaze_fault:
                block.gaze_deg[:] = np.nan
            if block.pupil_unit != unit:
                block.pupil[:] = np.nan
            if self.unmatched_eye is not None:
                block.pupil[:, self.unmatched_eye] = np.nan
            yield replace(block, t=block.t - self.origin_t, pupil_unit=unit)

    @cached_property
    def _thinned(self) -> list[Block]:
        return [
            replace(block, t=block.t - part.survey.origin_t + part.offset_s)
            for part in self.parts
            for block in part.survey.thinned
        ]

    @cached_property
    def _pupils(self) -> tuple[Floats, Floats]:
        """Times and diameters (n, eye), thinned."""
        own = [block for block in self._thinned if block.pupil_unit == self.pupil_unit]
        joined = Block.join([Block.missing(np.empty(0)), *own])
        return joined.t, joined.pupil

    @cached_property
    def _eye_ratios(self) -> tuple[Floats, Floats]:
        """Times, and the median of the right pupil over the left around each."""
        t, pupils = self._pupils
        ratios = pupils[:, RIGHT] / pupils[:, LEFT]
        paired = np.flatnonzero(~np.isnan(ratios))
        if not len(paired):
            return t[:0], ratios[:0]
        groups = np.array_split(paired, math.ceil(len(paired) / RATIO_SAMPLES))
        return (
            np.array([middle(t[rows]) for rows in groups]),
            np.array([middle(ratios[rows]) for rows in groups]),
        )

    @cached_property
    def forced(self) -> list[ForcedStretch]:
        found = []
        for part in self.parts:
            found += [
                ForcedStretch(state, label, start_s + part.offset_s, end_s + part.offset_s)
                for state, label, start_s, end_s in _forced_in(part.survey)
            ]
        return found

    def luminance_cd_m2(self) -> tuple[Floats, Floats]:
        """Times, and the light that the engine took to be on from each; NaN where unknown."""
        screen, changes = self.hindsight.screen, {}
        for part in self.parts:
            changes[part.offset_s + min(part.survey.t[0], 0)] = math.nan
            known: dict[str, float | None] = dict.fromkeys(("reported", "measured", "guessed"))
            for each in part.survey.inputs:
                if isinstance(each, inputs.Luminance):
                    known["guessed" if each.guessed else "reported"] = each.cd_m2
                elif isinstance(each, inputs.ScreenReading) and (
                    each.named or each.screen == screen
                ):
                    known["measured"] = each.cd_m2
                else:
                    continue
                best = next((value for value in known.values() if value is not None), math.nan)
                changes[part.offset_s + max(each.t, 0)] = best
        times_s, cd_m2 = np.array(sorted(changes.items())).T
        return times_s, cd_m2

    def _find_rest_s(self, rest_block: RestBlock) -> Span | None:
        """In the first recording that has one; None for the whole sitting."""
        failures = []
        for part in self.parts:
            try:
                span = rest_block.span(part.survey, part.trials)
            except GazestateError as error:
                failures.append(error)
            else:
                return span and (span[0] + part.offset_s, span[1] + part.offset_s)
        raise failures[0]

    def _reference_changes(self) -> list[ReferenceChange]:
        """The daemon's, up to the end of the last trial. A recording may open with a fixed one."""
        changes: list[ReferenceChange] = [
            *self.inputs_of(inputs.ResetReference),
            *self.inputs_of(inputs.FixReference),
        ]
        for memory in self.inputs_of(inputs.Memory):
            series = Remembered.from_json(memory.content, memory.t).pupil.series
            if series.fixed and series.reference is not None:
                changes.append(inputs.KnownReference(memory.t, series.reference))
        end_s = self.trials[-1].end_s if self.trials else self.end_s
        return sorted((each for each in changes if each.t < end_s), key=lambda each: each.t)

    def windows(self, spans_s: Sequence[Span]) -> Iterator[Window]:
        """One for each span, by rising end, against the sitting's one reference."""
        return self.hindsight.windows(self.recorded(), spans_s, self._states_scale)

    @property
    def _states_scale(self) -> bool:
        return all(part.survey.states_scale for part in self.parts)


def _start_t(part: Part) -> float:
    return part.survey.origin_t + float(part.survey.t[0])


def _last_t(part: Part) -> float:
    return part.survey.origin_t + float(part.survey.t[-1])


def _by_clock_and_contents(part: Part) -> tuple[float, float, int]:
    first = next(item for item in part.survey.items() if isinstance(item, Block) and len(item))
    checksum = zlib.crc32(first.pupil.tobytes() + first.gaze_deg.tobytes())
    return _start_t(part), _last_t(part), checksum


def _forced_in(survey: Survey) -> Iterator[ForcedStretch]:
    """From the daemon's markers `forced STATE to LABEL` and `released STATE`."""
    running: dict[str, ForcedStretch] = {}
    for marker in survey.inputs:
        if not isinstance(marker, inputs.Marker):
            continue
        verb, _, what = marker.text.removeprefix(inputs.NOTE_PREFIX).partition(" ")
        state, _, label = what.partition(" to ")
        if verb in ("forced", "released") and state in running:
            yield running.pop(state)._replace(end_s=marker.t)
        if verb == "forced":
            running[state] = ForcedStretch(state, label, marker.t, survey.end_s)
    yield from running.values()
