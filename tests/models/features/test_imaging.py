import tracemalloc

import numpy as np
import pytest

from gazestate_models import features
from gazestate_models.card import Images
from gazestate_models.features import imaging
from tests.constructed import blink, scanpath, still_eyes, viewing, window_of

ITS = Images(kind="its", rate_hz=500)


def test_the_fields_equal_those_of_pyts(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling all of pyts takes a minute
    from pyts.image import GramianAngularField, MarkovTransitionField

    rng = np.random.default_rng(0)
    for count, size in [(576, 48), (601, 48), (250, 12), (377, 36), (48, 48), (50, 24)]:
        series = scanpath(rng, count, 60).T
        gasf, gadf = imaging.gramian_fields(series, size)
        for ours, theirs in [
            (imaging.markov_field(series, size), MarkovTransitionField(image_size=size, n_bins=8)),
            (gasf, GramianAngularField(image_size=size, method="summation")),
            (gadf, GramianAngularField(image_size=size, method="difference")),
        ]:
            np.testing.assert_allclose(ours, theirs.fit_transform(series), rtol=0, atol=1e-6)


def test_a_ramp_has_known_fields():
    ramp = np.arange(80.0)[None]
    angles = np.arccos(np.linspace(-1, 1, 8))
    gasf, gadf = imaging.gramian_fields(ramp, 8)
    np.testing.assert_allclose(gasf[0], np.cos(angles[:, None] + angles), atol=1e-7)
    np.testing.assert_allclose(gadf[0], np.sin(angles[:, None] - angles), atol=1e-7)
    # Each block is one quantile, left once in ten steps; the last is never left.
    expected = np.diag([0.9] * 7 + [1]) + np.diag([0.1] * 7, 1)
    np.testing.assert_allclose(imaging.markov_field(ramp, 8)[0], expected)


def test_memory_is_linear_in_the_samples():
    series = np.random.default_rng(0).normal(size=(2, 240_000))
    tracemalloc.start()
    imaging.fields(series, 48)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10 * series.nbytes


@pytest.mark.parametrize("size", [12, 48, 64])
def test_twelve_images_each_span_minus_one_to_one(size):
    images = features.images(window_of(viewing()), Images(kind="its", size=size, rate_hz=500))
    assert images.shape == (len(features.IMAGE_NAMES), size, size) == (12, size, size)
    np.testing.assert_allclose(images.min((1, 2)), -1, atol=1e-6)
    np.testing.assert_allclose(images.max((1, 2)), 1, atol=1e-6)


@pytest.mark.parametrize(("eye", "axis"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_each_channel_shows_what_its_name_says(eye, axis):
    block = still_eyes()
    block.gaze_deg[:, eye, axis] = block.t
    drawn = features.images(window_of(block), ITS).any((1, 2))
    ending = f"{('left', 'right')[eye]} {'xy'[axis]}"
    assert drawn.tolist() == [name.endswith(ending) for name in features.IMAGE_NAMES]


def test_blinks_are_cut_out():
    block = viewing()
    blink(block, 3, 3.4)
    kept = block.gaze_deg[~np.isnan(block.pupil[:, 0]), 0].T
    images = features.images(window_of(block), ITS).reshape(3, 4, 48, 48)
    np.testing.assert_allclose(images[:, :2], imaging.fields(kept, 48), atol=1e-6)


def test_a_faster_tracker_is_brought_to_the_rate_of_training():
    block, spec = viewing(), Images(kind="its", rate_hz=125)
    slow = features.images(window_of(block[::4]), spec)
    np.testing.assert_array_equal(features.images(window_of(block), spec), slow)
    assert np.abs(features.images(window_of(block), ITS) - slow).max() > 0.1


def test_an_unseen_eye_copies_the_other():
    block = viewing()
    both = features.images(window_of(block), ITS).reshape(3, 2, 2, 48, 48)
    block.gaze_deg[:, 0] = np.nan
    right_only = features.images(window_of(block), ITS).reshape(3, 2, 2, 48, 48)
    np.testing.assert_array_equal(right_only, both[:, [1, 1]])


def test_the_heatmap_shows_where_and_not_when():
    block, spec = still_eyes(), Images(kind="heatmap", rate_hz=500)
    block.gaze_deg[:1250] = (10.5, -5.5)
    (image,) = features.images(window_of(block), spec)
    assert image[24, 24] == 1
    assert image[18, 34] == pytest.approx(1 / 3)
    block.gaze_deg[:] = block.gaze_deg[::-1].copy()
    np.testing.assert_array_equal(features.images(window_of(block), spec)[0], image)
