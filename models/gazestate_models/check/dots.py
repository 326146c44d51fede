"""How well gaze is tracked, from dots at known places; and whether attention can answer."""

import math
from typing import NamedTuple

import numpy as np

from gazestate_drivers.geometry import Screen
from gazestate_drivers.samples import Floats
from gazestate_models.check.evidence import Evidence, usual_reason
from gazestate_models.check.result import REPEAT, SEAT, AttentionPart, GazePart
from gazestate_models.features.cleaning import AFTER_BLINK_S, BEFORE_BLINK_S
from gazestate_models.features.window import Window
from gazestate_models.sittings.trials import Trial

LANDING_S = 0.8  # a saccade to the dot and one that corrects it, with room for a slow display
MIN_DOTS = 3
MIN_SAMPLES = 5  # on a dot
MAX_OFFSET_DEG = 1.5  # SR Research calls a validation with a larger mean poor
MAX_SD_DEG = MAX_OFFSET_DEG  # a single sample is then as far off
MAX_LOSS = 0.25  # blinking seldom hides the eyes for longer
MIN_ANSWERED = 0.5

SILENCES = {
    "noisy_gaze": ("the gaze is too noisy", SEAT),
    "eyes_lost": ("the eyes were lost too often", SEAT),
    "rate_too_low": ("too few samples arrive", "Raise the tracker's rate."),
    "implausible_gaze": (
        "no eye moves as this gaze does",
        "Check the gaze's unit, and the screen's size and distance.",
    ),
}


class DotLook(NamedTuple):
    """At one dot."""

    offset_deg: float
    rms_s2s_deg: float
    sd_deg: float


def judge_gaze(evidence: Evidence, screen: Screen) -> GazePart:
    dots = [dot for dot in evidence.steps("dot") if dot.end_s - dot.start_s > LANDING_S]
    if len(dots) < MIN_DOTS:
        text = f"Fewer than {MIN_DOTS} dots were shown for over {LANDING_S:g} s."
        return GazePart(verdict="skipped", text=text, remedy=REPEAT)
    if unplaced := [dot for dot in dots if _place(dot) is None]:
        return GazePart(
            verdict="skipped",
            text=f"The marker {unplaced[0].columns['marker'][:60]!r} gives no place on the screen.",
            remedy="Give x and y from 0 to 1, as in `check=dot x=0.1 y=0.9`.",
        )
    loss = round(float(np.mean([_loss(evidence, dot) for dot in dots])), 3)
    lossy = f"The tracker lost the gaze for {loss:.0%} of the time."
    gaze_deg = _without_blinks(evidence.whole)
    seen = [_look(gaze_deg[evidence.rows(dot, LANDING_S)], dot, screen) for dot in dots]
    looks = [look for look in seen if look]
    if len(looks) < MIN_DOTS:
        return GazePart(verdict="lossy", text=lossy, remedy=SEAT, loss=loss)

    offsets_deg, steps_deg, spreads_deg = np.transpose(looks)
    accuracy_deg = offsets_deg.mean()
    sd_deg = np.median(spreads_deg)  # the median leaves out a dot with a glance away
    # At the worst dot, gaze stays this near the target 95% of the time.
    reach_deg = offsets_deg.max() + 2 * sd_deg
    corners_px = screen.to_px(np.array([[-reach_deg, 0], [reach_deg, 0]]).clip(-80, 80))
    region_px = round(corners_px[1, 0] - corners_px[0, 0])
    part = GazePart(
        verdict="good",
        text=f"Gaze is {accuracy_deg:.1f}° off on average, which is good enough.",
        remedy=f"Make regions at least {2 * reach_deg:.1f}° ({region_px} pixels) wide and high.",
        accuracy_deg=round(accuracy_deg, 2),
        worst_deg=round(offsets_deg.max(), 2),
        rms_s2s_deg=round(np.median(steps_deg), 3),
        sd_deg=round(sd_deg, 3),
        loss=loss,
        region_deg=round(2 * reach_deg, 2),
        region_px=region_px,
    )
    if loss > MAX_LOSS:
        return part.but("lossy", lossy, SEAT)
    if sd_deg > MAX_SD_DEG:
        return part.but("noisy", f"Gaze scatters by {sd_deg:.1f}° while the eye is still.", SEAT)
    if accuracy_deg > MAX_OFFSET_DEG:
        return part.but(
            "recalibrate",
            f"Gaze is {accuracy_deg:.1f}° off on average, which is too far.",
            "Calibrate the tracker again, on this screen.",
        )
    return part


def judge_attention(evidence: Evidence) -> AttentionPart:
    estimates = [
        estimate
        for step in evidence.steps()
        for estimate in evidence.estimates("attention", step)
        if estimate["reason"] != "warming_up"
    ]
    if not estimates:
        text = "The check was too short for attention."
        return AttentionPart(verdict="skipped", text=text, remedy=REPEAT)
    answered = round(float(np.mean([each["reason"] is None for each in estimates])), 3)
    if answered >= MIN_ANSWERED:
        text = f"Attention can answer with this gaze, as it did {answered:.0%} of the time."
        remedy = "Keep the seat and the tracker as they are."
        return AttentionPart(verdict="answers", text=text, remedy=remedy, answered=answered)
    reason = usual_reason(estimates)
    cause, remedy = SILENCES.get(reason or "", (f"of {reason}", SEAT))
    return AttentionPart(
        verdict="silent",
        text=f"Attention will mostly give no answer, because {cause}.",
        remedy=remedy,
        answered=answered,
        reason=reason,
    )


def _place(dot: Trial) -> Floats | None:
    """In shares of the screen, from its top left."""
    try:
        shares = np.array([float(dot.columns["x"]), float(dot.columns["y"])])
    except (KeyError, ValueError):
        return None
    return shares if ((shares >= 0) & (shares <= 1)).all() else None


def _loss(evidence: Evidence, dot: Trial) -> float:
    samples = evidence.whole.samples[evidence.rows(dot, LANDING_S)]
    window = Window(samples, dot.start_s + LANDING_S, dot.end_s)
    return 1 - window.seen_s("gaze") / window.duration_s


def _without_blinks(window: Window) -> Floats:
    """(n, axis) gaze. A moving lid drags it along, which is no noise of the tracker's."""
    gaze_deg, t = window.mean_gaze_deg.copy(), window.samples.t
    losses = window.tracking.coverage("gaze").losses
    for lost_t, found_t in zip(losses.start_t, losses.end_t, strict=True):
        first, stop = t.searchsorted((lost_t - BEFORE_BLINK_S, found_t + AFTER_BLINK_S))
        gaze_deg[first:stop] = np.nan
    return gaze_deg


def _look(gaze_deg: Floats, dot: Trial, screen: Screen) -> DotLook | None:
    steps_deg = np.linalg.norm(np.diff(gaze_deg, axis=0), axis=1)
    if np.isfinite(steps_deg).sum() < MIN_SAMPLES:
        return None
    target_deg = screen.to_deg(_place(dot) * np.array(screen.size_px))
    return DotLook(
        offset_deg=math.dist(np.nanmedian(gaze_deg, axis=0), target_deg),
        rms_s2s_deg=math.sqrt(np.nanmean(steps_deg**2)),
        sd_deg=math.sqrt(np.nanvar(gaze_deg, axis=0).sum()),
    )
