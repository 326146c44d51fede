"""What a check found, as the status shows it and a recording keeps it."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import NOTE_PREFIX, Item, Marker

NOTE = "check "  # and then the result, as JSON

# The usual remedies.
SEAT = "Adjust the seat, the tracker and any glasses, and check again."
REPEAT = "Check again with this part, if you need it."


class CheckPart(BaseModel):
    """A figure is null if the part was skipped, or could not measure it."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, json_schema_serialization_defaults_required=True
    )

    verdict: str
    text: str = Field(description="The verdict in one sentence, or why the part was skipped.")
    remedy: str = Field(description="What to do about it.")

    def but(self, verdict: str, text: str, remedy: str) -> Self:
        """The same figures under another verdict."""
        return self.model_copy(update={"verdict": verdict, "text": text, "remedy": remedy})


class GazePart(CheckPart):
    verdict: Literal["good", "recalibrate", "lossy", "noisy", "skipped"]
    accuracy_deg: float | None = Field(None, description="The dots' mean offset.")
    worst_deg: float | None = Field(None, description="The largest offset of a dot.")
    rms_s2s_deg: float | None = Field(None, description="Precision, from sample to sample.")
    sd_deg: float | None = Field(None, description="Precision, as the spread on a dot.")
    loss: float | None = Field(None, description="The share of the time without gaze.")
    region_deg: float | None = Field(None, description="Side of the smallest square to trust.")
    region_px: int | None = Field(None, description="The same, in the screen's pixels.")


class AttentionPart(CheckPart):
    verdict: Literal["answers", "silent", "skipped"]
    answered: float | None = Field(None, description="The share of the check with a label.")
    reason: str | None = Field(None, description="The most frequent one, if it was silent.")


class LightPart(CheckPart):
    verdict: Literal["learnt", "unreported", "no_response", "skipped"]
    dilation: float | None = Field(None, description="In the dark: 0.6 is 60% wider.")
    gain: float | None = Field(None, description="The response, as a multiple of the usual one.")
    screen: int | None = Field(None, description="The measured screen that the pupil followed.")


class EffortPart(CheckPart):
    verdict: Literal["clear", "weak", "skipped"]
    auc: float | None = Field(None, description="Of effort's score, multiplying against rest.")
    dilation: float | None = Field(None, description="While multiplying: 0.04 is 4% wider.")


class ReferencePart(CheckPart):
    verdict: Literal["offered", "fixed", "skipped"]
    calm_s: float | None = Field(None, description="Seconds of valid pupil in the rests.")


class CheckResult(BaseModel):
    model_config = CheckPart.model_config

    version: Literal[1] = 1
    gaze: GazePart
    attention: AttentionPart
    light: LightPart
    effort: EffortPart
    reference: ReferencePart

    @property
    def parts(self) -> dict[str, CheckPart]:
        return {name: value for name, value in self if isinstance(value, CheckPart)}

    def note(self) -> str:
        """What the daemon writes to a recording, after `NOTE_PREFIX`."""
        return NOTE + self.model_dump_json()

    @classmethod
    def last_in(cls, items: Iterable[Item]) -> Self | None:
        """The newest result that a recording's items hold."""
        prefix = NOTE_PREFIX + NOTE
        notes = [i.text for i in items if isinstance(i, Marker) and i.text.startswith(prefix)]
        try:
            return cls.model_validate_json(notes[-1].removeprefix(prefix)) if notes else None
        except ValidationError as error:
            raise GazestateError(
                "The result of its check is damaged, or is from a later gazestate. Upgrade it."
            ) from error
