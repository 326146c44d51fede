"""Functions of time that the simulated eyes are made of. None depends on how it is sampled."""

from collections.abc import Callable, Sequence

import numpy as np

from gazestate_drivers.samples import Floats


class Wobble:
    """Smooth, unending fluctuation with a standard deviation of 1 and more power when slower."""

    def __init__(self, rng: np.random.Generator, slowest_hz: float, fastest_hz: float) -> None:
        frequencies_hz = np.geomspace(slowest_hz, fastest_hz, 16) * rng.uniform(0.9, 1.1, 16)
        weights = frequencies_hz**-0.25
        self._radians_per_s = 2 * np.pi * frequencies_hz
        self._phases = rng.uniform(0, 2 * np.pi, 16)
        self._weights = weights * np.sqrt(2 / np.sum(weights**2))

    def at(self, t: Floats) -> Floats:
        return np.asarray(np.sin(t[:, None] * self._radians_per_s + self._phases) @ self._weights)


class Response:
    """Follows a target after a latency, with one time constant upwards and another downwards."""

    def __init__(self, value: float, latency_s: float, rise_s: float, fall_s: float) -> None:
        self._latency_s, self._rise_s, self._fall_s = latency_s, rise_s, fall_s
        self._moves = np.array([[-1.0, value, value, 1.0]])  # start, from, to, time constant

    def aim(self, now_s: float, target: float) -> None:
        if target != self._moves[-1, 2]:
            start_s = now_s + self._latency_s
            value = self.at(np.array([start_s]))[0]
            move = [start_s, value, target, self._rise_s if target > value else self._fall_s]
            current = np.searchsorted(self._moves[:, 0], now_s, side="right") - 1
            self._moves = np.vstack([self._moves[current:], move])

    def at(self, t: Floats) -> Floats:
        start_s, value, target, constant_s = _latest(self._moves, t).T
        return np.asarray(target + (value - target) * np.exp((start_s - t) / constant_s))


class Episodes:
    """Saccades, blinks and the like. Each is a row that begins with its start and its end."""

    def __init__(self, first: Sequence[float], draw: Callable[[Floats], Sequence[float]]) -> None:
        self._rows = [np.array(first, float)]
        self._draw = draw

    def replace_next(self, draw: Callable[[Floats], Sequence[float]]) -> None:
        """Draw afresh the one that has not begun."""
        self._rows[1:] = [np.array(draw(self._rows[0]))]

    def at(self, t: Floats) -> Floats:
        """The newest episode at each time. Times must rise from call to call."""
        while self._rows[-1][0] <= t[-1]:
            self._rows.append(np.array(self._draw(self._rows[-1])))
        rows = np.array(self._rows)
        self._rows = self._rows[-2:]
        return _latest(rows, t)


def _latest(rows: Floats, t: Floats) -> Floats:
    return rows[np.searchsorted(rows[:, 0], t, side="right") - 1]
