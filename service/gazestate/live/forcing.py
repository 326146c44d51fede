"""Labels that an experimenter forces, laid over the true states on their way out."""

import math
import time
from typing import NamedTuple

from gazestate_models.messages import ChangeMessage, Estimate, StateMessage, changes, no_estimate


class Forced(NamedTuple):
    label: str
    until_s: float


class Forcing:
    """One thread at a time may `serve`, and any may do the rest."""

    def __init__(self) -> None:
        self._forced: dict[str, Forced] = {}
        self._served: dict[str, Estimate] = {}

    @property
    def labels(self) -> dict[str, str]:
        return {state: forced.label for state, forced in self._forced.copy().items()}

    def force(self, state: str, label: str, duration_s: float | None) -> None:
        self._forced[state] = Forced(label, time.perf_counter() + (duration_s or math.inf))

    def release(self, state: str) -> bool:
        """Whether it was forced."""
        return self._forced.pop(state, None) is not None

    def expired(self) -> list[str]:
        now_s = time.perf_counter()
        return [state for state, forced in self._forced.copy().items() if forced.until_s <= now_s]

    def serve(self, true: StateMessage) -> list[StateMessage | ChangeMessage]:
        """The state message that subscribers get, then how its labels differ from their last."""
        t, before = true["t"], self._served
        forced = {
            s: self._estimate(s, to, t) for s, to in self.labels.items() if s in true["states"]
        }
        after = true["states"] | forced
        changed = changes(_labels(before), _labels(after), t)
        for change in changed:
            if change["state"] in forced or "forced" in before.get(change["state"], ()):
                change["forced"] = True
        self._served = before | after
        return [{**true, "states": after}, *changed]

    def _estimate(self, state: str, label: str, t: float) -> Estimate:
        # No score: the true one would contradict the label, and any other would be made up.
        before = self._served.get(state)
        since = before["since"] if before and before["label"] == label else t
        blank = no_estimate("disconnected")
        return {**blank, "label": label, "since": since, "reason": None, "forced": True}


def _labels(states: dict[str, Estimate]) -> dict[str, str | None]:
    return {state: estimate["label"] for state, estimate in states.items()}
