"""Numbers and counts as a report shows them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from gazestate.offline.study.columns import measure

NONE = "\N{EN DASH}"


def number(value: float | None) -> str:
    return fixed(value, _decimals(value or 0))


def fixed(value: float | None, decimals: int = 2) -> str:
    if value is None or math.isnan(value):
        return NONE
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def of_pair(row: Mapping[str, Any]) -> dict[str, str]:
    """A comparison's means, difference and `interval`, to the same decimal place."""
    keys = ("mean_a", "mean_b", "difference", "ci_low", "ci_high")
    values = {key: row[key] * scale(row["measure"]) for key in keys if row[key] is not None}
    margin = values.get("ci_high", 0) - values.get("difference", 0)
    usual = _decimals(max(values.values(), key=abs, default=0))
    decimals = min(max(_decimals(margin) - 1, usual), usual + 1)
    shown = {key: fixed(values.get(key), decimals) for key in keys}
    has_interval = "ci_low" in values
    return shown | {"interval": "{ci_low} to {ci_high}".format_map(shown) if has_interval else NONE}


def p_value(p: float | None) -> str:
    return "< .001" if p is not None and p < 0.001 else fixed(p, 3).removeprefix("0")


def p_is(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def degrees(row: Mapping[str, Any]) -> str:
    """Of freedom, which are whole unless corrected."""
    return ", ".join(NONE if row[df] is None else f"{round(row[df], 2):g}" for df in ("df1", "df2"))


def count(n: int, one: str, many: str = "") -> str:
    return f"{n} {one if n == 1 else many or one + 's'}"


def people(n: int) -> str:
    return count(n, "person", "people")


def listed(names: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def scale(name: str) -> float:
    """A share is shown as a percentage."""
    return 100.0 if measure(name).unit == "%" else 1.0


def _decimals(value: float) -> int:
    """That show three digits."""
    return min(max(2 - math.floor(math.log10(abs(value))), 0), 6) if abs(value) > 0 else 0
