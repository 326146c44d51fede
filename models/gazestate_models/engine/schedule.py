"""When the pupil steps and when a state is due, in seconds since the first sample."""

import math

from gazestate_models.pupil import STEP_S

TIME_DECIMALS = 6


class Schedule:
    """Steps and ticks fall on multiples of their own periods, so neither shifts the other."""

    def __init__(self, hop_s: float) -> None:
        self._hop_s = hop_s
        self.resume_after(0.0)

    @property
    def due_s(self) -> float:
        return min(self.tick_s, self.step_s)

    def resume_after(self, time_s: float) -> None:
        self.step_after(time_s)
        self._tick = math.floor(time_s / self._hop_s) - 1
        self.pass_tick()
        while self.tick_s <= time_s:
            self.pass_tick()

    def step_after(self, time_s: float) -> None:
        self.step_s: float = (math.floor(time_s / STEP_S) + 1) * STEP_S

    def pass_tick(self) -> None:
        self._tick += 1
        self.tick_s: float = round(self._tick * self._hop_s, TIME_DECIMALS)
