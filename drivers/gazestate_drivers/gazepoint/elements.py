"""The Open Gaze API's lines, each one XML element. No I/O.

Gazepoint's XML is not always well formed, so no XML parser is given it.
"""

import re
from xml.sax.saxutils import escape, unescape

from gazestate_drivers.decoding import decoded

PORT = 4242

_TAG = re.compile(r"\s*<(\w+)")
_ATTRIBUTE = re.compile(r'\b(\w+)\s*=\s*"([^"]*)"')


def parse(line: bytes) -> tuple[str, dict[str, str]]:
    """The tag and its attributes. The tag is empty if the line is no whole element."""
    text = decoded(line)
    attributes = dict(_ATTRIBUTE.findall(text))
    if "&" in text:
        attributes = {name: unescape(each, {"&quot;": '"'}) for name, each in attributes.items()}
    tag = _TAG.match(text)
    return (tag[1] if tag and text.rstrip().endswith(">") else ""), attributes


def element(tag: str, **attributes: object) -> bytes:
    replaced = {'"': "&quot;", "\r": " ", "\n": " "}
    pairs = (f'{name}="{escape(str(value), replaced)}"' for name, value in attributes.items())
    return f"<{tag} {' '.join(pairs)} />\r\n".encode()
