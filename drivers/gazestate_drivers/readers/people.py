"""Tables that hold several people. Two people never pass for one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import polars as pl

from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.named_columns import Sheet


def names_in(sheet: Sheet, naming: Sequence[str]) -> list[str]:
    """The names that choose each recording, from the first column that tells all of them apart."""
    if not (keys := [key for key in naming if key in sheet.keys]):
        return []
    frames = [piece.frame().unique(maintain_order=True) for piece in _named(sheet, [], keys)]
    seen = pl.concat(frames).drop_nulls().unique(maintain_order=True) if frames else pl.DataFrame()
    return next((names.to_list() for names in seen if names.is_unique().all()), [])


def one_person(sheet: Sheet, keys: Iterable[str], naming: Sequence[str]) -> Iterator[Piece]:
    """The pieces of the chosen person, or of the only one."""
    request = sheet.request
    seen: dict[str, dict[str, None]] = {key: {} for key in naming if key in sheet.keys}
    chosen: dict[str, dict[str, None]] = {key: {} for key in seen}
    pieces = _named(sheet, keys, [*seen]) if request.choice else sheet.pieces([*keys, *seen])
    for piece in pieces:
        if request.choice:
            for key in seen:
                seen[key] |= piece.distinct(key)
            matches = [piece.cells[key].eq_missing(request.choice).to_numpy() for key in seen]
            piece = piece.where(np.any([np.zeros(len(piece), bool), *matches], axis=0))
        for key, names in chosen.items():
            names |= piece.distinct(key)
            if len(names) > 1:
                first, second, *_ = names
                request.refuse(
                    f"`{sheet.name(key)}` names several, such as {first!r} and {second!r}. "
                    f'Choose one, as in "{request.path.name}#{first}".'
                )
        if len(piece) or not request.choice:
            yield piece
    if request.choice and not any(chosen.values()):
        known = ", ".join(islice(chain(*seen.values()), 20)) or "nobody"
        request.refuse(f"it has no {request.choice!r}. It names {known}.")


def _named(sheet: Sheet, keys: Iterable[str], naming: Sequence[str]) -> Iterator[Piece]:
    """A name holds until the next one, since people often write it in its first row only."""
    last: dict[str, str | None] = dict.fromkeys(naming)
    for piece in filter(len, sheet.pieces([*keys, *naming])):
        names = {
            key: pl.Series([name], dtype=pl.String).append(piece.text(key)).forward_fill()[1:]
            for key, name in last.items()
        }
        last = {key: cells[-1] for key, cells in names.items()}
        yield replace(piece, cells={**piece.cells, **names})
