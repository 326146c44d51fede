"""The peer: a FastAPI broadcast of a ready-made state, for each window's closing datagram.

python -m benchmarks.bare HTTP_PORT UDP_PORT STATE_JSON
"""

import asyncio
import json
import sys
from contextlib import asynccontextmanager, suppress

import uvicorn
from fastapi import FastAPI, WebSocket, WebSocketDisconnect

from benchmarks.live import RATE_HZ, SAMPLES_PER_HOP

clients: set[WebSocket] = set()


class Samples(asyncio.DatagramProtocol):
    def __init__(self, state: dict) -> None:
        self._state = state
        self._first_us: int | None = None

    def datagram_received(self, datagram: bytes, _: object) -> None:
        time_us = int(datagram.split()[1])
        self._first_us = self._first_us or time_us
        number = round((time_us - self._first_us) * RATE_HZ / 1e6)
        if number % SAMPLES_PER_HOP == 0:
            text = json.dumps(self._state | {"t": number / RATE_HZ}, separators=(",", ":"))
            self._sending = asyncio.create_task(broadcast(text))


async def broadcast(text: str) -> None:
    for client in list(clients):
        with suppress(WebSocketDisconnect, RuntimeError):
            await client.send_text(text)


@asynccontextmanager
async def lifespan(_: FastAPI):
    await asyncio.get_running_loop().create_datagram_endpoint(
        lambda: Samples(json.loads(sys.argv[3])), ("127.0.0.1", int(sys.argv[2]))
    )
    yield


app = FastAPI(lifespan=lifespan)


@app.websocket("/v1/stream")
async def stream(client: WebSocket) -> None:
    await client.accept()
    clients.add(client)
    await client.receive()
    clients.discard(client)


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), ws_per_message_deflate=False, log_level="error")
