"""A sitting's cleaned pupil, worked out a minute at a time so that any length fits in memory."""

import math
from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazestate_drivers.samples import Block, Floats, Mask
from gazestate_models.features.cleaning import (
    BEFORE_BLINK_S,
    MIN_PUPIL_JUMP,
    NOISE_MULTIPLE,
    clean_pupil,
    usual,
)
from gazestate_models.features.series import ROUNDING_S
from gazestate_models.features.tracking import MAX_SAMPLE_S
from gazestate_models.features.window import Window
from gazestate_models.sittings.sitting import Sitting

TREND_S, TREND_STEP_S = 0.6, 0.02  # of the running median: twice the longest half blink
PIECE_S, PIECE_STEPS = 60.0, 1200
CONTEXT_S = 2.0  # on either side of a piece, so that its edges are cleaned like its middle
LOOK_BACK_S = 200.0  # enough for the longest baseline and a piece


class PupilSteps(NamedTuple):
    """The pupil in consecutive steps of time."""

    pupil: Floats  # the mean diameter of each; NaN in a gap too long to bridge
    measured: Floats  # the share of each that is neither bridged nor empty
    covered: Floats  # the share that is measured or bridged


class Trace(NamedTuple):
    """One value for each sample of a stretch, with both eyes merged."""

    t: Floats
    pupil: Floats  # NaN in blinks, at their edges and at outliers
    x_deg: Floats
    y_deg: Floats
    eyes_seen: Mask
    pupil_seen: Mask  # before cleaning

    def steps(self, edges_s: Floats, max_gap_s: float) -> PupilSteps:
        """Means over time, so that uneven samples and any rate give the same."""
        firsts = range(0, len(edges_s) - 1, PIECE_STEPS)
        pieces = [self._steps(edges_s[at : at + PIECE_STEPS + 1], max_gap_s) for at in firsts]
        return PupilSteps(*map(np.concatenate, zip(*pieces, strict=True)))

    def _steps(self, edges_s: Floats, max_gap_s: float) -> PupilSteps:
        near = slice(*self.t.searchsorted(edges_s[[0, -1]] + np.array([-2, 2]) * max_gap_s))
        known = ~np.isnan(self.pupil[near])
        t, pupil = self.t[near][known], self.pupil[near][known]
        if len(t) < 2:
            nothing = np.zeros(len(edges_s) - 1)
            return PupilSteps(nothing * np.nan, nothing, nothing)
        knots_s = np.union1d(t[slice(*t.searchsorted(edges_s[[0, -1]]))], edges_s)
        middles_s, widths_s = (knots_s[1:] + knots_s[:-1]) / 2, np.diff(knots_s)
        gaps_s = np.r_[np.inf, np.diff(t), np.inf][t.searchsorted(middles_s)]
        firsts, steps_s = knots_s.searchsorted(edges_s[:-1]), np.diff(edges_s)
        weights_s = widths_s * (gaps_s <= max_gap_s + ROUNDING_S)
        covered_s = np.add.reduceat(weights_s, firsts)
        area = np.add.reduceat(weights_s * np.interp(middles_s, t, pupil), firsts)
        measured_s = np.add.reduceat(widths_s * (gaps_s <= MAX_SAMPLE_S + ROUNDING_S), firsts)
        means = area / np.where(covered_s, covered_s, np.nan)
        return PupilSteps(means, measured_s / steps_s, covered_s / steps_s)

    def gaze_deg(self, edges_s: Floats) -> Floats:
        """(steps, axis) the mean gaze between each two edges; NaN where there is none."""
        seen = ~np.isnan(self.x_deg)
        edges = self.t[seen].searchsorted(edges_s)
        sums = [np.r_[0, axis[seen].cumsum()][edges] for axis in (self.x_deg, self.y_deg)]
        counts = np.diff(edges)
        return np.asarray((np.diff(sums) / np.where(counts, counts, np.nan)).T)

    def seconds(self, which: Mask, start_s: float, end_s: float) -> float:
        """How much of a stretch these samples stand for. Rows that are left out count as lost."""
        steps_s = np.diff(self.t, append=np.inf)
        is_gap = steps_s > MAX_SAMPLE_S + ROUNDING_S
        usual_s = usual(steps_s[~is_gap]) if not is_gap.all() else MAX_SAMPLE_S
        ends_s = self.t + np.where(is_gap, usual_s, steps_s)
        return float((ends_s.clip(start_s, end_s) - self.t.clip(start_s, end_s))[which].sum())


