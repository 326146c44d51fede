"""What a driver is: it reaches a device, reads what has arrived, and closes.

Retrying, noticing silence, reordering and clock jumps are the link's business.
"""

import importlib
import math
import socket
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from queue import Empty, SimpleQueue
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np

from gazestate_drivers.errors import GazestateError, SourceError
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import Input, Item
from gazestate_drivers.samples import Block, PupilUnit
from gazestate_drivers.source import SourceStatus

Point = tuple[float, float]
NOWHERE: Point = (math.nan, math.nan)
MAX_TIME_S = 1e11  # no device's clock reads more, and beyond it a float loses the samples' steps
MAX_POLL = 4096  # packets; a flood must not keep a poll from returning

# Anything that a device says about one instant. The first element is its time in seconds.
Reading = tuple[Any, ...]


class Sample(NamedTuple):
    """One row of a `Block`. Live samples come singly, and tuples cost far less than arrays."""

    t: float
    left_x_deg: float
    left_y_deg: float
    right_x_deg: float
    right_y_deg: float
    left_pupil: float
    right_pupil: float
    pupil_unit: PupilUnit = "mm"
    inputs: tuple[Input, ...] = ()  # that come with it; they take its time
    channels: Mapping[str, Point] = MappingProxyType({})  # left and right, as in `Block.channels`


def to_blocks(samples: Iterable[Sample]) -> list[Block]:
    """One block for each run of samples in the same pupil unit."""
    blocks = []
    for unit, group in groupby(samples, attrgetter("pupil_unit")):
        run = list(group)
        rows = np.array([sample[:7] for sample in run], dtype=np.float64)
        channels = {
            name: np.array([sample.channels.get(name, NOWHERE) for sample in run], np.float64)
            for name in {name for sample in run for name in sample.channels}
        }
        gaze_deg = rows[:, 1:5].reshape(-1, 2, 2)
        blocks.append(Block(rows[:, 0], gaze_deg, rows[:, 5:], unit, channels))
    return blocks


def to_samples(block: Block) -> list[Sample]:
    rows = np.column_stack((block.t, block.gaze_deg.reshape(-1, 4), block.pupil)).tolist()
    channels = {name: values.tolist() for name, values in block.channels.items()}
    return [
        Sample._make((*row, block.pupil_unit, (), {name: channels[name][at] for name in channels}))
        for at, row in enumerate(rows)
    ]


def to_items(samples: list[Sample]) -> list[Item]:
    """Blocks, cut so that the inputs of a sample come just before it."""
    items: list[Item] = []
    start = 0
    for at, sample in enumerate(samples):
        if sample.inputs:
            items += to_blocks(samples[start:at])
            items += [replace(each, t=sample.t) for each in sample.inputs]
            start = at
    return [*items, *to_blocks(samples[start:])]


def screen_deg(screen: Screen, x: float, y: float, distance_mm: float) -> Point:
    """`Screen.to_deg` for one point, given as shares of the screen from its top left."""
    width_mm, height_mm = screen.size_mm
    return (
        math.degrees(math.atan2((x - 0.5) * width_mm, distance_mm)),
        math.degrees(math.atan2((y - 0.5) * height_mm, distance_mm)),
    )


def drain(queue: SimpleQueue[Reading], timeout_s: float) -> list[Reading]:
    """`Driver.poll` for libraries that deliver on a thread of their own."""
    try:
        first = queue.get(timeout=timeout_s)
    except Empty:
        return []
    return [first, *(queue.get() for _ in range(queue.qsize()))]


def load_library(name: str, remedy: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (ImportError, OSError, RuntimeError) as error:  # the last two: its native part
        reason = str(error).strip().partition("\n")[0]
        raise SourceError("library_missing", f"Cannot load {name} ({reason}).", remedy) from error


def resolve(host: str) -> str:
    """A host's IPv4 address, from the system, which alone knows names such as `neon.local`."""
    try:
        return socket.gethostbyname(host)
    except OSError as error:
        remedy = "Check the name, or give the IP address instead."
        raise SourceError("no_answer", f"The host {host} is unknown.", remedy) from error


@dataclass(frozen=True, slots=True)
class Address:
    """SCHEME://PLACE?OPTIONS, where the place is HOST[:PORT] or a name."""

    spec: str
    scheme: str
    place: str
    options: Mapping[str, str]

    @classmethod
    def parse(cls, spec: str) -> Self:
        scheme, _, rest = spec.partition("://")
        place, _, query = rest.partition("?")
        options = dict(parse_qsl(query, keep_blank_values=True))
        return cls(spec, scheme.lower(), unquote(place.rstrip("/")), options)

    def endpoint(self, default_port: int) -> tuple[str, int]:
        try:
            url = urlsplit(f"//{self.place}")
            if url.hostname and url.hostname.encode("idna") and url.port != 0 and not url.path:
                return url.hostname, url.port or default_port
        except ValueError:
            pass
        example = f"{self.scheme}://192.168.1.2:{default_port}"
        raise GazestateError(f"{self.spec} names no valid host and port. Write it as {example}.")

    def port_option(self, name: str, default: int) -> int:
        text = self.options.get(name, str(default))
        if not (text.isdecimal() and 0 < int(text) < 65536):
            raise GazestateError(f"In {self.spec}, {name} must be a port from 1 to 65535.")
        return int(text)

    def flag(self, name: str) -> bool:
        text = self.options.get(name, "0").lower()
        if text not in ("", "1", "true", "0", "false"):
            raise GazestateError(f"In {self.spec}, {name} must be 1 or 0.")
        return text not in ("0", "false")

    def allow_options(self, *names: str) -> None:
        if unknown := sorted(set(self.options) - set(names)):
            known = f"It takes {', '.join(names)}." if names else "It takes none."
            raise GazestateError(f"{self.scheme}:// has no option {unknown[0]!r}. {known}")


class Driver(ABC):
    """Register a subclass under the entry point group `gazestate.drivers`, named by its scheme.

    The constructor checks the address and does no I/O. A driver describes its device in
    `status`, sets `status.screen` if the person looks at one, and counts garbage in
    `status.dropped`. The link calls one method at a time, though not always from the same thread.
    """

    reorder_delay_s = 0.0  # how long the link holds readings back to put them in order
    batch_s = 0.0  # how long the device gathers samples before it sends them
    can_overflow = False  # whether samples are lost while nobody reads, as over UDP
    calibration_remedy: str | None = "Calibrate the tracker."  # None if there never is gaze
    silence_remedy = "Start the tracking in its own software."

    def __init__(self, address: Address, screen: ScreenHints) -> None:
        self.status = SourceStatus(address.spec)

    @abstractmethod
    def connect(self) -> None:
        """Reach the device afresh within a few seconds, or raise `SourceError`."""

    @abstractmethod
    def poll(self, timeout_s: float) -> list[Reading]:
        """All that has arrived, after waiting up to `timeout_s` for the first of it."""

    def assemble(self, readings: list[Any]) -> list[Sample]:
        """Samples from readings that are now in order. By default the readings are samples."""
        return readings

    def explain_silence(self) -> SourceError:
        """Why a device that was reached may be sending nothing."""
        cause = f"{self.status.device or 'The device'} answers but sends no samples."
        return SourceError("no_samples", cause, self.silence_remedy)

    @abstractmethod
    def close(self) -> None: ...

    def note(self, text: str, holds: bool = True) -> None:
        """Name a limit of the data in the status, once, or take it out again."""
        if holds != (text in self.status.notes):
            (self.status.notes.append if holds else self.status.notes.remove)(text)
