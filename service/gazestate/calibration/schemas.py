"""The bodies and answers of the routes of checks, calibrations and profiles."""

from typing import Literal

from pydantic import ConfigDict, Field

from gazestate.schemas import Request, Schema
from gazestate_models.check.result import CheckResult

Stage = Literal["capturing", "training", "trained", "saved", "failed"]


class Score(Schema):
    value: float
    interval: tuple[float, float] = Field(description="95%, with each trial as one observation.")


class Comparison(Schema):
    """Balanced accuracy on trials that were held out of training."""

    pretrained: Score
    personal: Score
    gain: Score
    chance_better: float = Field(description="The share of resamples with a gain above zero.")
    recommended: bool
    trials: int = Field(description="Trials that had enough signal.")
    trials_lost: int


class CalibrationStatus(Schema):
    id: str
    state: str
    profile: str = Field(description="As it is stored, which may differ in case.")
    replaces: bool = Field(description="Whether the profile already has a model of this state.")
    stage: Stage
    in_use: bool = Field(description="Whether it was saved, and its profile is being served.")
    recording: str | None = Field(description="The file that holds all the trials, if any.")
    own_recording: bool = Field(description="Whether this calibration began a file of its own.")
    recording_error: str | None = Field(description="Why the recording lacks some of the trials.")
    comparison: Comparison | None
    error: str | None


class CheckStatus(Schema):
    id: str
    stage: Literal["capturing", "judged", "failed"]
    skip: dict[str, str] = Field(
        description="The parts that this source cannot do, and why.",
        examples=[{"attention": "The source gives no gaze."}],
    )
    result: CheckResult | None
    error: str | None


class Profile(Schema):
    name: str
    states: list[str]
    active: bool


class CheckRequest(Request):
    take_over: bool = Field(True, description="If false, an unfinished run gives 423.")


class StartRequest(CheckRequest):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"state": "workload", "profile": "p01"}]}
    )

    state: Literal["workload", "attention"]
    profile: str
    record: bool = Field(False, description="Also leave a labelled recording for `train`.")


class SaveRequest(Request):
    replace: bool = Field(False, description="Allow replacing the profile's model of this state.")


class ProfileChoice(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": None}]})

    name: str | None = Field(description="Null for the models that the daemon was launched with.")
