"""One person's recordings as one sitting, so that they all share a reference."""

import math
import pickle
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np

from gazestate_drivers import inputs
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.gaze_scale import GazeScale
from gazestate_drivers.samples import Block, PupilUnit
from gazestate_models.features.cleaning import in_range
from gazestate_models.features.window import Window
from gazestate_models.sittings.rest import Reference
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trials import Trial

BETWEEN_FILES_S = 180.0  # longer than any state looks back
LOOK_BACK_S = 150.0  # enough for the longest baseline


@dataclass(frozen=True)
class Part:
    """A recording with its trials. Its times plus `offset_s` are the sitting's."""

    path: Path
    survey: Survey
    trials: list[Trial]
    offset_s: float = 0.0


class Sitting:
    """Times are in seconds since the first sample of the first recording.

    Measuring takes five passes, so the items are parsed once and kept in the empty file `spool`.
    """

    def __init__(self, parts: Sequence[Part], spool: IO[bytes]) -> None:
        by_clock = sorted(parts, key=lambda part: part.survey.origin_t)
        self.is_in_order = all(
            earlier.survey.origin_t + earlier.survey.t[-1] < later.survey.origin_t
            for earlier, later in pairwise(by_clock)
        )
        self.parts: list[Part] = []
        start_s = 0.0
        for part in by_clock if self.is_in_order else parts:
            self.parts.append(replace(part, offset_s=start_s - float(part.survey.t[0])))
            end_s = max([part.survey.end_s, *(trial.end_s for trial in part.trials)])
            start_s = math.ceil(self.parts[-1].offset_s + end_s) + BETWEEN_FILES_S
        self.units = {unit for part in parts for unit in part.survey.pupil_units}
        self.unit: PupilUnit | None = next((u for u in ("mm", "px", "au") if u in self.units), None)

        self._spool = spool
        self._places: list[int] = []
        self.marks_losses = False  # with empty rows; other trackers leave those rows out
        scale = GazeScale()
        for item in self._read():
            self._places.append(spool.tell())
            pickle.dump(item, spool)
            if isinstance(item, Block):
                scale.observe(item)
                self.marks_losses |= not Window(in_range(item), 0, 1).eyes_seen.all()
        self.gaze_fault = scale.fault

    def items(self) -> Iterator[inputs.Item]:
        for place in self._places:
            self._spool.seek(place)
            yield pickle.load(self._spool)

    def _read(self) -> Iterator[inputs.Item]:
        for part in self.parts:
            for item in part.survey.items():
                if not isinstance(item, inputs.NewPerson | inputs.Marker):
                    since_s = item.t - part.survey.origin_t
                    yield replace(item, t=since_s + part.offset_s)  # type: ignore[arg-type]

    def rest_s(self, reference: Reference | None) -> tuple[float, float] | None:
        """The rest block, in the first recording that has one; None for the whole sitting."""
        if reference is None:
            return None
        failures = []
        for part in self.parts:
            try:
                span = reference.span(part.survey, part.trials)
            except GazestateError as error:
                failures.append(error)
            else:
                return span and (span[0] + part.offset_s, span[1] + part.offset_s)
        raise failures[0]


class Samples:
    """Any stretch of a sitting, in little memory. Going far back reads it again from its start."""

    def __init__(self, sitting: Sitting) -> None:
        self.luminance_cd_m2: dict[float, float] = {}  # from each time on, as far as it was read
        self.swaps: dict[str, inputs.ModelSwap] = {}  # the models that were served when recording
        self.sitting = sitting
        self._blocks: deque[Block] = deque()
        self._items = sitting.items()
        self._kept_from_s = -math.inf

    def between(self, start_s: float, end_s: float) -> Block:
        """Without impossible values, gaze on a wrong scale, or a pupil in another unit."""
        blocks, unit = self._blocks, self.sitting.unit or "mm"
        if start_s < self._kept_from_s:
            blocks.clear()
            self._items, self._kept_from_s = self.sitting.items(), -math.inf
        self._kept_from_s = max(self._kept_from_s, start_s - LOOK_BACK_S)
        while (not blocks or blocks[-1].t[-1] < end_s) and (block := self._next_block()):
            blocks.append(block)
            while len(blocks) > 1 and blocks[0].t[-1] < self._kept_from_s:
                blocks.popleft()
        parts = [
            block[slice(*block.t.searchsorted((start_s, end_s)))]
            for block in blocks
            if block.t[-1] >= start_s and block.t[0] < end_s
        ]
        parts = [p if p.pupil_unit == unit else replace(p, pupil=p.pupil * np.nan) for p in parts]
        joined = in_range(Block.join([Block.missing(np.empty(0), unit), *parts]))
        if self.sitting.gaze_fault:
            joined.gaze_deg[:] = np.nan
        return joined

    def _next_block(self) -> Block | None:
        for item in self._items:
            match item:
                case Block() if len(item):
                    return item
                case inputs.Luminance() | inputs.ScreenReading(named=True):
                    self.luminance_cd_m2[item.t] = math.nan if item.cd_m2 is None else item.cd_m2
                case inputs.ModelSwap():
                    self.swaps[item.state] = item
        return None
