"""The routes of checks, calibrations and profiles."""

from fastapi import APIRouter

from gazestate import model_choice, profiles
from gazestate.api.dependencies import StationDep
from gazestate.calibration.calibration import Calibration
from gazestate.calibration.check import Check
from gazestate.calibration.desk import DeskDep, lifespan
from gazestate.calibration.schemas import (
    CalibrationStatus,
    CheckRequest,
    CheckStatus,
    Profile,
    ProfileChoice,
    SaveRequest,
    StartRequest,
)
from gazestate.live.station import Station
from gazestate_drivers.errors import GazestateError

router = APIRouter(prefix="/v1", tags=["calibration"], lifespan=lifespan)


@router.post("/checks")
def start_check(
    station: StationDep, desk: DeskDep, body: CheckRequest | None = None
) -> CheckStatus:
    """Start a check of the person and the set-up, in place of any other check or calibration.

    Begin each step with a marker: `check=dot x=0.1 y=0.9` (in shares of the screen from its top
    left), `check=dark`, `check=bright`, `check=rest` or `check=multiply`. End it with `check=`,
    or with `check= void=true` if it was broken off. Report the screen's luminance throughout.
    """
    _need_samples(station)
    with desk.begin(lambda: Check(station), (body or CheckRequest()).take_over) as check:
        return check.status()


@router.get("/checks/{check_id}")
def get_check(check_id: str, desk: DeskDep) -> CheckStatus:
    """The stage, the parts that this source cannot do and, once judged, the result."""
    with desk.take(Check, check_id) as check:
        return check.status()


@router.post("/checks/{check_id}/judge")
def judge_check(check_id: str, desk: DeskDep) -> CheckStatus:
    """End the check. Its result also goes to the status and the recording."""
    with desk.take(Check, check_id) as check:
        check.judge()
        return check.status()


@router.post("/checks/{check_id}/reference")
def accept_reference(check_id: str, desk: DeskDep) -> CheckStatus:
    """Accept the offer: fix the reference to the check's rests."""
    with desk.take(Check, check_id) as check:
        check.fix_reference()
        return check.status()


@router.delete("/checks/{check_id}", status_code=204)
def discard_check(check_id: str, desk: DeskDep) -> None:
    """Give up a check, or its offer. A result stays in the status."""
    with desk.take(Check, check_id):
        desk.clear()


@router.post("/calibrations")
def start_calibration(body: StartRequest, station: StationDep, desk: DeskDep) -> CalibrationStatus:
    """Start capturing, in place of any other calibration or check.

    Begin each trial with a marker such as `workload=high task=sternberg`, and end it with
    `workload=`, or with `workload= void=true` if it was broken off.
    """
    profiles.stored_name(station.config.data_dir, body.profile)  # refuses a bad name now
    _need_samples(station)
    with desk.begin(lambda: Calibration(station, body), body.take_over) as calibration:
        return calibration.status()


@router.get("/calibrations/{calibration_id}")
def get_calibration(calibration_id: str, desk: DeskDep) -> CalibrationStatus:
    """The stage and, once trained, how the personal model compares with the pretrained one."""
    with desk.take(Calibration, calibration_id) as calibration:
        return calibration.status()


@router.post("/calibrations/{calibration_id}/train")
def train_calibration(calibration_id: str, desk: DeskDep) -> CalibrationStatus:
    """End the capture and start training."""
    with desk.take(Calibration, calibration_id) as calibration:
        calibration.train()
        return calibration.status()


@router.post("/calibrations/{calibration_id}/save")
def save_calibration(calibration_id: str, body: SaveRequest, desk: DeskDep) -> CalibrationStatus:
    """Save the personal model in its profile, and serve that profile."""
    with desk.take(Calibration, calibration_id) as calibration:
        calibration.save(body.replace)
        return calibration.status()


@router.delete("/calibrations/{calibration_id}", status_code=204)
def discard_calibration(calibration_id: str, desk: DeskDep, delete_recording: bool = False) -> None:
    """Forget a calibration. Only a recording that it began itself can be deleted with it."""
    with desk.take(Calibration, calibration_id) as calibration:
        desk.clear()
        if delete_recording:
            calibration.recording.delete()


@router.get("/profiles")
def list_profiles(station: StationDep) -> list[Profile]:
    """The saved profiles."""
    folder = station.config.data_dir
    return [
        Profile(
            name=name, states=profiles.saved_states(folder, name), active=name == station.profile
        )
        for name in profiles.profile_names(folder)
    ]


@router.put("/profile")
def choose_profile(body: ProfileChoice, station: StationDep) -> list[Profile]:
    """Serve a profile's models, or go back to the pretrained ones."""
    name = None if body.name is None else profiles.stored_name(station.config.data_dir, body.name)
    station.use_profile(name, model_choice.profile_models(station.config, name))
    return list_profiles(station)


@router.delete("/profiles/{name}")
def delete_profile(name: str, station: StationDep) -> list[Profile]:
    """Delete a profile, and stop serving it."""
    folder = station.config.data_dir
    profiles.delete_profile(folder, name)
    if station.profile and station.profile not in profiles.profile_names(folder):
        station.use_profile(None, [])
    return list_profiles(station)


def _need_samples(station: Station) -> None:
    if not station.source.status.connected:
        raise GazestateError("No samples are arriving. Connect the tracker first.")
