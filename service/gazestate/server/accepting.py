"""Keeps Windows' event loop accepting connections.

It closes the listening socket for good when one accept fails, as when a client gives up while it
waits. That is a known bug of CPython. The selector loop does not, but takes only 512 sockets there.
"""

import asyncio
import logging
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any

log = logging.getLogger(__name__)

RETRY_S = 0.05


async def accept_patiently(
    accept: Callable[[socket.socket], Awaitable[Any]], listener: socket.socket
) -> Any:
    while True:
        try:
            return await accept(listener)
        except OSError as error:
            if listener.fileno() == -1:
                raise
            log.warning("A connection could not be accepted: %s", error)
            await asyncio.sleep(RETRY_S)


if sys.platform == "win32":

    class _Proactor(asyncio.IocpProactor):
        def accept(self, listener: socket.socket) -> asyncio.Future[Any]:
            return asyncio.ensure_future(accept_patiently(super().accept, listener))

    def new_loop() -> asyncio.AbstractEventLoop:
        return asyncio.ProactorEventLoop(_Proactor())

else:
    new_loop = asyncio.SelectorEventLoop
