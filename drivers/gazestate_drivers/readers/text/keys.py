"""How columns are known. It has no need of polars, which a live daemon does without."""

import re

FORMULA_GUARD = r"^'([=+@-])"  # keeps a spreadsheet from running the text after it


def key_of(name: str) -> str:
    """A column's name, regardless of letter case and spacing."""
    return "_".join(re.sub(FORMULA_GUARD, r"\1", name).strip("# \t").lower().split())
