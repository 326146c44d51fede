"""Lets the engine's memory be written into a recording.

What the engine remembers is held in dataclasses, whose field names are therefore a stored format.
A field that holds a time is named `t` or ends in `_t`.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from gazestate_drivers.samples import Floats

_AS_LISTS = core_schema.no_info_plain_validator_function(
    lambda values: np.array(values, float),
    serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist),
)
SavedFloats = Annotated[Floats, GetPydanticSchema(lambda *_: _AS_LISTS)]


def shifted(saved: Any, by_s: float, is_time: bool = False) -> Any:
    """Saved fields with every time in them moved, for a recording that is played later."""
    if isinstance(saved, dict):
        return {
            name: shifted(value, by_s, name == "t" or name.endswith("_t"))
            for name, value in saved.items()
        }
    if isinstance(saved, list):
        return [shifted(value, by_s, is_time) for value in saved]
    return saved + by_s if is_time and isinstance(saved, float | int) else saved
