"""From a check's samples and markers to its verdicts."""

from collections.abc import Collection
from typing import NamedTuple

from gazestate_drivers.geometry import Screen
from gazestate_models.check.dots import judge_attention, judge_gaze
from gazestate_models.check.evidence import Evidence
from gazestate_models.check.responses import judge_effort, judge_light, judge_rests
from gazestate_models.check.result import CheckResult


class Obstacle(NamedTuple):
    text: str
    remedy: str


NO_SCREEN = Obstacle(
    "The source has no screen, so dots cannot test its gaze.",
    "If its gaze is on one, give --screen-mm.",
)
NO_GAZE = Obstacle("The source gives no gaze.", "Use workload and effort alone.")
NO_PUPIL = Obstacle("The source gives no pupil size.", "Do without workload and effort.")


def obstacles(signals: Collection[str], screen: Screen | None) -> dict[str, Obstacle]:
    """The parts that a source with these signals cannot do."""
    found = {}
    if screen is None:
        found["gaze"] = NO_SCREEN
    if "gaze" not in signals:
        found |= dict.fromkeys(("gaze", "attention"), NO_GAZE)
    if "pupil" not in signals:
        found |= dict.fromkeys(("light", "effort", "reference"), NO_PUPIL)
    return found


def judge(evidence: Evidence, screen: Screen | None) -> CheckResult:
    parts = {
        "gaze": screen and judge_gaze(evidence, screen),
        "attention": judge_attention(evidence),
        "light": judge_light(evidence),
        "effort": judge_effort(evidence),
        "reference": judge_rests(evidence),
    }
    skipped = {
        part: {"verdict": "skipped", **obstacle._asdict()}
        for part, obstacle in obstacles(evidence.whole.signals, screen).items()
    }
    return CheckResult.model_validate(parts | skipped)
