"""What a benchmark reports."""

import math
from typing import NamedTuple

MIB = 2**20


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def holds(self) -> bool:
        lowest = -math.inf if self.at_least is None else self.at_least
        highest = math.inf if self.at_most is None else self.at_most
        return bool(lowest <= self.value <= highest)

    def __str__(self) -> str:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        target = ", ".join(f"{word} {n:g}" for word, n in bounds.items() if n is not None)
        verdict = f"({target}: {'ok' if self.holds else 'SHORT'})" if target else ""
        return f"{self.name:<64}{self.value:>10.2f} {self.unit:<12}{verdict}".rstrip()
