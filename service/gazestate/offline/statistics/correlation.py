"""Whether two things rise and fall together within people."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gazestate.offline.statistics.differences import FLAT, t_factor, two_sided_p
from gazestate_drivers.samples import Floats


def centred(people: Sequence[tuple[Floats, Floats]]) -> list[tuple[Floats, Floats]]:
    """Each person's complete pairs less their means, for the people in whom both vary."""
    complete = [(x[known], y[known]) for x, y in people if (known := ~np.isnan(x + y)).any()]
    return [(x - x.mean(), y - y.mean()) for x, y in complete if np.ptp(x) and np.ptp(y)]


def within_correlation(people: Sequence[tuple[Floats, Floats]]) -> dict[str, Any]:
    """The repeated-measures correlation (Bakdash and Marusich 2017) of each person's x and y.

    Its usual test takes trials as independent, which they are not where people's slopes differ or
    several trials share a rating. So the interval and p come from leaving out one person at a time.
    """
    pairs = centred(people)
    sums = np.array([(x @ y, x @ x, y @ y) for x, y in pairs]).reshape(-1, 3)
    n = len(pairs)
    found: dict[str, Any] = {"n": n, "trials": sum(len(x) for x, _ in pairs)}
    found |= dict.fromkeys(("r", "ci_low", "ci_high", "p"), math.nan)
    if n:
        found["r"] = float(_r(sums.sum(axis=0)))
    if n > 2 and np.abs(others := _r(sums.sum(axis=0) - sums)).max() < 1 - FLAT:
        error = np.arctanh(others).std() * math.sqrt(n - 1)
        if error > FLAT:
            z = np.arctanh(found["r"])
            found["ci_low"], found["ci_high"] = np.tanh(z + np.array([-1, 1]) * error * t_factor(n))
            found["p"] = two_sided_p(z / error, n - 1)
    signs = np.sign(sums[:, 0])
    return found | {"people_higher": int((signs > 0).sum()), "people_lower": int((signs < 0).sum())}


def _r(sums: Floats) -> Floats:
    return np.asarray(sums[..., 0] / np.sqrt(sums[..., 1] * sums[..., 2]))
