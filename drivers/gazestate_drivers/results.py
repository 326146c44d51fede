"""What gazestate's own output files look like.

A folder of recordings may hold them, and a later run may replace them.
"""

import csv
import re
from pathlib import Path
from typing import Literal

Kind = Literal["analysis", "report", "model", "evaluation", "predictions", "study", "table"]

HEAD_BYTES = 65536
PAGE = rb"<!doctype html>.*?<title>%b \xc2\xb7 gazestate</title>"
# How each kind begins; the first that fits counts.
# A Parquet file begins, here, with the names of its columns.
# A `table`, which `convert` writes, is a recording like any other and so has no entry.
OPENINGS: dict[Kind, bytes] = {
    # A saved live stream looks the same but for its `unix` times, and cannot be made again.
    "analysis": rb'\{("participant":"[^\n]*?",)?"type":"(state|marker)",.*?"unix":null'
    rb"|(participant,(file,)?)?t,seq,[^,\n]+\.label,[^\n]*,valid,rate_hz,(light,)?marker\b"
    rb'|\{"participant":[^\n]*,"trial":\d+,"marker":|participant,trial,marker,start_s,duration_s,',
    "study": rb"[^\n]*,made_by\r?\n\Z"
    rb"|([^\n]*,made_by\r?\n|[{<%]).*?gazestate \S+ study [0-9a-f]{8}\b",
    "evaluation": PAGE % rb"Evaluation of [^<]*",
    "report": PAGE % rb"[^<]*",
    "predictions": rb"protocol,method,fold,study,person,",
    "model": rb"PK\x03\x04.{26}card\.json",
}
SIGNAL_COLUMN = rb"[^\n]*,(left|right)_([xy]_(deg|px)|pupil_(mm|px|au))\b"


def result_kind(path: Path) -> Kind | None:
    """The kind of result that this file is; None for any other file, and if it cannot be read."""
    head = _head(path)
    if re.match(SIGNAL_COLUMN, head):  # a result that somebody joined with the samples
        return None
    return next((kind for kind, start in OPENINGS.items() if re.match(start, head, re.S)), None)


def column_names(path: Path) -> list[str]:
    """Of a CSV or Parquet file. Results of other formats have none."""
    head = _head(path)
    if head.startswith((b"{", b"<", b"%PDF", b"PK")):
        return []
    return next(csv.reader(head.decode(errors="replace").splitlines()[:1]), [])


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
            if head.startswith(b"%PDF"):  # which says at its end who made it
                file.seek(max(path.stat().st_size - HEAD_BYTES, len(head)))
                return head + file.read()
            if not head.startswith(b"PAR1"):
                return head
    except OSError:
        return b""
    import polars as pl

    try:
        return ",".join(pl.scan_parquet(path, glob=False).collect_schema()).encode() + b"\n"
    except (OSError, pl.exceptions.PolarsError):
        return b""
