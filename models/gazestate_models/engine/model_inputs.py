"""From a window to what a model takes. Serving, training and calibration all come through here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gazestate_models import features
from gazestate_models.card import Card, Images, Signal
from gazestate_models.engine.abstention import Requirements
from gazestate_models.features.window import Window
from gazestate_models.messages import Reason

Values = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Inputs:
    """What a model takes from a window, and what it cannot do without."""

    window_s: float
    needs: tuple[Signal, ...]
    names: tuple[str, ...] = ()
    images: Images | None = None
    pupil_unit: str | None = None

    @classmethod
    def of(cls, card: Card) -> Self:
        names = tuple(feature.name for feature in card.features)
        return cls(card.window_s, tuple(card.needs), names, card.images, card.pupil_unit)

    @cached_property
    def requirements(self) -> Requirements:
        return Requirements(self.needs, self.names)

    def reason(self, window: Window) -> Reason | None:
        """Why the engine abstains on this window; None if it answers."""
        found = self.requirements.reason(window)
        if found is None and self.pupil_unit not in (None, window.tracking.samples.pupil_unit):
            return "other_pupil_unit"
        return found

    def values(self, window: Window) -> Values:
        """(features,) unscaled and NaN where undefined, or images (channels, size, size)."""
        if self.images:
            return features.images(window, self.images)
        return np.array([features.value(window, name) for name in self.names])
