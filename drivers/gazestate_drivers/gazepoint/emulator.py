"""A stand-in for Gazepoint Control's Open Gaze API."""

from collections import deque
from contextlib import suppress
from socketserver import StreamRequestHandler

import numpy as np

from gazestate_drivers.emulator import HOST, SCREEN, DeviceServer, Emulator, mean_gaze_deg
from gazestate_drivers.gazepoint.elements import PORT, element, parse
from gazestate_drivers.samples import Block

Fields = dict[str, object]

_CAMERA_PX_PER_MM = 4
_GROUPS = (
    *("DATA", "COUNTER", "TIME", "USER_DATA", "POG_LEFT", "POG_RIGHT", "POG_BEST"),
    *("PUPIL_LEFT", "PUPIL_RIGHT", "EYE_LEFT", "EYE_RIGHT", "PUPILMM"),
)


class GazepointEmulator(Emulator):
    """A client gets the fields that it enables. As on the device, a lost eye keeps its values."""

    def __init__(self, port: int = PORT) -> None:
        self.groups = set(_GROUPS)  # those that can be enabled; an older Control has fewer
        self.commands: deque[tuple[str, dict[str, str]]] = deque(maxlen=1000)
        self.clients: dict[_Client, set[str]] = {}  # and the groups that they have enabled
        self.screen_px = SCREEN.size_px
        self.user = "0"
        self._one_record_users: deque[str] = deque()
        self._values = np.zeros(8)  # left, right and best gaze, then the pupils
        self._count, self._rate_hz = 0, 60
        self._first_t: float | None = None
        self._server = DeviceServer(port, _Client, self)
        self.port = self._server.port
        self.source = f"gazepoint://{HOST}:{self.port}"

    @property
    def has_listener(self) -> bool:
        return any("DATA" in enabled for enabled in tuple(self.clients.values()))

    def send(self, block: Block) -> None:
        """`TIME` starts at zero, as after a calibration."""
        if self._first_t is None:
            self._first_t = float(block.t[0])
        if len(block) > 1:
            self._rate_hz = round(1 / float(np.median(np.diff(block.t))))
        gaze_deg = np.concatenate([block.gaze_deg, mean_gaze_deg(block)[:, None]], axis=1)
        shares = SCREEN.to_px(gaze_deg) / SCREEN.size_px
        rows = np.hstack([shares.reshape(-1, 6), self._pupil_mm(block)])
        records = [self._record(*each) for each in zip(block.t - self._first_t, rows, strict=True)]
        for client, enabled in tuple(self.clients.items()):
            if "DATA" in enabled:
                client.write(b"".join(_line(record, enabled) for record in records))

    def send_bytes(self, data: bytes) -> None:
        for client in tuple(self.clients):
            client.write(data)

    def mark(self, text: str) -> None:
        self._one_record_users.append(text)

    def close(self) -> None:
        self._server.close()

    def answer(self, client: "_Client", tag: str, fields: dict[str, str]) -> bytes:
        self.commands.append((tag, fields))
        name = fields.get("ID", "")
        group = name.removeprefix("ENABLE_SEND_")
        if tag == "SET" and group != name and group in self.groups:
            others = self.clients[client] - {group}
            self.clients[client] = others | {group} if fields.get("STATE") == "1" else others
        elif (tag, name) == ("SET", "USER_DATA") and fields.get("DUR") == "1":
            self.mark(fields["VALUE"])
        elif (tag, name) == ("SET", "USER_DATA"):
            self.user = fields["VALUE"]
        elif (tag, name) == ("GET", "PRODUCT_ID"):
            return element("ACK", ID=name, VALUE="GP3", BUS="USB2", RATE=self._rate_hz)
        elif (tag, name) == ("GET", "SCREEN_SIZE"):
            width, height = map(round, self.screen_px)
            return element("ACK", ID=name, X=0, Y=0, WIDTH=width, HEIGHT=height)
        else:
            return element("NACK", ID=name)
        return element("ACK", **fields)

    def _record(self, t: float, row: np.ndarray) -> dict[str, Fields]:
        """The fields of each group."""
        is_valid = np.isfinite(row)
        self._values = np.where(is_valid, row, self._values)
        values, valid = self._values.tolist(), is_valid.astype(int).tolist()
        self._count += 1
        user = self._one_record_users.popleft() if self._one_record_users else self.user
        record: dict[str, Fields] = {
            "COUNTER": {"CNT": self._count},
            "TIME": {"TIME": f"{t:.5f}"},
            "USER_DATA": {"USER": user},
            "PUPILMM": {},
        }
        for at, side in zip((0, 2, 4), ("LEFT", "RIGHT", "BEST"), strict=True):
            x, y, point = f"{values[at]:.5f}", f"{values[at + 1]:.5f}", f"{side[0]}POG"
            record[f"POG_{side}"] = {f"{point}X": x, f"{point}Y": y, f"{point}V": valid[at]}
        for mm, flag, side in zip(values[6:], valid[6:], ("LEFT", "RIGHT"), strict=True):
            eye, px = side[0], f"{mm * _CAMERA_PX_PER_MM:.5f}"
            record[f"PUPIL_{side}"] = {f"{eye}PD": px, f"{eye}PS": "1.00000", f"{eye}PV": flag}
            record[f"EYE_{side}"] = {f"{eye}PUPILD": f"{mm / 1000:.5f}", f"{eye}PUPILV": flag}
            record["PUPILMM"] |= {f"{eye}PMM": f"{mm:.5f}", f"{eye}PMMV": flag}
        return record


def _line(record: dict[str, Fields], enabled: set[str]) -> bytes:
    wanted = (fields for group, fields in record.items() if group in enabled)
    return element("REC", **{name: value for fields in wanted for name, value in fields.items()})


class _Client(StreamRequestHandler):
    server: DeviceServer[GazepointEmulator]
    disable_nagle_algorithm = True

    def handle(self) -> None:
        control = self.server.device
        control.clients[self] = set()
        try:
            while line := self.rfile.readline(1 << 16):
                self.write(control.answer(self, *parse(line)))
        finally:
            del control.clients[self]

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # it has gone
            self.connection.sendall(data)
