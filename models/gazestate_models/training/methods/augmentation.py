"""The same eyes on a worse tracker, so that a model learns not to read the tracker."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from gazestate_drivers.inputs import Item
from gazestate_drivers.samples import Block, Floats, Mask

# Chosen to span cheap remote trackers and poor sittings; none is fitted.
RATES_HZ = (30, 60, 120)
MAX_GAZE_NOISE_DEG = 0.3
MAX_PUPIL_NOISE = 0.015
SMOOTHING_S = 0.05
DROPOUT_LENGTHS_S = (0.02, 0.06, 0.2, 0.6)
MAX_DROPOUT_SHARE = 0.35
SPELL_S = 20.0  # dropouts change their length and share this often


def augmented(items: Iterable[Item], seed: int) -> Iterator[Item]:
    """Slower, noisier, sometimes smoothed or one-eyed, and with spells of dropouts."""
    rng = np.random.default_rng(seed)
    rate_hz = rng.choice(RATES_HZ)
    gaze_noise_deg, pupil_noise = rng.uniform(0, (MAX_GAZE_NOISE_DEG, MAX_PUPIL_NOISE))
    smoothed, one_eyed = rng.random(2) < 0.3
    for item in items:
        if not isinstance(item, Block):
            yield item
            continue
        # The first sample always stays, so times since it do not change.
        block = item[np.diff(np.floor(item.t * rate_hz), prepend=-np.inf) > 0]
        gaze_deg = block.gaze_deg + rng.normal(0, gaze_noise_deg, block.gaze_deg.shape)
        pupil = block.pupil * rng.normal(1, pupil_noise, block.pupil.shape)
        if smoothed:
            count = round(SMOOTHING_S * rate_hz)
            gaze_deg, pupil = _smooth(gaze_deg, count), _smooth(pupil, count)
        if one_eyed:
            gaze_deg[:, 1] = pupil[:, 1] = np.nan
        lost = _dropouts(block.t, rng)
        gaze_deg[lost] = pupil[lost] = np.nan
        yield replace(block, gaze_deg=gaze_deg, pupil=pupil)


def _smooth(values: Floats, count: int) -> Floats:
    """A trailing mean of the samples that are there."""
    rows = np.arange(len(values))
    earlier = np.stack([values[(rows - lag).clip(0)] for lag in range(count)])
    return np.asarray(np.where(np.isnan(earlier), values, earlier).mean(axis=0))


def _dropouts(t: Floats, rng: np.random.Generator) -> Mask:
    lost = np.zeros(len(t), bool)
    for spell_t in np.unique(t // SPELL_S) * SPELL_S:
        length_s, share = rng.choice(DROPOUT_LENGTHS_S), rng.uniform(0, MAX_DROPOUT_SHARE)
        starts_t = spell_t + rng.uniform(0, SPELL_S, rng.poisson(share * SPELL_S / length_s))
        ends_t = starts_t + rng.exponential(length_s, len(starts_t))
        for first, end in zip(t.searchsorted(starts_t), t.searchsorted(ends_t), strict=True):
            lost[first:end] = True
    return lost
