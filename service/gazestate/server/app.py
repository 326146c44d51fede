"""The web application around one station."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI, HTTPException
from fastapi.responses import PlainTextResponse
from starlette.types import ASGIApp

from gazestate.api import examples, problems, routes, stream
from gazestate.api.access import Guard
from gazestate.api.dependencies import StationDep
from gazestate.calibration.routes import router as calibration
from gazestate.live.station import Station
from gazestate.web.routes import router as pages

DESCRIPTION = """A person's state and where they look, from an eye tracker in real time.

States are pushed on the WebSocket `/v1/stream?topics=state,change,status`, which also has the
topics `region`, `fixation`, `blink`, `marker`, `features`, `images` and `samples`. `/v1/schema`
describes every message."""

operations = APIRouter(tags=["operations"])


@operations.get("/healthz")
async def check_health(station: StationDep) -> dict[str, str]:
    """Whether the daemon runs. A missing tracker does not make it unhealthy."""
    if not station.healthy:
        raise HTTPException(503, "Acquisition has stopped. Restart the daemon.")
    return {"status": "ok"}


@operations.get("/metrics", response_class=PlainTextResponse)
def get_metrics(station: StationDep) -> PlainTextResponse:
    """For Prometheus."""
    from gazestate.api.metrics import exposition

    return PlainTextResponse(exposition(station), media_type="text/plain; version=0.0.4")


def create_app(station: Station, token: str | None) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        station.start(asyncio.get_running_loop())
        yield

    app = FastAPI(
        title="gazestate",
        version=station.version,
        description=DESCRIPTION,
        lifespan=lifespan,
        responses=problems.RESPONSES,
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
    )
    app.state.station = station
    problems.add_handlers(app)
    examples.add_answers(app)
    app.include_router(stream.router)
    app.include_router(routes.router)
    app.include_router(calibration)
    app.include_router(operations)
    app.include_router(pages)
    return Guard(app, station.config, token, station.counts)
