"""The small tables that lie beside the recordings: trial logs and lists of people."""

from collections.abc import Callable, Collection
from pathlib import Path

from gazestate_drivers import readers
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers.text.cell_values import Piece

Row = dict[str, str]  # the cells that hold something, by their column's key

DECIMAL_COMMA = r"^(-?\d+),(\d+)$"


def read_side_table(path: Path, is_header: Callable[[set[str]], bool], needed: str) -> Piece:
    if not path.is_file():
        raise GazestateError(f"{path}: there is no such file. Check the path.")
    table = readers.read_table(path, is_header)
    if table is None:
        raise GazestateError(f"{path}: no header names {needed}. Add one.")
    return table


def rows_of(table: Piece, without: Collection[str] = ()) -> list[Row]:
    keys = [key for key in table.keys if key and key not in without]
    columns = {key: _with_decimal_points(table, key) for key in keys}
    return [
        {key: cell for key, cells in columns.items() if (cell := cells[row])}
        for row in range(len(table))
    ]


def _with_decimal_points(table: Piece, key: str) -> list[str | None]:
    """Cells stay as they are unless they are numbers beyond doubt, which `1,050` may not be."""
    cells = table.text(key)
    if cells.str.contains(DECIMAL_COMMA).any():
        try:
            table.numbers(key)
        except GazestateError:
            return cells.to_list()
    return cells.str.replace(DECIMAL_COMMA, "${1}.${2}").to_list()