class SittingReader:
    """Any stretch of a sitting, in little memory. Going far back reads it again from its start."""

    def __init__(self, sitting: Sitting) -> None:
        self.sitting = sitting
        self._kept: deque[Block] = deque()
        self._blocks = sitting.blocks()
        self._kept_from_s = -math.inf
        self._piece = lru_cache(math.ceil(LOOK_BACK_S / PIECE_S))(self._cleaned)

    def samples(self, start_s: float, end_s: float) -> Block:
        kept = self._kept
        if start_s < self._kept_from_s:
            kept.clear()
            self._blocks, self._kept_from_s = self.sitting.blocks(), -math.inf
        self._kept_from_s = max(self._kept_from_s, start_s - LOOK_BACK_S)
        while (not kept or kept[-1].t[-1] < end_s) and (block := next(self._blocks, None)):
            kept.append(block)
            while len(kept) > 1 and kept[0].t[-1] < self._kept_from_s:
                kept.popleft()
        near = [block for block in kept if block.t[-1] >= start_s and block.t[0] < end_s]
        parts = [block[slice(*block.t.searchsorted((start_s, end_s)))] for block in near]
        return Block.join(parts or [kept[0][:0]])

    def window(self, start_s: float, end_s: float) -> Window:
        return Window(self.samples(start_s, end_s), start_s, end_s)

    def trace(self, start_s: float, end_s: float) -> Trace:
        parts = []
        for number in range(math.floor(start_s / PIECE_S), math.floor(end_s / PIECE_S) + 1):
            piece = self._piece(number)
            rows = slice(*piece.t.searchsorted((start_s, end_s)))
            parts.append([column[rows] for column in piece])
        return Trace(*map(np.concatenate, zip(*parts, strict=True)))

    def _cleaned(self, number: int) -> Trace:
        start_s, end_s = number * PIECE_S, (number + 1) * PIECE_S
        window = self.window(start_s - CONTEXT_S, end_s + CONTEXT_S)
        t, has_pupil = window.samples.t, window.seen["pupil"]
        is_skipped = _between_pupil_rows(t, has_pupil)
        due_t, due = t[~is_skipped], window.samples.pupil[~is_skipped]
        eyes = np.column_stack([clean_pupil(due_t, eye) for eye in due.T])
        pupil = np.full(len(t), np.nan)
        pupil[~is_skipped] = _without_dips(due_t, self.sitting.merge_pupils(due_t, eyes))
        seen = window.eyes_seen | is_skipped, has_pupil | is_skipped
        own = slice(*t.searchsorted((start_s, end_s)))
        return Trace._make(column[own] for column in (t, pupil, *window.mean_gaze_deg.T, *seen))


def _between_pupil_rows(t: Floats, has_pupil: Mask) -> Mask:
    """The rows that lack a pupil only because the tracker measures it more slowly than gaze."""
    pupil_t = t[has_pupil]
    if len(pupil_t) < 2:
        return np.zeros(len(t), bool)
    steps_s = np.diff(pupil_t)
    longest_s = 1.5 * min(usual(steps_s), MAX_SAMPLE_S)  # halfway to a missed measurement
    is_regular = np.r_[False, steps_s <= longest_s, False]
    return np.asarray(is_regular[has_pupil.cumsum()] & ~has_pupil)


def _without_dips(t: Floats, pupil: Floats) -> Floats:
    """A blink that hardly closes the eye leaves no gap, but a dip from the running median.

    Finding it takes the samples after it, so the live cleaning cannot.
    """
    if len(known := np.flatnonzero(~np.isnan(pupil))) < 3:
        return pupil
    step_s = usual(np.diff(t))
    stride = max(round(TREND_STEP_S / step_s), 1)
    reach, rows = max(round(TREND_S / 2 / step_s / stride), 1), known[::stride]
    around = sliding_window_view(np.pad(pupil[rows], reach, "reflect"), 2 * reach + 1)
    trend = np.interp(t[known], t[rows], np.sort(around)[:, reach])
    below = 1 - pupil[known] / trend
    dips_s = t[known[below > max(MIN_PUPIL_JUMP, NOISE_MULTIPLE * usual(np.abs(below)))]]
    if not len(dips_s):
        return pupil
    is_near = dips_s.searchsorted(t + BEFORE_BLINK_S) > dips_s.searchsorted(t - BEFORE_BLINK_S)
    return np.where(is_near, np.nan, pupil)
