"""The difference between two conditions or two groups. What too few people cannot give is NaN."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from gazestate_drivers.samples import Floats

CONFIDENCE = 0.95
ALPHA = 0.05
FLAT = 1e-12  # a spread below this share of the values is rounding error
MAX_EXACT_RANKS = 200  # beyond it, counting takes long and the normal curve is as good

_TESTED = ("ci_low", "ci_high", "t", "df", "p", "p_wilcoxon")


def paired(a: Floats, b: Floats) -> dict[str, Any]:
    """`a` less `b` over the people who have both: the paired t-test and the signed-rank test."""
    both = ~np.isnan(a + b)
    a, b, n = a[both], b[both], int(both.sum())
    differences = a - b
    found: dict[str, Any] = {"n": n, "difference": _mean(differences)}
    found |= dict.fromkeys((*_TESTED[:2], "dz", *_TESTED[2:]), math.nan)
    if n > 1 and (spread := float(differences.std(ddof=1))) > FLAT * np.abs(a).max():
        found |= _t_test(found["difference"], spread / math.sqrt(n), n - 1)
        found |= {"dz": found["difference"] / spread, "p_wilcoxon": _signed_rank_p(differences)}
    return found | {
        "people_higher": int((differences > 0).sum()),
        "people_lower": int((differences < 0).sum()),
        "mean_a": _mean(a),
        "mean_b": _mean(b),
    }


def unpaired(a: Floats, b: Floats) -> dict[str, Any]:
    """Group `a` less group `b`: Welch's t-test, Hedges' g and the rank-sum test."""
    from scipy.stats import mannwhitneyu

    a, b = a[~np.isnan(a)], b[~np.isnan(b)]
    sizes = np.array([len(a), len(b)])
    found: dict[str, Any] = {"n": len(a) + len(b), "n_a": len(a), "n_b": len(b)}
    found |= {"difference": _mean(a) - _mean(b)} | dict.fromkeys((*_TESTED, "g"), math.nan)
    found |= {"mean_a": _mean(a), "mean_b": _mean(b)}
    if sizes.min() < 2:
        return found
    variances, df = np.array([a.var(ddof=1), b.var(ddof=1)]), found["n"] - 2
    pooled_spread = math.sqrt(variances @ (sizes - 1) / df)
    if pooled_spread <= FLAT * np.abs(a).max():
        return found
    of_means = variances / sizes
    welch_df = float(of_means.sum() ** 2 / (of_means**2 / (sizes - 1)).sum())
    unbiasing = math.exp(math.lgamma(df / 2) - math.lgamma((df - 1) / 2)) / math.sqrt(df / 2)
    return found | {
        **_t_test(found["difference"], math.sqrt(of_means.sum()), welch_df),
        "g": unbiasing * found["difference"] / pooled_spread,
        "p_wilcoxon": float(mannwhitneyu(a, b).pvalue),
    }


def holm(p: Sequence[float]) -> list[float]:
    """Holm's step-down correction, which SciPy lacks. A NaN was no test, and does not count."""
    values = np.array(p, float)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values[order] = np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return list(values.tolist())


def t_factor(count: Any) -> Any:
    """Standard errors on either side of a mean of so many; NaN for fewer than two."""
    return special.stdtrit(count - 1, (1 + CONFIDENCE) / 2)


def two_sided_p(t: float, df: float) -> float:
    return float(2 * special.stdtr(df, -abs(t)))


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else math.nan


def _t_test(difference: float, error: float, df: float) -> dict[str, float]:
    reach, t = float(t_factor(df + 1)) * error, difference / error
    interval = {"ci_low": difference - reach, "ci_high": difference + reach}
    return interval | {"t": t, "df": df, "p": two_sided_p(t, df)}


def _signed_rank_p(differences: Floats) -> float:
    """Exact, with ties too, by counting the sums of ranks that the signs can give."""
    differences = differences[differences != 0]
    _, which, tied = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    doubled_ranks = (2 * tied.cumsum() - tied + 1)[which]  # whole numbers, where ranks are halves
    smaller = min(doubled_ranks[differences > 0].sum(), doubled_ranks[differences < 0].sum())
    if len(differences) > MAX_EXACT_RANKS:
        z = (2 * smaller - doubled_ranks.sum()) / math.sqrt(doubled_ranks @ doubled_ranks)
        return float(2 * special.ndtr(z))
    chances = np.zeros(smaller + 1)
    chances[0] = 1
    for rank in doubled_ranks.tolist():
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return min(2 * float(chances.sum()), 1.0)
