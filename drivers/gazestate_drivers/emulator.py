"""What the stand-in devices share."""

import socket
import sys
import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any, Generic, TypeVar
from weakref import WeakSet

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.samples import EYELID, Block, Floats

HOST = "127.0.0.1"
SCREEN = Screen.resolve(ScreenHints())  # the one that a driver assumes when told nothing
POLL_S = 0.05  # how soon a serving thread notices that it should end

_TYPICAL_PUPIL_MM = 3.5
OPEN_EYE_MM = 10.0


class Emulator(AbstractContextManager["Emulator"]):
    """A device on loopback. It answers on threads of its own and sends what it is given."""

    source: str  # the SOURCE that reaches it
    _mm_per_unit: float | None = None
    _widest_eyelid = 0.0

    @property
    @abstractmethod
    def has_listener(self) -> bool: ...

    @abstractmethod
    def send(self, block: Block) -> None:
        """Send at once, with the block's own times as the device's clock."""

    def mark(self, text: str) -> None:
        """Send a marker with the next sample, if the protocol has markers."""

    def finish(self) -> None:
        """No more samples will come: send what the device would still hold back."""

    @abstractmethod
    def close(self) -> None: ...

    def __exit__(self, *_: object) -> None:
        self.close()

    def _pupil_mm(self, block: Block) -> Floats:
        """Other units are scaled once to a typical size, which keeps every relative change."""
        if block.pupil_unit == "mm" or np.isnan(block.pupil).all():
            return block.pupil
        if self._mm_per_unit is None:
            self._mm_per_unit = _TYPICAL_PUPIL_MM / float(np.nanmedian(block.pupil))
        return block.pupil * self._mm_per_unit

    def _eyelid_mm(self, block: Block) -> Floats:
        """Eyelids name no unit. They pass for millimetres unless they stay as small as shares."""
        eyelids = block.channel(EYELID)
        self._widest_eyelid = np.fmax.reduce(eyelids, axis=None, initial=self._widest_eyelid)
        return eyelids * OPEN_EYE_MM if self._widest_eyelid <= 1 else eyelids


Device = TypeVar("Device", bound=Emulator)


class DeviceServer(ThreadingTCPServer, Generic[Device]):
    """Serves an emulator's TCP clients, each on a thread. A handler finds it in `server.device`."""

    allow_reuse_address = sys.platform != "win32"  # where it would let two servers share a port
    daemon_threads = True

    def __init__(self, port: int, handler: type[StreamRequestHandler], device: Device) -> None:
        with claiming(port):
            super().__init__((HOST, port), handler)
        self.device, self.port = device, self.server_address[1]
        self._clients: WeakSet[socket.socket] = WeakSet()
        threading.Thread(target=self.serve_forever, args=[POLL_S], daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._clients.add(request)
        super().process_request(request, client_address)

    def handle_error(self, *_: Any) -> None:
        """A client that vanishes or talks nonsense only loses its connection."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


def mean_gaze_deg(block: Block) -> Floats:
    """(n, axis): the mean of the eyes that have gaze."""
    left, right = block.gaze_deg.swapaxes(0, 1)
    return np.asarray((np.fmin(left, right) + np.fmax(left, right)) / 2)


@contextmanager
def claiming(port: int, failure: type[Exception] = OSError) -> Iterator[None]:
    try:
        yield
    except failure as error:
        raise GazestateError(
            f"Cannot listen on port {port} ({error}). Choose another with --port."
        ) from error
