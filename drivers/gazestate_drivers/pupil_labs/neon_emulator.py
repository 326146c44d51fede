"""A stand-in for the Neon Companion app: its status over HTTP, and its streams over RTSP."""

import json
import math
import re
import socket
import struct
import time
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler
from typing import Any

import numpy as np

from gazestate_drivers.emulator import HOST, OPEN_EYE_MM, DeviceServer, Emulator, mean_gaze_deg
from gazestate_drivers.pupil_labs.neon import HTTP_PORT
from gazestate_drivers.pupil_labs.neon_data import BLINK, BLINK_TYPE, GAZE, WORN
from gazestate_drivers.pupil_labs.scene import NEON
from gazestate_drivers.samples import Block

SENSORS = ("gaze", "eye_events")

_CLOCK_HZ = 90_000
_PAYLOAD_TYPE = 99
_NTP_EPOCH_S = 2_208_988_800
_SDP = (
    f"v=0\r\no=- 0 0 IN IP4 {HOST}\r\ns=Neon\r\nt=0 0\r\n"
    f"m=application 0 RTP/AVP {_PAYLOAD_TYPE}\r\n"
    f"a=rtpmap:{_PAYLOAD_TYPE} com.pupillabs.gaze1/{_CLOCK_HZ}\r\na=control:trackID=0\r\n"
)


class NeonEmulator(Emulator):
    """It sends the longest payload. As on the device, values carry on while the lids are shut.

    A lost eye is no shut one: samples with nothing in them go out as glasses that are not worn.
    """

    def __init__(self, port: int = HTTP_PORT) -> None:
        self.sensors = list(SENSORS)  # those that are connected
        self.commands: list[str] = []  # every HTTP request but those for the status
        self.hardware_version = "2.0"
        self.players: dict[_Rtsp, tuple[str, int]] = {}  # their sensor and RTP port
        self._udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._udp.bind((HOST, 0))
        self._start_unix, self._first_t = time.time(), math.nan
        self._ticks = self._reported_ticks = self._sequence = 0
        self._held = [0.0] * 8
        self._blink_unix: float | None = None
        self._http = DeviceServer(port, _Http, self)
        self._rtsp = DeviceServer(0, _Rtsp, self)
        self.port = self._http.port
        self.source = f"neon://{HOST}:{self.port}"

    @property
    def has_listener(self) -> bool:
        return any(sensor == "gaze" for sensor, _ in tuple(self.players.values()))

    def send(self, block: Block) -> None:
        pupils_mm = self._pupil_mm(block)
        is_seen = (np.isfinite(block.gaze_deg.sum(axis=2)) | np.isfinite(pupils_mm)).any(axis=1)
        rows = np.hstack([mean_gaze_deg(block), block.gaze_deg.reshape(-1, 4), pupils_mm])
        columns = (block.t, rows, self._eyelid_mm(block), is_seen)
        for t, row, lids_mm, seen in zip(*(each.tolist() for each in columns), strict=True):
            is_shut = not seen and all(mm < OPEN_EYE_MM / 2 for mm in lids_mm)
            if not is_shut:
                self._held = row
            is_worn = seen or any(map(math.isfinite, lids_mm))
            self.send_payload(t, _payload(self._held, lids_mm, is_worn))
            self._report_blink(t, is_shut)

    def send_payload(self, t: float, payload: bytes, sensor: str = "gaze") -> None:
        self._ticks = round((self.unix_at(t) - self._start_unix) * _CLOCK_HZ)
        if not 0 <= self._ticks - self._reported_ticks < _CLOCK_HZ:
            self._reported_ticks = self._ticks
            for _, port in tuple(self.players.values()):
                self.send_report(port)
        self._sequence = (self._sequence + 1) % 2**16
        head = struct.pack("!BBHII", 0x80, _PAYLOAD_TYPE, self._sequence, self._ticks % 2**32, 1)
        self.send_datagram(head + payload, sensor)

    def send_report(self, rtp_port: int) -> None:
        """Without this, a client cannot date the packets and drops them."""
        ticks = self._ticks
        ntp = round((self._start_unix + ticks / _CLOCK_HZ) * 2**32) + (_NTP_EPOCH_S << 32)
        report = struct.pack("!BBHIQIII", 0x80, 200, 6, 1, ntp % 2**64, ticks % 2**32, 0, 0)
        self._udp.sendto(report, (HOST, rtp_port + 1))

    def send_datagram(self, datagram: bytes, sensor: str = "gaze") -> None:
        for played, port in tuple(self.players.values()):
            if played == sensor:
                self._udp.sendto(datagram, (HOST, port))

    def unix_at(self, t: float) -> float:
        if math.isnan(self._first_t):
            self._first_t = t
        return self._start_unix + (t - self._first_t)

    def close(self) -> None:
        self._http.close()
        self._rtsp.close()
        self._udp.close()

    def status(self) -> list[dict[str, Any]]:
        phone = {"device_id": "emulator", "device_name": "Neon emulator", "ip": HOST}
        phone_health = {"battery_level": 100, "battery_state": "OK", "memory": 10**10}
        stream = {"conn_type": "DIRECT", "protocol": "rtsp", "ip": HOST, "stream_error": False}
        port = self._rtsp.port
        sensors = [
            {"sensor": name, "connected": True, "port": port, "params": f"camera={name}"} | stream
            for name in self.sensors
        ]
        return [
            {"model": "Phone", "data": phone | phone_health | {"memory_state": "OK"}},
            {"model": "Hardware", "data": {"version": self.hardware_version}},
            *({"model": "Sensor", "data": sensor} for sensor in sensors),
        ]

    def _report_blink(self, t: float, is_shut: bool) -> None:
        if is_shut:
            self._blink_unix = self._blink_unix or self.unix_at(t)
        elif self._blink_unix:
            span_ns = (round(self._blink_unix * 1e9), round(self.unix_at(t) * 1e9))
            self.send_payload(t, BLINK.pack(BLINK_TYPE, *span_ns), "eye_events")
            self._blink_unix = None


