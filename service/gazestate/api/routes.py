"""The HTTP routes. Those that may wait for a lock are plain functions, run in a thread."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from gazestate import schemas
from gazestate.api.dependencies import StationDep
from gazestate.api.pushing import take_samples
from gazestate.live.reports import HTTP
from gazestate.live.station import Station
from gazestate_drivers.simulator import Simulator
from gazestate_models.card import Card
from gazestate_models.messages import MarkerMessage, ReferenceStatus, StateMessage

router = APIRouter(prefix="/v1")


@router.get("/status", tags=["read"])
async def get_status(station: StationDep) -> schemas.Status:
    """The source, the signal, the models, the reference and what went wrong."""
    return station.status()


@router.get("/state", tags=["read"])
async def get_state(station: StationDep) -> StateMessage:
    """The newest state."""
    return station.state


@router.get("/history", tags=["read"], response_model=list[StateMessage])
def get_history(
    station: StationDep, seconds: Annotated[float | None, Query(gt=0)] = None
) -> Response:
    """This session's last states, oldest first: 2400 at most."""
    return _json_list(station.history(seconds))


@router.get("/models", tags=["read"])
async def get_models(station: StationDep) -> dict[str, Card]:
    """The served models' cards, by state."""
    return {state: model.card for state, model in station.models.items()}


@router.get("/schema", tags=["read"])
def get_schemas() -> dict[str, dict[str, Any]]:
    """A JSON Schema for each type of message on /v1/stream."""
    return schemas.json_schemas()


@router.get("/clock", tags=["events"])
async def get_clock(station: StationDep) -> schemas.Time:
    """The daemon's clock, for working out a marker's `offset`."""
    return schemas.Time(unix=station.clock.unix())


@router.get("/markers", tags=["events"], response_model=list[MarkerMessage])
def get_markers(station: StationDep) -> Response:
    """This session's last markers, in the order of arrival: 1000 at most."""
    return _json_list(station.markers())


@router.post("/markers", tags=["events"])
def add_marker(station: StationDep, marker: schemas.MarkerRequest) -> MarkerMessage:
    """Place an application's event on the tracker's clock."""
    return station.mark(marker.text, marker.unix, marker.id)


@router.post("/context", tags=["events"])
def report_luminance(station: StationDep, context: schemas.ContextRequest) -> schemas.Light:
    """Report the screen's luminance, so that its effect on the pupil is not taken for load."""
    return schemas.Light(luminance_cd_m2=station.report_luminance(context))


@router.put("/regions", tags=["events"])
def set_regions(station: StationDep, request: schemas.RegionsRequest) -> schemas.Looks:
    """Replace an application's regions. They stand until it replaces them again."""
    owner = request.owner or ""
    station.set_regions(owner, request.regions, HTTP)
    return get_regions(station, owner)


@router.get("/regions", tags=["read"])
def get_regions(station: StationDep, owner: str | None = None) -> schemas.Looks:
    """This session's regions, of one owner or all. Those of one name count together."""
    return schemas.Looks(regions=station.regions(owner))


@router.post("/samples", tags=["events"])
async def push_samples(
    station: StationDep, batch: schemas.SamplesRequest, request: Request
) -> schemas.Taken:
    """Hand a batch of samples to a daemon that serves `push:`."""
    return schemas.Taken(samples=await take_samples(station, batch, request))


@router.post("/reference", tags=["control"])
def set_reference(
    station: StationDep, request: schemas.ReferenceRequest | None = None
) -> ReferenceStatus:
    """Start the reference afresh, or take the calm stretch just past as a fixed one."""
    if request and request.kind == "fixed":
        return station.fix_reference(request.calm_s)
    return station.reset_reference()


@router.post("/session", tags=["control"])
def begin_session(
    station: StationDep, request: schemas.SessionRequest | None = None
) -> schemas.Status:
    """Start a new participant, with nothing carried over and a recording of their own."""
    request = request or schemas.SessionRequest()
    station.begin_session(request.name, request.profile, request.values)
    return station.status()


@router.delete("/session", tags=["control"])
def end_session(station: StationDep) -> schemas.Status:
    """Close the participant's recording and forget them."""
    station.end_session()
    return station.status()


@router.post("/recording", tags=["control"], response_model=schemas.Recording)
def start_recording(
    station: StationDep, request: schemas.RecordingRequest | None = None
) -> Mapping[str, Any]:
    """Begin a new file in the --record folder, or else in the data folder."""
    station.start_recording(request.name if request else None)
    return station.recording


@router.delete("/recording", tags=["control"], response_model=schemas.Recording)
def stop_recording(station: StationDep) -> Mapping[str, Any]:
    station.stop_recording()
    return station.recording


@router.post("/force", tags=["testing"])
def force_label(station: StationDep, request: schemas.ForceRequest) -> dict[str, str]:
    """Serve this label, flagged, whatever the eyes say. The recording keeps the true estimate."""
    station.force(request.state, request.label, request.duration_s)
    return station.forced


@router.delete("/force", tags=["testing"])
def release_label(station: StationDep, state: str | None = None) -> dict[str, str]:
    """Stop forcing one state, or all."""
    station.release(state)
    return station.forced


@router.get("/simulator", tags=["testing"])
def get_simulated_person(station: StationDep) -> schemas.Simulation:
    simulator = _simulator(station)
    return schemas.Simulation(**simulator.condition.model_dump(), held=simulator.held)


@router.patch("/simulator", tags=["testing"])
def change_simulated_person(
    station: StationDep, changes: schemas.SimulatedPerson
) -> schemas.Simulation:
    """Hold any of these, whatever the scenario says. Null hands one back to it."""
    _simulator(station).control(**changes.model_dump(exclude_unset=True))
    return get_simulated_person(station)


def _simulator(station: Station) -> Simulator:
    if station.simulator is None:
        raise HTTPException(404, "The source is not the simulator. Run `gazestate demo`.")
    return station.simulator


def _json_list(texts: Iterable[str]) -> Response:
    return Response(f"[{','.join(texts)}]", media_type="application/json")
