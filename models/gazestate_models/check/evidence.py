"""A check's samples and steps, and what the pretrained models say of them."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Item, Marker, ModelSwap
from gazestate_drivers.samples import Block
from gazestate_models.check.result import SEAT
from gazestate_models.engine import Engine
from gazestate_models.features.cleaning import in_range
from gazestate_models.features.window import Window
from gazestate_models.messages import Estimate, StateMessage
from gazestate_models.model_file import load_model
from gazestate_models.pupil import STEP_S
from gazestate_models.settings import Settings
from gazestate_models.sittings.markers import from_markers, pairs
from gazestate_models.sittings.trials import Trial

KEY = "check"  # of the markers: `check=rest` begins a step, and `check=` ends it
SETTINGS = Settings(hop_s=STEP_S)


class Evidence:
    """Times are on the source's clock.

    It has an engine of its own, so that no option, profile or forced label changes a verdict.
    """

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = [item for item in items if not isinstance(item, ModelSwap)]
        blocks = [item for item in self.items if isinstance(item, Block) and len(item)]
        if not blocks:
            raise GazestateError("No samples came during the check. Check the tracker.")
        samples = in_range(Block.join(blocks))
        self.whole = Window(samples, float(samples.t[0]), float(samples.t[-1]))
        if not self.whole.signals:
            raise GazestateError(f"The tracker saw no eye during the check. {SEAT}")
        self._steps = whole_steps(self.items)

        self.engine = Engine(
            [load_model("effort"), load_model("attention")], SETTINGS, follows_gaze=False
        )
        messages = self.engine.run(self.items)
        self._states = [message for message in messages if message["type"] == "state"]
        self._states_t = self.whole.start_t + np.array([state["t"] for state in self._states])

    def steps(self, *kinds: str) -> list[Trial]:
        """Those of these kinds, or all."""
        return [step for step in self._steps if step.label in kinds or not kinds]

    def rows(self, step: Trial, lag_s: float) -> slice:
        """Of `whole`: the step, less the time that the eye takes to follow it."""
        return slice(*self.whole.samples.t.searchsorted((step.start_s + lag_s, step.end_s)))

    def states(self, step: Trial, lag_s: float = 0.0) -> list[StateMessage]:
        first, stop = self._states_t.searchsorted((step.start_s + lag_s, step.end_s))
        return self._states[first:stop]

    def estimates(self, state: str, step: Trial, lag_s: float = 0.0) -> list[Estimate]:
        return [message["states"][state] for message in self.states(step, lag_s)]


def whole_steps(items: Iterable[Item]) -> list[Trial]:
    """Without those that were broken off, or never ended."""
    markers = sorted((item for item in items if isinstance(item, Marker)), key=lambda m: m.t)
    steps = from_markers(markers, lambda text: pairs(text).get(KEY), end_s=np.inf)
    return [step for step in steps if step.end_s < np.inf]


def usual_reason(estimates: Sequence[Estimate]) -> str | None:
    reasons = Counter(estimate["reason"] for estimate in estimates if estimate["reason"])
    return reasons.most_common(1)[0][0] if reasons else None
