"""A stand-in for Pupil Capture 3's network API."""

import math
import threading
from collections import deque
from typing import Any

import msgpack
import numpy as np
import zmq

from gazestate_drivers.emulator import HOST, POLL_S, SCREEN, Emulator, claiming, mean_gaze_deg
from gazestate_drivers.pupil_labs.core import REMOTE_PORT
from gazestate_drivers.pupil_labs.core_data import EYE_OF_ID
from gazestate_drivers.pupil_labs.scene import CORE
from gazestate_drivers.samples import Block

SURFACE = "screen"

_CAMERA_PX_PER_MM = 10

Datum = dict[str, Any]


class CoreEmulator(Emulator):
    """It publishes both pupil detectors, 3D gaze, and gaze on the surface `screen`."""

    def __init__(self, port: int = REMOTE_PORT) -> None:
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 0)
        self._remote = self._context.socket(zmq.REP)
        with claiming(port, zmq.ZMQError):
            self._remote.bind(f"tcp://{HOST}:{port or '*'}")
        self.port = int(self._remote.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        self.source = f"pupil-core://{HOST}:{self.port}"
        self.commands: deque[bytes] = deque(maxlen=1000)
        self._publisher = self._context.socket(zmq.XPUB)
        self._publisher.setsockopt(zmq.SNDHWM, 100_000)
        self._sub_port = self._publisher.bind_to_random_port(f"tcp://{HOST}")
        self._subscriptions = 0
        self._now_t = 0.0
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="core-emulator", daemon=True)
        self._thread.start()

    @property
    def has_listener(self) -> bool:
        while self._publisher.poll(0):
            self._subscriptions += 1 if self._publisher.recv()[:1] == b"\1" else -1
        return self._subscriptions > 0

    def send(self, block: Block) -> None:
        gazes_deg = mean_gaze_deg(block)
        on_screen = SCREEN.to_px(gazes_deg) / SCREEN.size_px
        sees = np.isfinite(block.gaze_deg.sum(axis=2))
        columns = (block.t, self._pupil_mm(block), sees, gazes_deg, on_screen)
        on_surface = []
        for t, mm, seen, deg, (x, y) in zip(*(each.tolist() for each in columns), strict=True):
            pupils = {id_: self._send_pupil(t, id_, mm[eye]) for id_, eye in EYE_OF_ID.items()}
            for is_good in (False, True):  # an eye that is not seen is mapped alone
                ids = [id_ for id_, eye in EYE_OF_ID.items() if seen[eye] == is_good]
                if ids:
                    gaze = _gaze(t, [pupils[id_] for id_ in ids], deg if is_good else None)
                    self._publish(gaze)
                    on_surface.append(_on_surface(gaze, *((x, y) if is_good else (0.5, 0.5))))
        self._now_t = float(block.t[-1])
        surface = {"topic": f"surfaces.{SURFACE}", "name": SURFACE, "timestamp": self._now_t}
        self._publish(surface | {"gaze_on_surfaces": on_surface, "fixations_on_surfaces": []})

    def send_frames(self, *frames: bytes) -> None:
        self._publisher.send_multipart(frames)

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        self._context.destroy(linger=500)

    def _publish(self, datum: Datum) -> None:
        self.send_frames(datum["topic"].encode(), msgpack.packb(datum))

    def _send_pupil(self, t: float, eye_id: int, mm: float) -> Datum:
        """A blink has low confidence and a plausible size, as on the real device."""
        confidence, mm = (0.1, 5.0) if math.isnan(mm) else (1.0, mm)
        flat = {
            "topic": f"pupil.{eye_id}.2d",
            "id": eye_id,
            "method": "2d c++",
            "timestamp": t,
            "confidence": confidence,
            "norm_pos": [0.5, 0.5],
            "diameter": mm * _CAMERA_PX_PER_MM,
        }
        solid = flat | {"topic": f"pupil.{eye_id}.3d", "method": "pye3d", "diameter_3d": mm}
        self._publish(flat)
        self._publish(solid)
        return solid

    def _serve(self) -> None:
        while not self._closed:
            if self._remote.poll(round(POLL_S * 1000)):
                request = self._remote.recv_multipart()[0]
                self.commands.append(request)
                answers = {b"SUB_PORT": self._sub_port, b"t": self._now_t, b"v": "3.5.1"}
                self._remote.send_string(str(answers.get(request, "Unknown command.")))


def _gaze(t: float, pupils: list[Datum], deg: list[float] | None) -> Datum:
    x_deg, y_deg = deg or (0.0, 0.0)
    across, down = CORE.to_px(x_deg, y_deg)
    azimuth, dip = math.radians(x_deg), math.radians(y_deg)
    way = (math.sin(azimuth) * math.cos(dip), math.sin(dip), math.cos(azimuth) * math.cos(dip))
    return {
        "topic": f"gaze.3d.{''.join(str(pupil['id']) for pupil in pupils)}.",
        "timestamp": t,
        "confidence": 1.0 if deg else 0.1,
        "norm_pos": [across, 1 - down],
        "gaze_point_3d": [SCREEN.distance_mm * part for part in way],
        "base_data": pupils,
    }


def _on_surface(gaze: Datum, across: float, down: float) -> Datum:
    return {
        "topic": f"{gaze['topic']}_on_surface",
        "timestamp": gaze["timestamp"],
        "confidence": gaze["confidence"],
        "norm_pos": [across, 1 - down],
        "on_surf": 0 <= across <= 1 and 0 <= down <= 1,
        "base_data": [gaze["topic"], gaze["timestamp"]],
    }
