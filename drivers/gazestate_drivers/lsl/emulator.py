"""A gaze stream on LSL, described by XDF meta-data."""

import os
from pathlib import Path

import numpy as np

from gazestate_drivers.emulator import SCREEN, Emulator
from gazestate_drivers.lsl.library import keep_on_loopback, load_pylsl
from gazestate_drivers.samples import EYES, Block

NAME = "gazestate-emulator"

_KINDS = (
    ("ScreenX", "pixels"),
    ("ScreenY", "pixels"),
    ("Diameter", "millimeters"),
    ("EyeLidDistance", "millimeters"),
)


class LslEmulator(Emulator):
    def __init__(self, name: str = NAME) -> None:
        if not Path(os.environ.get("LSLAPICFG", "")).is_file():
            keep_on_loopback()
        self._lsl = lsl = load_pylsl()
        count = len(EYES) * len(_KINDS)
        info = lsl.StreamInfo(name, "Gaze", count, lsl.IRREGULAR_RATE, lsl.cf_double64, name)
        channels = info.desc().append_child("channels")
        for eye in EYES:
            for kind, unit in _KINDS:
                channel = channels.append_child("channel")
                fields = {"label": f"{kind}_{eye}", "eye": eye, "type": kind, "unit": unit}
                for key, text in fields.items():
                    channel.append_child_value(key, text)
        self._outlet = lsl.StreamOutlet(info)
        self._offset_s: float | None = None
        self.source = f"lsl://{name}"

    @property
    def has_listener(self) -> bool:
        return bool(self._outlet.have_consumers())

    def send(self, block: Block) -> None:
        """Times start at LSL's own clock, so that other streams line up with this one."""
        if self._offset_s is None:
            self._offset_s = self._lsl.local_clock() - float(block.t[0])
        signals = [SCREEN.to_px(block.gaze_deg), self._pupil_mm(block), self._eyelid_mm(block)]
        rows = np.dstack(signals).reshape(len(block), -1)
        for t, row in zip((block.t + self._offset_s).tolist(), rows.tolist(), strict=True):
            self._outlet.push_sample(row, t)

    def close(self) -> None:
        self._outlet = None  # pylsl closes it with its last reference
