"""Text files, plain or gzipped, a bounded piece at a time. Every line end becomes a newline."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import chain, repeat

from gazestate_drivers.decoding import ENCODINGS
from gazestate_drivers.readers.contents import Request

PIECE_BYTES = 1 << 19  # small enough for a replaying daemon, and for a look at a file's start
TABLE_PIECES = 16  # times as large after that for a whole table, as each call to polars costs
HEAD_BYTES = 1 << 18
LONGEST_LINE_CHARS = 1 << 16
HEADER_WITHIN_LINES = 300
GZIP_MAGIC = b"\x1f\x8b"


def first_lines(request: Request) -> list[str]:
    """Where a header would be, without line ends. Any file has them, also a binary one."""
    head = next(_decoded(request, HEAD_BYTES))
    return head.removesuffix("\n").split("\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES]


def whole_lines(request: Request) -> Iterator[str]:
    """Pieces of text that end with a line."""
    unended = ""
    for text in _decoded(request, PIECE_BYTES):
        text = unended + text
        end = text.rfind("\n") + 1
        # A power cut leaves zeros, after a line that is cut short.
        unended = "\0" if text.endswith("\0") else text[end:]
        if len(unended) > LONGEST_LINE_CHARS:
            request.refuse(f"a line is over {LONGEST_LINE_CHARS} characters long. It is damaged.")
        if end:
            yield text[:end]
    if unended.strip("\0"):
        yield unended


def _decoded(request: Request, piece_bytes: int) -> Iterator[str]:
    """The encoding is left open until it matters, which may be at a marker deep in the file."""
    decoder, newlines = None, io.IncrementalNewlineDecoder(None, translate=True)
    for piece in _unpacked(request, piece_bytes):
        if decoder is None and not piece.isascii():
            from bs4.dammit import UnicodeDammit

            even = piece + bytes(len(piece) % 2)  # a piece of UTF-16 ends within its newline
            encoding = UnicodeDammit(even, user_encodings=ENCODINGS).original_encoding
            decoder = codecs.getincrementaldecoder(str(encoding))("backslashreplace")
        text = decoder.decode(piece) if decoder else piece.decode()
        yield newlines.decode(text.removeprefix("\N{BYTE ORDER MARK}"))
    yield newlines.decode("", final=True)


def _unpacked(request: Request, piece_bytes: int) -> Iterator[bytes]:
    sheet = request.worksheet
    with io.BufferedReader(io.BytesIO(sheet)) if sheet else request.path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek().startswith(GZIP_MAGIC) else raw
        try:
            later_bytes = piece_bytes * (TABLE_PIECES if request.columns else 1)
            for size in chain([piece_bytes], repeat(later_bytes)):
                if not (piece := file.read(size)):
                    return
                yield piece + file.readline(LONGEST_LINE_CHARS)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            request.refuse("this gzip file is damaged or cut short. Copy it again.")
