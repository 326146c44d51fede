"""The WebSocket: messages out by topic; markers, light, regions, samples and clocks in."""

import asyncio
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from gazestate import model_choice, schemas
from gazestate.api.access import refuse
from gazestate.api.dependencies import StationDep
from gazestate.api.problems import explain
from gazestate.api.pushing import say_goodbye, take_samples
from gazestate.live.station import Station
from gazestate.outputs.hub import MAX_SUBSCRIBERS, TOPICS, Subscriber, encode
from gazestate_drivers.errors import GazestateError
from gazestate_models import features

SUBPROTOCOL = "gazestate"
MESSAGES_PER_S = 200
BURST_S = 5.0  # a quiet client may send this long's allowance at once
LINGER_S = 5.0
GOODBYE_CODES = (1000, 1001)

router = APIRouter()


@router.websocket("/v1/stream")
async def stream(socket: WebSocket, station: StationDep) -> None:
    async def decline(status: int, detail: str) -> None:
        await refuse(socket.scope, socket.receive, socket.send, status, detail, station.counts)

    try:
        topics, sets = _wishes(socket)
    except GazestateError as error:
        return await decline(422, str(error))
    if station.clients >= MAX_SUBSCRIBERS:
        return await decline(503, f"The limit of {MAX_SUBSCRIBERS} subscribers is reached.")

    with station.subscribe(topics, sets) as subscriber:
        # A browser that offered subprotocols hangs up unless one is chosen.
        offered = socket.scope["subprotocols"]
        await socket.accept(SUBPROTOCOL if SUBPROTOCOL in offered else next(iter(offered), None))
        subscriber.transport = socket.state.transport
        socket.state.name = None
        sender = asyncio.create_task(_send(socket, subscriber))
        try:
            await _listen(socket, subscriber, station, sender)
        finally:
            sender.cancel()
            # Closing waits for the last bytes to be read, which a stalled client never does.
            asyncio.get_running_loop().call_later(LINGER_S, socket.state.transport.abort)
            if socket.state.name:
                await run_in_threadpool(station.forget_stream, socket.state.name)


def _name(socket: WebSocket) -> str:
    """A stream gets one once it sends something that must end with it."""
    name: str = socket.state.name or f"stream-{uuid.uuid4().hex[:12]}"
    socket.state.name = name
    return name


def _wishes(socket: WebSocket) -> tuple[set[str], tuple[str, ...]]:
    """The topics, and the feature sets among them."""
    asked = socket.query_params.getlist("topics") or ["state,change,status"]
    topics = {name.strip() for name in ",".join(asked).split(",")} - {""}
    if unknown := topics - set(TOPICS):
        raise GazestateError(
            f"There is no topic {min(unknown)[:50]!r}. Choose from: {', '.join(TOPICS)}."
        )
    sets = model_choice.feature_sets(socket.query_params.getlist("sets") or features.SETS)
    return topics, sets if "features" in topics else ()


async def _send(socket: WebSocket, subscriber: Subscriber) -> None:
    # RuntimeError: the server closed the connection itself, such as for an unanswered ping.
    with suppress(WebSocketDisconnect, RuntimeError):
        while True:
            await socket.send_text(await subscriber.get())


async def _listen(
    socket: WebSocket, subscriber: Subscriber, station: Station, sender: asyncio.Task[None]
) -> None:
    """Runs until the last message is read, so a marker sent just before hanging up counts."""
    paid_until_s = 0.0
    while (event := await socket.receive())["type"] == "websocket.receive":
        if answer := await _answer(event.get("text") or event.get("bytes") or "", station, socket):
            subscriber.put(encode(answer).text, time.perf_counter())
        now_s = time.perf_counter()
        paid_until_s = max(paid_until_s, now_s - BURST_S) + 1 / MESSAGES_PER_S
        if paid_until_s > now_s:
            if sender.done():
                return
            station.counts["throttled_messages"] += 1
        await asyncio.sleep(max(paid_until_s - now_s, 0))
    if event["code"] in GOODBYE_CODES:
        say_goodbye(station, socket)


async def _answer(
    text: str | bytes, station: Station, socket: WebSocket
) -> Mapping[str, Any] | None:
    arrived_unix = station.clock.unix()
    kind: object = None
    samples = 0
    try:
        request = schemas.INCOMING.validate_json(text)
        kind = request.type
        match request:
            case schemas.ClockRequest(client=client):
                return {"type": "clock", "client": client, "unix": arrived_unix}
            case schemas.MarkerRequest(unix=unix):
                unix = arrived_unix if unix is None else unix
                await run_in_threadpool(station.mark, request.text, unix, request.id)
            case schemas.ContextRequest():
                await run_in_threadpool(station.report_luminance, request, _name(socket))
            case schemas.RegionsRequest(owner=owner, regions=regions):
                name = _name(socket)
                owner = name if owner is None else owner
                await run_in_threadpool(station.set_regions, owner, regions, name)
            case schemas.SamplesRequest():
                samples = request.length
                await take_samples(station, request, socket)
        return None
    except ValidationError as error:
        detail, kind = explain(error.errors()), next(iter(error.errors()[0]["loc"]), None)
    except GazestateError as error:
        detail = str(error)
    station.counts["refused_messages"] += 1
    return {"type": "error", "detail": detail, "refused": kind, "samples": samples}
