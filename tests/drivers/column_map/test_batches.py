import subprocess
import sys

import numpy as np
import pytest

from gazestate_drivers.column_map.batches import Batches
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Luminance, Marker

GOOD = {"t": [0.0, 0.01], "left_pupil_mm": [3.5, None]}


def test_lists_arrays_and_plain_numbers():
    batches = Batches(ScreenHints((200, 100), (400, 400), 200))
    batch = batches.read(GOOD | {"right_pupil_mm": np.array([4, 4])})
    np.testing.assert_array_equal(batch.block().pupil, [[3.5, 4], [np.nan, 4]])
    assert (batch.inputs, batches.screen) == ([], None)
    numbers = {"t_ms": 20, "both_x_px": 200, "both_y_px": 50, "left_valid": False}
    block = batches.read(numbers).block()
    np.testing.assert_allclose(block.gaze_deg, [[[np.nan, np.nan], [45, 0]]])
    assert (block.t.tolist(), batches.screen.size_px) == ([0.02], (200, 100))
    batches.read(GOOD)
    assert batches.screen, "a batch without gaze says nothing of the screen"


def test_markers_and_light_count_where_they_change_across_batches():
    batches = Batches(ScreenHints(white_cd_m2=105))

    def inputs(**columns):
        return batches.read(GOOD | columns).inputs

    first = inputs(marker=[None, "go"], luminance=[0.5, 0.5])
    assert first == [Marker(0.01, "go"), Luminance(0, 55)]
    assert inputs(marker=["go", "go"], luminance=[None, 0.5]) == []
    assert inputs() == []
    assert inputs(marker=["go", None], luminance_cd_m2=[55, 0]) == [
        Marker(0, "go"),
        Luminance(0.01, 5),
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"left_pupil": [1, 2]}, "no column can be called 'left_pupil'.*left_pupil_m"),
        ({"left_pupil_mm": [3]}, "has 1 values and `t` has 2"),
        ({"left_pupil_mm": [3, "big"]}, "list of numbers"),
        ({"left_pupil_mm": [[3], [3]]}, "list of numbers"),
        ({"left_pupil_mm": [3, 10**400]}, "list of numbers"),
        ({"left_pupil_mm": {"a": 1}}, "list of numbers"),
        ({"marker": ["a", 5]}, "list of texts"),
        ({"t": [0, None]}, "missing or too large"),
        ({"t": [1.7e12, 1.8e12]}, "`t_ms`"),
        ({"left_x_deg": [1, 2]}, "needs both"),
        ({"left_valid": [1, 4]}, "no plain flag"),
        ({"luminance": [0.5, 255]}, "outside 0 to 1"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(change, cause):
    batches, marked = Batches(ScreenHints()), GOOD | {"marker": ["go", "go"]}
    with pytest.raises(GazestateError, match=cause):
        batches.read(marked | change)
    assert batches.read(marked).inputs == [Marker(0, "go")]


@pytest.mark.parametrize("rate_hz", [30, 60, 2000])
@pytest.mark.parametrize(("rows", "repeats"), [(1, 1), (2, 1), (1, 2), (10, 1), (10, 3)])
def test_milliseconds_as_seconds_are_refused_however_they_are_cut(rate_hz, rows, repeats):
    batches, refused = Batches(ScreenHints()), 0
    t_ms = np.repeat(86_400_000 + np.arange(60) * 1000 / rate_hz, repeats)
    for t in t_ms.reshape(-1, rows):
        try:
            batches.read({"t": t, "left_pupil_mm": np.full(rows, 3.5)})
        except GazestateError as error:
            refused += rows * ("`t_ms`" in str(error))
    assert refused >= len(t_ms) - 4 * repeats
    assert len(batches.read({"t_ms": t_ms[-1], "left_pupil_mm": 3.5}).t) == 1


def test_sparse_samples_of_a_clock_that_has_proved_sound_are_taken():
    batches = Batches(ScreenHints())
    for t in [0, 0.5, 1, *np.arange(120, 130) / 60, *range(5, 20)]:
        assert batches.read({"t": t, "left_pupil_mm": 3.5}).t == [t]


def test_it_is_light_enough_for_the_daemon():
    code = "import sys, gazestate_drivers.column_map.batches; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"polars", "scipy", "pyxdf", "charset_normalizer"} & {*loaded}
