"""How the pupil responds to light and to effort, and what it is at rest."""

import math
from collections.abc import Sequence

import numpy as np

from gazestate_drivers.inputs import MIN_CALM_S, Luminance
from gazestate_drivers.samples import Floats
from gazestate_models.check.evidence import Evidence, usual_reason
from gazestate_models.check.result import REPEAT, SEAT, EffortPart, LightPart, ReferencePart
from gazestate_models.pupil import STEP_S
from gazestate_models.sittings.trials import Trial

LAG_S = 4.0  # for the pupil to follow a step; effort is evaluated with the same
MIN_LIGHT_DILATION = 0.1  # load alone can do as much
MIN_PAIRS = 3  # of the four, so that one lost step costs no verdict
CLEAR_AUC = 0.75  # halfway between guessing and never erring
LATER_AUC = {"clear": 0.86, "weak": 0.74}  # from `python -m tools.check`


def judge_light(evidence: Evidence) -> LightPart:
    dark, bright = evidence.steps("dark"), evidence.steps("bright")
    if not (dark and bright):
        text = "A dark and a bright screen were not both shown."
        return LightPart(verdict="skipped", text=text, remedy=REPEAT)
    dilation = _dilation(evidence, dark, bright)
    if dilation is None:
        text = "The pupil was not seen on both the dark and the bright screen."
        return LightPart(verdict="skipped", text=text, remedy=SEAT)
    if dilation < MIN_LIGHT_DILATION:
        return LightPart(
            verdict="no_response",
            text="The pupil hardly responded to the screen's light.",
            remedy="Make sure that the person faces this screen, and dim the room.",
            dilation=dilation,
        )
    wider = f"The pupil is {dilation:.0%} wider in the dark"
    screen = _followed_screen(evidence)
    if screen is None and not _light_was_reported(evidence, dark, bright):
        return LightPart(
            verdict="unreported",
            text=f"{wider}, but the daemon was not told of the light, and has learnt nothing.",
            remedy="Report each screen's luminance during the check, or let the daemon read it.",
            dilation=dilation,
        )
    part = LightPart(
        verdict="learnt",
        text=f"{wider}, which is now allowed for whenever the light is known.",
        remedy="No screen is being followed, so let the application report its luminance.",
        dilation=dilation,
        gain=round(evidence.engine.reference_status()["light_gain"], 2),
        screen=screen,
    )
    if screen is None:
        return part
    name = f"screen {screen}" if screen else "the other computer's screen"
    text = f"{wider} and follows {name}, whose light is now allowed for."
    return part.but("learnt", text, "Keep the room's light as it is.")


def judge_effort(evidence: Evidence) -> EffortPart:
    rests, tasks = evidence.steps("rest"), evidence.steps("multiply")
    if min(len(rests), len(tasks)) < MIN_PAIRS:
        text = f"Fewer than {MIN_PAIRS} pairs of rest and multiplying were done."
        return EffortPart(verdict="skipped", text=text, remedy=REPEAT)
    resting, working = _scores(evidence, rests), _scores(evidence, tasks)
    if min(len(resting), len(working)) < MIN_PAIRS:
        estimates = [e for step in rests + tasks for e in evidence.estimates("effort", step, LAG_S)]
        reason = usual_reason(estimates) or f"steps of under {LAG_S:g} s"
        return EffortPart(
            verdict="skipped",
            text=f"Effort answered too seldom to be judged ({reason.replace('_', ' ')}).",
            remedy="Keep the light steady, and check again." if reason == "light_change" else SEAT,
        )
    auc = round(area_under_curve(np.concatenate(working), np.concatenate(resting)), 3)
    part = EffortPart(
        verdict="clear",
        text="Effort shows clearly in this pupil; for others like it, effort later told task "
        f"from rest with an AUC of {LATER_AUC['clear']:.2f}.",
        remedy="Go ahead with effort; this predicts nothing about workload.",
        auc=auc,
        dilation=_dilation(evidence, tasks, rests),
    )
    if auc >= CLEAR_AUC:
        return part
    return part.but(
        "weak",
        "Effort shows weakly in this pupil; for others like it, effort later told task from rest "
        f"with an AUC of {LATER_AUC['weak']:.2f}.",
        "Average effort over more trials; this predicts nothing about workload.",
    )


def judge_rests(evidence: Evidence) -> ReferencePart:
    if not (rests := rest_stretches(evidence)):
        return ReferencePart(verdict="skipped", text="No rest was done.", remedy=REPEAT)
    levels, origin_t = evidence.engine.pupil_levels, evidence.whole.start_t
    calm_s = STEP_S * sum(len(levels.between(a - origin_t, b - origin_t)) for a, b in rests)
    if calm_s < MIN_CALM_S:
        text = f"The rests hold {calm_s:g} s of valid pupil, and a reference takes {MIN_CALM_S:g}."
        return ReferencePart(verdict="skipped", text=text, remedy=SEAT, calm_s=calm_s)
    return ReferencePart(
        verdict="offered",
        text=f"The rests give {calm_s:.0f} s of calm pupil to fix the reference to.",
        remedy="Fix it to follow a long load, if the seat stays put and the light steady or known.",
        calm_s=calm_s,
    )


def rest_stretches(evidence: Evidence) -> tuple[tuple[float, float], ...]:
    return tuple((rest.start_s, rest.end_s) for rest in evidence.steps("rest"))


def area_under_curve(higher: Floats, lower: Floats) -> float:
    """How often one of `higher` exceeds one of `lower`, with a tie as half."""
    return float(np.sign(np.subtract.outer(higher, lower)).mean() + 1) / 2


def _scores(evidence: Evidence, steps: Sequence[Trial]) -> list[list[float]]:
    """Effort's scores in each step in which it answered for most of the time."""
    found = []
    for step in steps:
        estimates = evidence.estimates("effort", step, LAG_S)
        scores = [each["score"] for each in estimates if each["score"] is not None]
        if 2 * len(scores) > len(estimates):
            found.append(scores)
    return found


def _dilation(evidence: Evidence, wide: Sequence[Trial], narrow: Sequence[Trial]) -> float | None:
    """By what share the median pupil is wider in the first steps than in the second."""
    medians = []
    for steps in (wide, narrow):
        pupil = np.concatenate([evidence.whole.mean_pupil[evidence.rows(s, LAG_S)] for s in steps])
        if np.isnan(pupil).all():
            return None
        medians.append(float(np.nanmedian(pupil)))
    return round(medians[0] / medians[1] - 1, 3)


def _light_was_reported(evidence: Evidence, dark: Sequence[Trial], bright: Sequence[Trial]) -> bool:
    """Whether the bright steps were said to be brighter than the dark ones."""
    reports = [item for item in evidence.items if isinstance(item, Luminance)]

    def reported_cd_m2(step: Trial) -> float:
        in_force = [report.cd_m2 for report in reports if report.t <= step.start_s + LAG_S]
        return math.nan if not in_force or in_force[-1] is None else in_force[-1]

    return any(reported_cd_m2(high) > reported_cd_m2(low) for high in bright for low in dark)


def _followed_screen(evidence: Evidence) -> int | None:
    """The screen that will count once the check no longer reports the light."""
    evidence.engine.push(Luminance(evidence.whole.end_t, None))
    return evidence.engine.reference_status()["screen"]