def _payload(row: list[float], lids_mm: list[float], is_worn: bool) -> bytes:
    both, left, right = (NEON.to_px(*row[at : at + 2]) for at in (0, 2, 4))
    floats = [row[6], -31, 0, 0, 0, 0, 1, row[7], 31, 0, 0, 0, 0, 1]  # pupil, centre and axis
    floats += [0, 0, lids_mm[0], 0, 0, lids_mm[1], *left, *right]
    return GAZE.pack(*both, WORN * is_worn) + struct.pack("!24f", *floats)


class _Http(BaseHTTPRequestHandler):
    server: DeviceServer[NeonEmulator]

    def do_GET(self) -> None:
        if self.path != "/api/status":
            self.send_error(404)
            return
        body = json.dumps({"message": "Success", "result": self.server.device.status()}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_error(self, *_: Any) -> None:
        self.server.device.commands.append(self.requestline)

    def log_message(self, *_: Any) -> None:
        """Not on the terminal."""


class _Rtsp(StreamRequestHandler):
    server: DeviceServer[NeonEmulator]

    def handle(self) -> None:
        phone, rtp_port = self.server.device, 0
        while request := self.rfile.readline(4096).decode():
            method, url, _ = request.split()
            asked = parse_headers(self.rfile)
            answer, body = {"CSeq": asked["CSeq"], "Session": "1;timeout=60"}, ""
            if method == "OPTIONS":
                answer["Public"] = "OPTIONS, DESCRIBE, SETUP, PLAY, TEARDOWN, GET_PARAMETER"
            elif method == "DESCRIBE":
                answer |= {"Content-Type": "application/sdp", "Content-Length": str(len(_SDP))}
                body = _SDP
            elif method == "SETUP":
                answer["Transport"] = asked["Transport"]
                rtp_port = int(re.findall(r"client_port=(\d+)", asked["Transport"])[0])
            elif method == "PLAY":
                phone.send_report(rtp_port)
                phone.players[self] = ("eye_events" if "eye_events" in url else "gaze", rtp_port)
            elif method == "TEARDOWN":
                phone.players.pop(self, None)
            head = "".join(f"{name}: {value}\r\n" for name, value in answer.items())
            self.wfile.write(f"RTSP/1.0 200 OK\r\n{head}\r\n{body}".encode())

    def finish(self) -> None:
        self.server.device.players.pop(self, None)
        super().finish()
