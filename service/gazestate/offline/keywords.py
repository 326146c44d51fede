"""A command's options by their names, so that the command and Python take the same ones."""

import math
import os
from collections.abc import Collection, Sequence
from dataclasses import fields
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

from gazestate_drivers.errors import GazestateError

if TYPE_CHECKING:
    from gazestate.config import Config

Names = str | Sequence[str] | None  # for an option that may be repeated
Group = TypeVar("Group")


def listed(names: Names) -> list[str]:
    if isinstance(names, str | os.PathLike):
        return [str(names)]
    return [str(name) for name in names or ()]


def take(group: type[Group], options: dict[str, Any]) -> Group:
    """A dataclass of flags, whose values leave `options`. Each is held to its flag's limits."""
    given = {}
    for field in fields(group):  # type: ignore[arg-type]
        if (value := options.pop(field.name, None)) is not None:
            given[field.name] = _as_flag(field.name, value, *get_args(field.type))
    return group(**given)


def config_of(options: dict[str, Any], *groups: str, also: Collection[str] = ()) -> "Config":
    """From all the options that are left, which must be of these groups of `config.GROUPS`."""
    from gazestate.config import GROUPS, load_config

    known = {*also, *(name for group in groups for name in GROUPS[group].model_fields)}
    for name in options.keys() - known:
        close = get_close_matches(name, known, 1)
        hint = f"Is it {close[0]}?" if close else "They are named as the command's flags."
        raise GazestateError(f"There is no option {name!r}. {hint}")
    options = options | {"model": listed(options.get("model")) or None}
    return load_config(**options)


def _as_flag(name: str, value: Any, kind: Any, flag: Any) -> Any:
    kind = next(each for each in get_args(kind) or [kind] if each is not type(None))
    spelt = f"--{name.replace('_', '-')}"
    if get_origin(kind) is list:
        is_mapping = isinstance(value, dict)
        return [f"{key}={text}" for key, text in value.items()] if is_mapping else listed(value)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise GazestateError(f"{spelt} must be {' or '.join(get_args(kind))}.")
        return value
    if kind is str and isinstance(value, list | tuple):
        return ",".join(map(str, value))
    try:
        value = kind(value)
    except (TypeError, ValueError):
        raise GazestateError(
            f"{spelt} takes a {kind.__name__}, not this {type(value).__name__}."
        ) from None
    if kind in (int, float):
        least, most = flag.min, math.inf if flag.max is None else flag.max
        if not (math.isfinite(value) and least <= value <= most):
            raise GazestateError(f"{spelt} must be a number from {least:g} to {most:g}.")
    return value
