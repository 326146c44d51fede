"""What the engine asks of a state, be it a model file or a rule."""

from collections.abc import Sequence
from typing import Protocol

from gazestate_models.features.window import Window
from gazestate_models.messages import Estimate


class ServedState(Protocol):
    """Whatever gives an estimate from the engine's window and its own memory."""

    @property
    def labels(self) -> Sequence[str]:
        """All that it can serve."""

    @property
    def window_s(self) -> float: ...

    def estimate(self, window: Window) -> Estimate:
        """Called once a hop. The estimate may be an abstention."""
