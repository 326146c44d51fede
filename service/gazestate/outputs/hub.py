"""Fan-out. Each message is encoded once, and a slow subscriber loses only its own."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from pydantic_core import to_json
from websockets.frames import Frame, Opcode

GAZE_TOPICS = ("region", "fixation", "blink")
TOPICS = ("state", "change", "status", "features", "images", "samples", "marker", *GAZE_TOPICS)
MAX_SUBSCRIBERS = 1000
STALE_S = 2.0  # a message that waited longer is dropped
MAX_QUEUED = 32_768  # above the burst that a long gap in a replay gives


class Encoded(NamedTuple):
    topic: str
    text: str


def encode(message: Mapping[str, Any]) -> Encoded:
    return Encoded(message["type"], to_json(message, inf_nan_mode="null").decode())


class Subscriber:
    """One connection's queue."""

    def __init__(self, topics: Iterable[str], counts: Counter[str]) -> None:
        self.topics = frozenset(topics)
        self.transport: asyncio.WriteTransport | None = None
        self._counts = counts
        self._queue: deque[tuple[float, str]] = deque()
        self._filled = asyncio.Event()
        self._lost = 0
        self._idle = False  # the sender waits, and has nothing in hand

    def write_at_once(self, frame: bytes) -> bool:
        """Spare the sender's task its work, if no message is ahead of this one."""
        wire = self.transport
        if (
            not (wire and self._idle)
            or self._queue
            or wire.is_closing()
            or wire.get_write_buffer_size()
        ):
            return False
        wire.write(frame)
        return True

    def put(self, text: str, now_s: float) -> None:
        self._queue.append((now_s, text))
        self._drop_stale(now_s)
        self._filled.set()

    async def get(self) -> str:
        """The next message, or the notice that some were lost."""
        if self._queue:
            await asyncio.sleep(0)  # a backlog takes turns with the other subscribers
        while not self._queue:
            self._filled.clear()
            self._idle = True
            await self._filled.wait()
            self._idle = False
        self._drop_stale(time.perf_counter())
        if self._lost:
            lost, self._lost = self._lost, 0
            return encode({"type": "dropped", "count": lost}).text
        return self._queue.popleft()[1]

    def _drop_stale(self, now_s: float) -> None:
        queue = self._queue
        while queue and (now_s - queue[0][0] > STALE_S or len(queue) > MAX_QUEUED):
            queue.popleft()
            self._lost += 1
            self._counts["dropped_messages"] += 1


class Hub:
    """Lives on the event loop. Other threads only `publish` and read its attributes."""

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self.counts: Counter[str] = Counter()
        self.latencies_s: deque[float] = deque(maxlen=240)
        self.wanted: frozenset[str] = frozenset()  # topics and feature sets
        self.state = ""  # for a newcomer, so that it neither misses a state nor gets one twice
        self._subscribers: set[Subscriber] = set()
        self._demand: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._subscribers)

    @contextmanager
    def subscribe(self, topics: Collection[str], sets: Sequence[str] = ()) -> Iterator[Subscriber]:
        subscriber = Subscriber(topics, self.counts)
        demand = Counter([*topics, *(f"features:{name}" for name in sets)])
        self._subscribers.add(subscriber)
        self._demand += demand
        self.wanted = frozenset(self._demand)
        self.counts["connections"] += 1
        try:
            yield subscriber
        finally:
            self._subscribers.remove(subscriber)
            self._demand -= demand
            self.wanted = frozenset(self._demand)

    def publish(self, batch: Sequence[Encoded], read_s: float | None = None) -> None:
        """`read_s` is when the samples behind the batch were read, for the latency."""
        self._call(self._deliver, batch, read_s)

    def replace_state(self, state: Encoded) -> None:
        """Change what a newcomer gets first, without telling the others."""
        self._call(setattr, self, "state", state.text)

    def _call(self, *call: Any) -> None:
        if self.loop:
            with suppress(RuntimeError):  # the loop has closed
                self.loop.call_soon_threadsafe(*call)

    def _deliver(self, batch: Sequence[Encoded], read_s: float | None) -> None:
        now_s = time.perf_counter()
        for index, (topic, text) in enumerate(batch):
            if topic == "state":
                self.state = text
            if topic not in self.wanted:
                continue
            # Only the head of a batch jumps the queues: a long burst must not block the loop.
            frame = None if index else Frame(Opcode.TEXT, text.encode()).serialize(mask=False)
            for subscriber in self._subscribers:
                if topic in subscriber.topics and not (frame and subscriber.write_at_once(frame)):
                    subscriber.put(text, now_s)
        if read_s is not None:
            # Runs after the senders that were woken above.
            self._call(lambda: self.latencies_s.append(time.perf_counter() - read_s))
