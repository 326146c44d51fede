"""Applications' markers, from their clock to the tracker's."""

import threading
from collections import OrderedDict

from gazestate.live.clock import DaemonClock
from gazestate.live.pump import NOW, Pump
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Marker
from gazestate_drivers.source import Source
from gazestate_models.messages import MarkerMessage

AGES_S = (-1.0, 3600.0)  # beyond these, the client's clock is not the one it claims
REMEMBERED_IDS = 10_000


class Markers:
    def __init__(self, pump: Pump, source: Source, clock: DaemonClock) -> None:
        self._pump, self._source, self._clock = pump, source, clock
        self._placed_t: OrderedDict[str, float] = OrderedDict()
        self._lock = threading.Lock()

    def place(self, text: str, unix: float | None = None, id: str | None = None) -> MarkerMessage:
        """At an instant on the daemon's clock, or the present.

        A client that cannot tell whether a marker arrived sends it again, so an `id` counts once.
        """
        with self._lock:
            if id is None or (t := self._placed_t.get(id)) is None:
                t = self._pump.mark(Marker(self._source_t(unix), text))
            if id is not None:
                self._placed_t[id] = t
                if len(self._placed_t) > REMEMBERED_IDS:
                    self._placed_t.popitem(last=False)
        return MarkerMessage(type="marker", t=t, text=text)

    def _source_t(self, unix: float | None) -> float:
        now = self._clock.unix()
        if unix is not None and not AGES_S[0] <= now - unix <= AGES_S[1]:
            raise GazestateError(
                f"The timestamp is {unix - now:+.6g} s from the daemon's clock. Send Unix "
                "seconds, or add the `offset` that a clock exchange gives."
            )
        t = self._source.time_at(self._clock.to_monotonic(now if unix is None else unix))
        return NOW if t is None else t
