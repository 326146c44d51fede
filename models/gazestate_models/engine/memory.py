"""What the engine remembers of a person, in the form that a recording holds."""

import json
from dataclasses import dataclass, field
from functools import cache
from typing import Self

from pydantic import TypeAdapter

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.gaze_scale import GazeScale
from gazestate_drivers.samples import Block, PupilUnit
from gazestate_models.engine.labels import LabelMemory
from gazestate_models.gaze.follower import GazeFollower
from gazestate_models.pupil.history import PupilHistory
from gazestate_models.saved import SavedFloats, shifted


@dataclass
class SavedSamples:
    t: SavedFloats
    gaze_deg: SavedFloats
    pupil: SavedFloats
    pupil_unit: PupilUnit
    channels: dict[str, SavedFloats] = field(default_factory=dict)

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls(block.t, block.gaze_deg, block.pupil, block.pupil_unit, dict(block.channels))

    def block(self) -> Block:
        gaze_deg, pupil = self.gaze_deg.reshape(-1, 2, 2), self.pupil.reshape(-1, 2)
        channels = {name: values.reshape(-1, 2) for name, values in self.channels.items()}
        return Block(self.t, gaze_deg, pupil, self.pupil_unit, channels)


@dataclass
class Remembered:
    """With this, an engine goes on to the very states that the one before would have given."""

    t: float
    person_began_t: float
    samples: SavedSamples  # those that windows still reach
    pupil: PupilHistory
    gaze: GazeFollower
    gaze_scale: GazeScale
    steadied: dict[str, LabelMemory]
    served: list[tuple[str, str | None]]  # each state's last label

    def to_json(self) -> str:
        return json.dumps(_adapter().dump_python(self))

    @classmethod
    def from_json(cls, content: str, t: float) -> "Remembered":
        """As if it had been saved at `t`."""
        try:
            fields = json.loads(content)
            return _adapter().validate_python(shifted(fields, round(t - fields["t"], 6)))
        except (ValueError, LookupError, TypeError) as error:
            raise GazestateError(
                "The start of the recording is damaged. Restore it from a copy."
            ) from error


@cache
def _adapter() -> TypeAdapter[Remembered]:
    return TypeAdapter(Remembered)
