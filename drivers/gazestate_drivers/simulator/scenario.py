"""The script of a simulated person: who they are, what tracks them, and what happens."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import MAX_RATE_HZ

VERSION = 2  # which added where the person looks, and the eyelids
BUILT_IN = Path(__file__).with_name("scenarios")
LARGEST_FILE_BYTES = 1 << 20

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(gt=0, le=1)]
RegionName = Annotated[str, Field(min_length=1, max_length=200)]


class ScenarioError(GazestateError):
    """A scenario, or a change to a running one, makes no sense."""


class Condition(BaseModel):
    """What the person is doing and seeing."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    load: float = Field(0.0, ge=0, le=1)
    attention: Literal["external", "internal"] = "external"
    luminance_cd_m2: float = Field(100.0, ge=0, le=100_000)
    absent: bool = False
    drowsiness: Share = 0.0
    # Where the person looks. The first of these that is set counts.
    off_screen: bool = False
    point: tuple[Share, Share] | None = None
    region: str = ""


class Phase(Condition):
    duration_s: float = Field(ge=0.1)
    name: str | None = None  # sent as a marker when the phase begins


class Scenario(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    version: Literal[1, 2] = 2
    seed: int = Field(0, ge=0)
    loop: bool = False
    report_luminance: bool = False
    phases: tuple[Phase, ...] = Field(min_length=1)
    regions: dict[RegionName, tuple[Share, Share, Size, Size]] = Field({}, max_length=500)

    # The person
    age_years: float = Field(30.0, ge=20, le=83)
    light_gain: float = Field(1.0, ge=0, le=3)
    load_dilation: float = Field(0.15, ge=0, le=0.5)
    pupil_unrest: float = Field(0.04, ge=0, le=0.2)

    # The tracker
    rate_hz: float = Field(250.0, ge=1, le=MAX_RATE_HZ)
    eyes: Literal["both", "averaged", "left", "right"] = "both"
    eyelids: bool = True
    gaze_offset_deg: tuple[float, float] = (0.0, 0.0)
    gaze_noise_deg: float = Field(0.03, ge=0, le=5)
    pupil_noise_mm: float = Field(0.01, ge=0, le=1)
    dropouts_per_min: float = Field(2.0, ge=0, le=600)


def load_scenario(name: str = "") -> Scenario:
    """A built-in scenario by name (the demo for none), or a TOML file by its path."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(name or "demo", Path(name))
    if not path.is_file():
        raise ScenarioError(
            f"There is no scenario {name!r}. Name a TOML file or one of: {', '.join(built_in)}."
        )
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise ScenarioError(f"{path} is over 1 MiB, too large for a scenario.")
        script = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ScenarioError(f"{path} cannot be read as TOML: {error}.") from error
    except RecursionError:
        raise ScenarioError(f"{path} nests its brackets too deeply for a scenario.") from None
    if isinstance(version := script.get("version"), int) and version > VERSION:
        raise ScenarioError(
            f"{path} is a version {version} scenario; this gazestate reads {VERSION}. Upgrade it."
        )
    try:
        return Scenario.model_validate(script)
    except ValidationError as error:
        raise ScenarioError(f"{path}: {first_problem(error)}") from error


def first_problem(error: ValidationError) -> str:
    # A misspelt key also leaves one missing; the misspelling is the cause.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    return f"{place}: {'no such key' if problem['type'] == 'extra_forbidden' else problem['msg']}."
