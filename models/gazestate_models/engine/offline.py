"""Runs the engine over a recording, for its windows at chosen times and for its reference."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from gazestate_drivers import inputs
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Block
from gazestate_models.engine import Engine
from gazestate_models.features.cleaning import middle
from gazestate_models.features.window import Window
from gazestate_models.pupil import STEP_S
from gazestate_models.settings import MAX_WINDOW_S, Settings

MIN_REST_S = 5.0  # less than live, since a researcher has chosen it

Span = tuple[float, float]  # start and end, in seconds since the first sample
ReferenceChange = inputs.ResetReference | inputs.FixReference | inputs.KnownReference


def windows_at(
    items: Iterable[inputs.Item], ends_s: Iterable[float], duration_s: float
) -> Iterator[Window]:
    """The window that a served model would see at each time since the first sample, in order."""
    engine = _silent_engine()
    return (engine.window(duration_s) for _ in _stops(engine, items, ends_s))


@dataclass(frozen=True)
class Hindsight:
    """What a first pass through a recording tells a second: the reference, and the screen."""

    level: float | None  # the reference as the engine keeps it, with light taken out
    spans_s: Sequence[Span]  # that it is the median of; none if it is older than the recording
    source: Literal["sitting", "rest", "fixed"]
    screen: int | None  # the measured one that the pupil followed

    @classmethod
    def of(
        cls,
        items: Iterable[inputs.Item],
        spans_s: Sequence[Span],
        source: Literal["sitting", "rest"],
        changes: Sequence[ReferenceChange] = (),
    ) -> Self:
        """The reference is that of the spans, unless the daemon's `changes` left one fixed.

        Their times count from the first sample.
        """
        engine = _silent_engine(whole_sitting=True)
        _run(engine, _without_changes(items))
        levels, screen = engine.pupil_levels, engine.reference_status()["screen"]

        def median(spans_s: Sequence[Span], needed_s: float) -> float | None:
            calm = np.concatenate([levels.between(*span) for span in spans_s])
            return middle(calm) if len(calm) * STEP_S >= needed_s else None

        for change in reversed(changes):
            if isinstance(change, inputs.ResetReference):
                break
            if isinstance(change, inputs.KnownReference):
                return cls(change.level, (), "fixed", screen)
            rests_s = change.rests_s or [(-change.calm_s, 0.0)]
            calm_s = [(change.t + start_s, change.t + end_s) for start_s, end_s in rests_s]
            if (level := median(calm_s, change.needed_s)) is not None:
                return cls(level, calm_s, "fixed", screen)

        level = median(spans_s, MIN_REST_S if source == "rest" else STEP_S)
        if level is None and source == "rest":
            raise GazestateError(
                "The rest block from {:g} to {:g} s holds too little valid pupil for a reference, "
                "which takes {:g} s. Name another.".format(*spans_s[0], MIN_REST_S)
            )
        return cls(level, spans_s, source, screen)

    def items(self, items: Iterable[inputs.Item]) -> Iterator[inputs.Item]:
        """The same recording, with the reference and the screen known from its start."""
        level = self.level
        for item in _without_changes(items):
            if level is not None and isinstance(item, Block) and len(item):
                yield inputs.KnownReference(float(item.t[0]), level)
                level = None
            if isinstance(item, inputs.ScreenReading) and item.screen == self.screen:
                item = replace(item, named=True)
            yield item

    def windows(
        self, items: Iterable[inputs.Item], spans_s: Sequence[Span], scale_is_stated: bool = False
    ) -> Iterator[Window]:
        """A window for each span, by rising end, that owes nothing to the time before it."""
        engine = _silent_engine(scale_is_stated=scale_is_stated)
        stops = _stops(engine, self.items(items), [end_s for _, end_s in spans_s])
        for (start_s, end_s), _ in zip(spans_s, stops, strict=True):
            yield engine.window(end_s - start_s, alone=True)


def _silent_engine(whole_sitting: bool = False, scale_is_stated: bool = False) -> Engine:
    """It keeps the samples and the pupil's course, and computes no states."""
    settings = Settings(hop_s=MAX_WINDOW_S)
    engine = Engine(
        [],
        settings,
        scale_is_stated=scale_is_stated,
        whole_sitting=whole_sitting,
        follows_gaze=False,
    )
    engine.skip_before_t = math.inf
    return engine


def _run(engine: Engine, items: Iterable[inputs.Item]) -> None:
    """Without the inputs that no window depends on, each of which would cut a batch short."""
    idle = inputs.Marker | inputs.ModelSwap | inputs.Regions | inputs.Silence
    deque(engine.run(item for item in items if not isinstance(item, idle)), maxlen=0)


def _stops(engine: Engine, items: Iterable[inputs.Item], ends_s: Iterable[float]) -> Iterator[None]:
    """Runs through the items, and pauses with the engine at each time since the first sample."""
    coming = (item for item in items if not isinstance(item, inputs.Marker))
    held: list[inputs.Item] = []  # the rest of the item that the last stop lay in
    while engine.origin_t is None and (item := next(coming, None)) is not None:
        if isinstance(item, Block):
            item, held = item[:1], [item[1:]]
        _run(engine, [item])

    def before(end_t: float) -> Iterator[inputs.Item]:
        while (item := held.pop() if held else next(coming, None)) is not None:
            if isinstance(item, Block) and len(item) and item.t[-1] >= end_t:
                count = item.t.searchsorted(end_t)
                held.append(item[count:])
                yield item[:count]
                return
            if not isinstance(item, Block) and item.t >= end_t:
                held.append(item)
                return
            yield item

    for end_s in ends_s:
        end_t = (engine.origin_t or 0.0) + end_s
        _run(engine, before(end_t))
        engine.advance(end_t)
        yield


def _without_changes(items: Iterable[inputs.Item]) -> Iterator[inputs.Item]:
    """Without what would change the reference, or make the engine forget the person's screen."""
    has_begun = False
    for item in items:
        has_begun = has_begun or isinstance(item, Block)
        is_new_person = has_begun and isinstance(item, inputs.NewPerson)
        is_unread = isinstance(item, inputs.ScreenReading) and item.cd_m2 is None
        if not (isinstance(item, ReferenceChange) or is_new_person or is_unread):
            yield item
