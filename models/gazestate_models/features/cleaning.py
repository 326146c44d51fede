"""Removes what an eye cannot have done. The pupil steps follow Kret and Sjak-Shie (2019)."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.gaze_scale import MAX_GAZE_DEG
from gazestate_drivers.samples import LEFT, RIGHT, Block, Floats, Mask

PUPIL_RANGE_MM = (1.5, 9.0)
PUPIL_RANGE_OTHER = (1e-9, 1e9)

BLINK_GAP_S = 0.075
BEFORE_BLINK_S = 0.05
AFTER_BLINK_S = 0.1  # the lid opens more slowly than it closes

MAX_PUPIL_SPEED = 1.0  # share of the diameter a second; the light reflex stays below it
MIN_PUPIL_JUMP = 0.04  # lets a step of one camera pixel pass
NOISE_MULTIPLE = 8.0
USUAL_OF = 1000  # values tell their median within a few percent


def in_range(block: Block) -> Block:
    """The block with NaN for impossible values, and for both axes where one is missing."""
    smallest, largest = PUPIL_RANGE_MM if block.pupil_unit == "mm" else PUPIL_RANGE_OTHER
    pupil = np.where((block.pupil >= smallest) & (block.pupil <= largest), block.pupil, np.nan)
    possible = np.abs(block.gaze_deg) <= MAX_GAZE_DEG
    gaze_deg = np.where(possible & possible[..., ::-1], block.gaze_deg, np.nan)
    return replace(block, gaze_deg=gaze_deg, pupil=pupil)


def clean_pupil(t: Floats, diameter: Floats) -> Floats:
    """One eye's diameters (n,) with NaN at blink edges and speed outliers."""
    clean = np.full(len(t), np.nan)
    seen = np.flatnonzero(diameter > 0)
    if len(seen) < 2:
        return clean
    seen_t, size = t[seen], diameter[seen]
    step_s = seen_t[1:] - seen_t[:-1]
    jump = np.abs(np.log(size[1:] / size[:-1]))
    allowed = max(MIN_PUPIL_JUMP, NOISE_MULTIPLE * usual(jump)) + MAX_PUPIL_SPEED * step_s
    too_fast = jump > allowed
    keep = np.ones(len(seen), bool)
    keep[1:] &= ~too_fast
    keep[:-1] &= ~too_fast
    clean[seen[keep]] = size[keep]
    if len(seen) == len(t):
        return clean

    # A loss at either end of the series counts as a blink once it is long enough.
    edges = np.concatenate(([0], seen, [len(t) - 1]))
    edge_t = t[edges]
    lost = edges[1:] - edges[:-1] > 1
    for gap in np.flatnonzero(lost & (edge_t[1:] - edge_t[:-1] >= BLINK_GAP_S)):
        first, last = t.searchsorted(
            (edge_t[gap] - BEFORE_BLINK_S, edge_t[gap + 1] + AFTER_BLINK_S)
        )
        clean[first:last] = np.nan
    return clean


def both_eyes(t: Floats, values: Floats) -> Floats:
    """The mean (n,) of the eyes' values (n, 2), without a step where one eye is lost.

    The lost eye is rebuilt from the other and their interpolated difference.
    """
    left, right = values[:, LEFT], values[:, RIGHT]
    half_difference = (right - left) / 2
    paired, either = ~np.isnan(half_difference), np.fmax(left, right)
    if not paired.any():
        return either
    mean = left + half_difference
    if len(alone := np.flatnonzero(~paired & ~np.isnan(either))):
        rebuilt = np.interp(t[alone], t[paired], half_difference[paired])
        mean[alone] = either[alone] + np.where(np.isnan(left[alone]), -rebuilt, rebuilt)
    return mean


def middle(values: Floats) -> float:
    """The median of one or more numbers, without `np.median`'s overhead on short series."""
    ordered, count = values.copy(), len(values)
    ordered.sort()
    return float(ordered.item(count // 2) + ordered.item((count - 1) // 2)) / 2


def usual(values: Floats) -> float:
    """The median of an even choice of them. Sorting all would be most of a fast tracker's cost."""
    return middle(values[:: -(-len(values) // USUAL_OF)])


def runs(flags: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each stretch of true values starts, and the index after its end."""
    padded = np.concatenate(([False], flags, [False]))
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return edges[::2], edges[1::2]
