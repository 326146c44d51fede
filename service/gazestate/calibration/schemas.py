"""The bodies and answers of the calibration and profile routes."""

from typing import Literal

from pydantic import Field

from gazestate.schemas import Name, Request, Schema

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
    profile: str
    stage: Stage
    recording: str | None = Field(description="The file that holds the trials, if any.")
    comparison: Comparison | None
    error: str | None


class Profile(Schema):
    name: str
    states: list[str]
    active: bool


class StartRequest(Request):
    state: Literal["workload", "attention"]
    profile: Name
    record: bool = Field(False, description="Also leave a labelled recording for `train`.")


class SaveRequest(Request):
    replace: bool = Field(False, description="Allow replacing the profile's model of this state.")


class ProfileChoice(Request):
    name: Name | None = Field(description="Null for the models that the daemon was launched with.")
