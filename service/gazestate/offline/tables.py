"""The engine's messages as a table with a row for each state."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import polars as pl

from gazestate_models.messages import Message, StateMessage

BATCH_ROWS = 4096  # as dictionaries, which take many times a frame's memory
TEXT_ENDINGS = (".label", ".reason", ".region")


def state_table(messages: Iterable[Message]) -> pl.DataFrame:
    """One row for each state message, with its features and the markers since the last."""
    frames: list[pl.DataFrame] = []
    rows: list[dict[str, Any]] = []
    markers: list[str] = []
    for message in messages:
        if message["type"] == "marker":
            markers.append(message["text"])
        elif message["type"] == "state":
            if len(rows) == BATCH_ROWS:
                frames.append(_frame(rows))
                rows.clear()
            rows.append(_state_row(message, " | ".join(markers) or None))
            markers.clear()
        elif message["type"] == "features":
            rows[-1] |= message["features"]
    return pl.concat([*frames, _frame(rows)], how="diagonal")


def _state_row(message: StateMessage, marker: str | None) -> dict[str, Any]:
    row: dict[str, Any] = {"t": message["t"], "seq": message["seq"]}
    for state, estimate in message["states"].items():
        label, score, reason = _columns_of(state)
        row[label], row[score] = estimate["label"], estimate["score"]
        row[reason] = estimate["reason"]
        # With two labels the score says it all; with more, it is only one of them.
        if len(probabilities := estimate["probabilities"] or {}) > 2:
            row |= {f"{state}.p_{name}": value for name, value in probabilities.items()}
    gaze = message.get("gaze")
    row |= {
        "gaze.x": gaze and gaze["x"],
        "gaze.y": gaze and gaze["y"],
        "gaze.region": gaze and gaze["region"],
        "gaze.reason": message.get("gaze_reason"),
        **message["quality"],
        "light": message["light"],
        "marker": marker,
    }
    return row


@cache
def _columns_of(state: str) -> tuple[str, str, str]:
    return f"{state}.label", f"{state}.score", f"{state}.reason"


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    names = dict.fromkeys(("t", "seq"))
    for row in rows:
        if not names.keys() >= row.keys():
            names |= dict.fromkeys(row)
    return pl.DataFrame(rows, {name: _type_of(name) for name in names})


def _type_of(name: str) -> type:
    """The same in every table, also where a column stays empty."""
    if name in ("light", "marker") or name.endswith(TEXT_ENDINGS):
        return str
    return int if name == "seq" else float
