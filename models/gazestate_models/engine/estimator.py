"""A model's state: from a window to a score, a steady label and what moved it."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gazestate_models.engine.labels import SteadyLabel
from gazestate_models.engine.model_inputs import Inputs, Values
from gazestate_models.features.shifts import MAX_NOISE_DEG
from gazestate_models.features.state import describe
from gazestate_models.features.window import Past, Window
from gazestate_models.messages import Cause, Estimate, Reason, no_estimate
from gazestate_models.model_file import Model
from gazestate_models.pupil import STEP_S
from gazestate_models.settings import Settings

MAX_CAUSES = 3
DECIMALS = 4
REMEMBERED = 2048  # answers of a model of one feature, which covers most of a pupil's range
# One tracker's measured noise varies by this much, which must not switch a state on and off.
QUIET_AGAIN_DEG = 0.75 * MAX_NOISE_DEG


class _Answer(NamedTuple):
    probabilities: dict[str, float]
    causes: list[Cause]
    tracked_well: bool


class Estimator:
    """One model, with the memory that steadies its label."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model = model
        self.labels, self.window_s = model.card.served_labels, model.card.window_s
        self.inputs = Inputs.of(model.card)
        self.steady = SteadyLabel(model.card, settings)
        names = self.inputs.names
        self._scored = model.card.labels.index(model.card.scored)
        self._words = [(describe(name, False), describe(name, True)) for name in names]
        # Row 0 keeps every feature; each further row puts one back to its usual value.
        self._keep = 1 - np.eye(len(names) + 1, len(names), -1)
        self._recall = lru_cache(REMEMBERED)(lambda value: self._ask(np.array([value])))
        self._judged: tuple[float, Past | None] = (-math.inf, None)
        self._verdict: Reason | _Answer = "disconnected"

    def estimate(self, window: Window) -> Estimate:
        verdict = "disconnected" if window.disconnected else self._latest_verdict(window)
        if isinstance(verdict, str):
            self.steady.lapse(window.end_t)
            return no_estimate(verdict)
        probabilities, causes, tracked_well = verdict
        return {
            "label": self.steady.update(window.end_t, probabilities, tracked_well),
            "score": probabilities[self.model.card.scored],
            "since": self.steady.memory.since_t,
            "reason": None,
            "probabilities": dict(probabilities),
            "because": [cause.copy() for cause in causes],
        }

    def _latest_verdict(self, window: Window) -> Reason | _Answer:
        """The `state` features move with the pupil's steps, so their model is asked as often."""
        if not self.inputs.requirements.only_state:
            return self._judge(window)
        step_t = window.end_t // STEP_S * STEP_S
        if self._judged[0] != step_t or self._judged[1] is not window.past:
            at_step = window if step_t == window.end_t else window.ending_at(step_t)
            if at_step.disconnected:  # the samples have only just begun
                return self._judge(window)
            self._judged, self._verdict = (step_t, window.past), self._judge(at_step)
        return self._verdict

    def _judge(self, window: Window) -> Reason | _Answer:
        memory, reason = self.steady.memory, self.inputs.reason(window)
        if reason == "noisy_gaze":
            memory.too_noisy = True
        elif memory.too_noisy and not reason:
            memory.too_noisy = window.shifts.noise_deg > QUIET_AGAIN_DEG
            reason = "noisy_gaze" if memory.too_noisy else None
        if reason:
            return reason
        values = self.inputs.values(window)
        answer = self._recall(values.item()) if values.size == 1 else self._ask(values)
        return _Answer(*answer, self.inputs.requirements.tracked_well(window))

    def _ask(self, values: Values) -> tuple[dict[str, float], list[Cause]]:
        inputs = values[None] if self.inputs.images else self.model.scaled(values) * self._keep
        whole, *without_each = self.model.predict(inputs).tolist()
        rounded = [round(probability, DECIMALS) for probability in whole]
        effects = [whole[self._scored] - without[self._scored] for without in without_each]
        largest = sorted(range(len(effects)), key=lambda index: -abs(effects[index]))
        causes: list[Cause] = [
            {
                "feature": self.inputs.names[index],
                "text": self._words[index][inputs.item(0, index) > 0],
                "effect": round(effects[index], DECIMALS),
            }
            for index in largest[:MAX_CAUSES]
        ]
        return dict(zip(self.model.card.labels, rounded, strict=True)), causes
