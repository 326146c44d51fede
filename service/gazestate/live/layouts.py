"""Applications' regions: whose they are, and how often they may change."""

import threading
import time
from collections.abc import Hashable, Mapping

from gazestate.live.pump import NOW, Pump
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Rectangle, Regions
from gazestate_models.messages import MAX_OWNERS

CHANGES_PER_S = 20  # of one owner; twice what the clients send
BURST_S = 5.0  # a quiet owner may use this long's allowance at once


class TooOftenError(GazestateError):
    pass


class Layouts:
    """An owner's regions belong to the stream that sent them last, and end with it."""

    def __init__(self, pump: Pump) -> None:
        self._pump = pump
        self._senders: dict[str, Hashable] = {}  # by owner, of those that have regions
        self._paid_until_s: dict[str, float] = {}
        self._lock = threading.Lock()

    def replace(self, owner: str, rectangles: Mapping[str, Rectangle], sender: Hashable) -> None:
        with self._lock:
            if not rectangles:
                self._withdraw(owner)
                return
            if owner not in self._senders and len(self._senders) >= MAX_OWNERS:
                raise GazestateError(
                    f"The limit of {MAX_OWNERS} applications with regions is reached. Close one, "
                    'or withdraw its regions by sending "regions": {} as their owner.'
                )
            self._pay(owner)
            self._senders[owner] = sender
            self._pump.give(Regions(NOW, dict(rectangles), owner))

    def withdraw_sent_by(self, sender: Hashable) -> None:
        with self._lock:
            for owner in [owner for owner, each in self._senders.items() if each == sender]:
                self._withdraw(owner)

    def _withdraw(self, owner: str) -> None:
        if self._senders.pop(owner, None) is not None:
            self._pump.give(Regions(NOW, {}, owner))

    def _pay(self, owner: str) -> None:
        now_s = time.perf_counter()
        paid_until_s = max(self._paid_until_s.get(owner, now_s), now_s) + 1 / CHANGES_PER_S
        if paid_until_s > now_s + BURST_S:
            raise TooOftenError(
                f"Regions may change {CHANGES_PER_S} times a second. This change is refused, and "
                "the regions before it stand. Send the newest layout less often."
            )
        owing = {each: until_s for each, until_s in self._paid_until_s.items() if until_s > now_s}
        self._paid_until_s = owing | {owner: paid_until_s}
