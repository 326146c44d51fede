"""pylsl, imported only when a stream is wanted."""

import atexit
import os
import tempfile
from pathlib import Path
from typing import Any

from gazestate_drivers.driver import load_library

_LOOPBACK = """\
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
Interfaces = {{127.0.0.1}}
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = {session}
[log]
level = -2
"""


def load_pylsl() -> Any:
    remedy = "Install liblsl (conda-forge has it) and set PYLSL_LIB to its path."
    return load_library("pylsl", remedy)


def keep_on_loopback(session: str = "default") -> None:
    """Confine discovery to this machine, in this process and its children.

    liblsl reads its configuration once, so this has to come before the first stream.
    """
    handle, path = tempfile.mkstemp(prefix="lsl-loopback-", suffix=".cfg")
    with os.fdopen(handle, "w", encoding="utf-8") as file:
        file.write(_LOOPBACK.format(session=session))
    atexit.register(Path(path).unlink, missing_ok=True)
    os.environ["LSLAPICFG"] = path
