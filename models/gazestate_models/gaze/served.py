"""What a rule said last, and since when."""

from dataclasses import dataclass

from gazestate_models.messages import Cause, Estimate, Reason, no_estimate


@dataclass
class RuleLabel:
    label: str | None = None
    since_t: float = 0.0

    def abstain(self, reason: Reason) -> Estimate:
        self.label = None
        return no_estimate(reason)

    def answer(
        self, t: float, label: str, score: float, shares: dict[str, float], because: list[Cause]
    ) -> Estimate:
        if label != self.label:
            self.label, self.since_t = label, t
        return {
            "label": label,
            "score": score,
            "since": self.since_t,
            "reason": None,
            "probabilities": shares,
            "because": because,
        }
