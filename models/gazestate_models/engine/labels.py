"""Turns probabilities into a label that an interface can act on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from gazestate_models.card import Card
from gazestate_models.settings import Settings

FORGET_AFTER_S = 5.0  # of abstaining; a shorter lapse must not get round the hysteresis


@dataclass
class LabelMemory:
    label: str | None = None
    since_t: float = 0.0  # it has been served without a break
    doubted_t: float | None = None
    lapsed_t: float | None = None
    too_noisy: bool = False


class SteadyLabel:
    """Changes only once another label has been ahead by the hysteresis for the whole dwell."""

    def __init__(self, card: Card, settings: Settings) -> None:
        self._bands, self._scored = card.bands, card.scored
        self._hysteresis = settings.hysteresis
        self._dwell_s: float = getattr(settings, card.bands.dwell if card.bands else "dwell_s")
        edges = [getattr(settings, name) for name in card.bands.edges] if card.bands else []
        labels = card.bands.labels if card.bands else []
        self._ranges = list(zip(labels, [-math.inf, *edges], [*edges, math.inf], strict=False))
        self._ranked: tuple[object, dict[str, float], str] = (None, {}, "")
        self.memory = LabelMemory()

    def lapse(self, t: float) -> None:
        """There is no estimate at `t`."""
        self.memory.doubted_t = None
        if self.memory.lapsed_t is None:
            self.memory.lapsed_t = t

    def update(self, t: float, probabilities: Mapping[str, float], tracked_well: bool) -> str:
        """The label to serve at `t`, in seconds."""
        memory = self.memory
        if memory.lapsed_t is not None:
            if t - memory.lapsed_t > FORGET_AFTER_S:
                memory.label = None
            memory.lapsed_t, memory.since_t = None, t

        if probabilities is not self._ranked[0]:  # a model's answer often serves several states
            margins = self._margins(probabilities)
            self._ranked = probabilities, margins, max(margins, key=margins.__getitem__)
        _, margins, best = self._ranked
        # Leaving the ordinary label takes good tracking, and at the start, when there is no
        # dwell, a clear estimate.
        unclear = memory.label is None and margins[best] <= 2 * self._hysteresis
        if self._bands and (unclear or not tracked_well):
            best = self._bands.ordinary
        if memory.label is None or memory.label not in margins:
            memory.label, memory.since_t = best, t
        if best == memory.label or margins[memory.label] >= -self._hysteresis:
            memory.doubted_t = None
            return memory.label
        if memory.doubted_t is None:
            memory.doubted_t = t
        if t - memory.doubted_t >= self._dwell_s:
            memory.label, memory.since_t, memory.doubted_t = best, t, None
        return memory.label

    def _margins(self, probabilities: Mapping[str, float]) -> dict[str, float]:
        """How far inside each label's band the probabilities are; negative is outside."""
        if self._bands:
            score = probabilities[self._scored]
            return {label: min(score - low, high - score) for label, low, high in self._ranges}
        top = max(probabilities.values())
        return {label: (probability - top) / 2 for label, probability in probabilities.items()}
