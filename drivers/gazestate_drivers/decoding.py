"""Bytes to text, where nothing names the encoding."""

import locale
import sys

# A few accents among numbers cannot tell code pages apart, so the system's own is taken.
ENCODINGS = ["utf-8", locale.getencoding() if sys.platform == "win32" else "cp1252", "latin-1"]


def decoded(data: bytes) -> str:
    if data.isascii():
        return data.decode()
    from bs4.dammit import UnicodeDammit  # which is slow to import, and rarely needed

    return str(UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup)
