"""Quotes in delimited text. polars takes only the standard's, and people also write 5" disc."""

import csv
import re
from contextlib import suppress


def split(line: str, separator: str) -> list[str]:
    """The cells of a line on its own, in which a quote that makes no cell is just text."""
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    return line.split(separator)


def standard(text: str, separator: str, is_strict: bool) -> tuple[str, str]:
    """Whole lines with standard quotes, and the rest from a row whose quote does not close.

    Unless `is_strict`, no cell spans lines, and a quote that does not close is text.
    """
    ends = rf"\{separator}\n"
    quoted = r'"(?:[^"]++|"")*+"' if is_strict else r'"(?:[^"\n]++|"")*+"'
    regular = rf'(?:[^"]*[{ends}]|{quoted}[{ends}])*+'
    parts: list[str] = []
    for match in re.finditer(rf"({regular})(?: *({quoted}) *(?=[{ends}])|([^{ends}]*))", text):
        before, padded, other = match.groups("")
        if is_strict and other.lstrip(" ").startswith('"'):
            rows, end, row = "".join([*parts, before]).rpartition("\n")
            return rows + end, row + text[match.end(1) :]
        parts += [before, padded or (other and '"' + other.replace('"', '""') + '"')]
    return "".join(parts), ""
