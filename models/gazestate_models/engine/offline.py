"""Runs the engine over a recording, for its windows at chosen times and for its reference."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from gazestate_drivers import inputs
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Block
from gazestate_models.engine import Engine
from gazestate_models.features.window import Window
from gazestate_models.settings import MAX_WINDOW_S, Settings

MIN_REST_S = 5.0  # less than live, since a researcher has chosen it
Span = tuple[float, float]  # start and end, in seconds since the first sample
Items = Callable[[], Iterable[inputs.Item]]  # each call reads the recording afresh


def _silent_engine(whole_sitting: bool = False) -> Engine:
    """It keeps the samples and the pupil's course, and computes no states."""
    engine = Engine(
        [], Settings(hop_s=MAX_WINDOW_S), follows_gaze=False, whole_sitting=whole_sitting
    )
    engine.skip_before_t = math.inf
    return engine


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
    spans_s: Sequence[Span]  # that it is the median of
    source: Literal["sitting", "rest", "fixed"]
    screen: int | None  # the measured one that the pupil followed
    pupil: float | None = None  # its diameter, if it was fixed before the recording began

    @classmethod
    def of(
        cls, items: Items, rest_s: Span | None = None, fixed_before_s: float = -math.inf
    ) -> Self:
        engine = _silent_engine(whole_sitting=True)
        for _ in _stops(engine, _unfixed(items()), rest_s[1:] if rest_s else (), to_the_end=True):
            assert rest_s
            engine.push(inputs.FixReference(engine.now_t or 0.0, rest_s[1] - rest_s[0], MIN_REST_S))
        status = engine.reference_status()
        if rest_s and status["kind"] != "fixed":
            raise GazestateError(
                f"The rest block from {rest_s[0]:g} to {rest_s[1]:g} s holds too little "
                "valid pupil for a reference. Name a longer one."
            )
        spans_s = [rest_s or (0, math.inf)]
        return cls(
            engine.reference_level, spans_s, "rest" if rest_s else "sitting", status["screen"]
        )

    def items(self, items: Iterable[inputs.Item]) -> Iterator[inputs.Item]:
        """The same recording, with the reference and the screen known from its start."""
        level = self.level
        for item in _unfixed(items):
            if level is not None and isinstance(item, Block) and len(item):
                yield inputs.KnownReference(float(item.t[0]), level)
                level = None
            if isinstance(item, inputs.ScreenReading) and item.screen == self.screen:
                item = replace(item, named=True)
            yield item

    def windows(self, items: Iterable[inputs.Item], spans_s: Sequence[Span]) -> Iterator[Window]:
        """A window for each span, by rising end, that owes nothing to the time before it."""
        engine = _silent_engine()
        stops = _stops(engine, self.items(items), [end_s for _, end_s in spans_s])
        for (start_s, end_s), _ in zip(spans_s, stops, strict=True):
            yield engine.window(end_s - start_s, alone=True)


def _stops(
    engine: Engine, items: Iterable[inputs.Item], ends_s: Iterable[float], to_the_end: bool = False
) -> Iterator[None]:
    """Pushes the items, and pauses with the engine at each time since the first sample."""
    ends = iter(ends_s)
    end_s = next(ends, None)
    for item in items:
        if isinstance(item, Block) and engine.origin_t is None:
            engine.push(item[:1])
            item = item[1:]
        while end_s is not None and engine.origin_t is not None:
            end_t = engine.origin_t + end_s
            if isinstance(item, Block):
                count = item.t.searchsorted(end_t)
                if count == len(item):
                    break
                engine.push(item[:count])
                item = item[count:]
            elif isinstance(item, inputs.Marker) or item.t < end_t:
                break
            engine.advance(end_t)
            yield
            end_s = next(ends, None)
        if end_s is None and not to_the_end:
            return
        if not isinstance(item, inputs.ModelSwap):
            engine.push(item)
    while end_s is not None:
        engine.advance((engine.origin_t or 0.0) + end_s)
        yield
        end_s = next(ends, None)


def _unfixed(items: Iterable[inputs.Item]) -> Iterator[inputs.Item]:
    """Without what would change the reference, or make the engine forget the person's screen."""
    changes = inputs.ResetReference | inputs.FixReference | inputs.KnownReference
    has_begun = False
    for item in items:
        has_begun = has_begun or isinstance(item, Block)
        is_new_person = has_begun and isinstance(item, inputs.NewPerson)
        is_unread = isinstance(item, inputs.ScreenReading) and item.cd_m2 is None
        if not (isinstance(item, changes) or is_new_person or is_unread):
            yield item


def with_reference(
    items: Callable[[], Iterable[inputs.Item]], rest_s: Span | None
) -> Iterator[inputs.Item]:
    return Hindsight.of(items, rest_s).items(items())


def windows_over(
    items: Callable[[], Iterable[inputs.Item]], rest_s: Span | None, spans_s: Sequence[Span]
) -> Iterator[Window]:
    return Hindsight.of(items, rest_s).windows(items(), spans_s)
