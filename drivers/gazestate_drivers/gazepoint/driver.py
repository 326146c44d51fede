"""Gazepoint's GP3 and GP3 HD, through the Open Gaze API of Gazepoint Control."""

import select
import socket

from gazestate_drivers.driver import Address, Driver, Reading, resolve
from gazestate_drivers.errors import SourceError
from gazestate_drivers.gazepoint.elements import PORT, element, parse
from gazestate_drivers.gazepoint.fields import RecordReader
from gazestate_drivers.geometry import Screen, ScreenHints

# With these, all that is ever sent. An older Control refuses PUPILMM, and the others stand in.
ASKED = ("PRODUCT_ID", "SCREEN_SIZE")
ENABLED = (
    *("COUNTER", "TIME", "POG_LEFT", "POG_RIGHT", "POG_BEST", "PUPILMM", "EYE_LEFT", "EYE_RIGHT"),
    *("PUPIL_LEFT", "PUPIL_RIGHT", "USER_DATA", "DATA"),
)

_ANSWER_S = 2.0
_READ_BYTES = 1 << 18
_LONGEST_LINE_BYTES = 1 << 16


class GazepointDriver(Driver):
    calibration_remedy = "Calibrate in Gazepoint Control."
    silence_remedy = "Check the tracker's cables, and that Gazepoint Control shows its image."

    def __init__(self, address: Address, screen: ScreenHints) -> None:
        super().__init__(address, screen)
        address.allow_options()
        self._host, self._port = address.endpoint(PORT)
        self._options = screen
        self._reader = RecordReader(Screen.resolve(screen))  # one for good: no marker comes twice
        self._socket: socket.socket | None = None
        self._unfinished = b""
        self._counter: int | None = None
        self._unreadable = ""
        self.status.device, self.status.screen = "Gazepoint", self._reader.screen

    def connect(self) -> None:
        self.close()
        self._unfinished, self._counter, self._unreadable = b"", None, ""
        requests = [element("GET", ID=name) for name in ASKED]
        requests += [element("SET", ID=f"ENABLE_SEND_{name}", STATE=1) for name in ENABLED]
        try:
            self._socket = socket.create_connection((resolve(self._host), self._port), _ANSWER_S)
            self._socket.sendall(b"".join(requests))
        except OSError as error:
            cause = f"Gazepoint Control at {self._host}:{self._port} does not answer."
            remedy = "Start it, compare the port in its settings, and open the firewall for it."
            raise SourceError("no_answer", cause, remedy) from error

    def poll(self, timeout_s: float) -> list[Reading]:
        assert self._socket
        if not select.select([self._socket], (), (), timeout_s)[0]:
            return []
        try:
            received = self._socket.recv(_READ_BYTES)
        except OSError:
            received = b""
        if not received:
            cause = "Gazepoint Control has closed the connection."
            raise SourceError("silent", cause, "Start it again.")
        *lines, rest = (self._unfinished + received).split(b"\n")
        self._unfinished = rest[-_LONGEST_LINE_BYTES:]
        return [sample for line in lines if line.strip() for sample in self._read(line)]

    def explain_silence(self) -> SourceError:
        if not self._unreadable:
            return super().explain_silence()
        cause = f"{self._host}:{self._port} sends {self._unreadable}."
        remedy = "Check that this is Gazepoint Control's port, and update Control."
        return SourceError("unknown_format", cause, remedy)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _read(self, line: bytes) -> list[Reading]:
        tag, fields = parse(line)
        try:
            if tag == "REC":
                sample = self._reader.read(fields)
                self._count_lost(int(fields["CNT"]) if "CNT" in fields else None)
                return [sample]
            if not tag:
                self._reader.note_user(fields)
                raise ValueError("lines that are not the Open Gaze API's")
            if tag == "UPDATE" or (tag == "ACK" and fields.get("ID") in ASKED):
                self._describe(fields)
        except ValueError as error:
            self._unreadable, self._counter = str(error)[:80], None
            self.status.dropped += 1
        return []

    def _count_lost(self, counter: int | None) -> None:
        if counter is not None and self._counter is not None:
            self.status.dropped += max(counter - self._counter - 1, 0)
        self._counter = counter

    def _describe(self, fields: dict[str, str]) -> None:
        if fields.get("ID") == "PRODUCT_ID":
            rate = f" at {fields['RATE'][:5]} Hz" if "RATE" in fields else ""
            self.status.device = f"Gazepoint {fields.get('VALUE', '')[:20]}{rate}"
        elif min(size_px := (int(fields.get("WIDTH", 0)), int(fields.get("HEIGHT", 0)))) > 0:
            screen = Screen.resolve(self._options, ScreenHints(size_px), "device")
            self.status.screen = self._reader.screen = screen
