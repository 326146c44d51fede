"""From a SOURCE, as the user types it, to a running source."""

import re
from importlib.metadata import entry_points
from pathlib import Path

from gazestate_drivers.driver import Address, Driver
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.live.link import Link
from gazestate_drivers.source import Source

_NO_HINTS = ScreenHints()


def is_device(spec: str) -> bool:
    """Whether this names a live device, and not a file or the simulator."""
    return bool(re.match(r"push:|[A-Za-z][\w+.-]+://", spec)) and not spec.startswith("sim:")


def open_source(
    spec: str, screen: ScreenHints = _NO_HINTS, speed: float = 1.0, loop: bool = False
) -> Source:
    """Start a device, a replay or the simulator. A device need not be there yet."""
    if is_device(spec):
        if speed != 1 or loop:
            raise GazestateError(f"{spec} is live. Leave out --speed and --loop.")
        if spec.startswith("push:"):
            from gazestate_drivers.push import Push

            if spec.rstrip("/") != "push:":
                raise GazestateError("push: takes no address. Samples come to --host and --port.")
            return Push(screen)
        return Link(make_driver(spec, screen))
    if spec.startswith("sim:"):
        from gazestate_drivers.simulator import Simulator

        return Simulator(spec.removeprefix("sim:"), speed, loop, screen)

    from gazestate_drivers.readers import read_recording
    from gazestate_drivers.replay import Replay

    replay = Replay(read_recording(Path(spec), screen), speed, loop)
    replay.status.replay = True  # unlike the simulator, which is played in the same way
    return replay


def make_driver(spec: str, screen: ScreenHints = _NO_HINTS) -> Driver:
    address = Address.parse(spec)
    drivers = entry_points(group="gazestate.drivers")
    if address.scheme not in drivers.names:
        known = ", ".join(f"{name}://" for name in sorted(drivers.names))
        raise GazestateError(
            f"There is no driver for {address.scheme}://. Use {known}, push:, sim: or a file."
        )
    try:
        driver_class: type[Driver] = drivers[address.scheme].load()
    except ImportError as error:
        raise GazestateError(
            f"The driver for {address.scheme}:// cannot be loaded ({error}). Install what it needs."
        ) from error
    return driver_class(address, screen)
