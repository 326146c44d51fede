"""What else differs between the conditions, and so could fake or hide an effect."""

from itertools import combinations
from typing import NamedTuple

import polars as pl

from gazestate.offline import statistics
from gazestate.offline.study.effects import PAIRED, cell_means, joined
from gazestate.offline.study.exclusions import complete
from gazestate.offline.study.tables import Factors


class Confound(NamedTuple):
    least: float  # the smallest difference that matters
    is_relative: bool  # as a share of the mean, and not in the column's unit
    why: str


TURNED_AWAY = "A camera sees the pupil smaller when the eye turns away from it."
# Each least difference moves the pupil by some tenths of a percent, as a small effect of load does.
CONFOUNDS = {
    "luminance_cd_m2": Confound(0.03, True, "Light moves the pupil far more than load does."),
    "gaze_x_deg": Confound(1.0, False, TURNED_AWAY),
    "gaze_y_deg": Confound(1.0, False, TURNED_AWAY),
    "gaze_eccentricity_deg": Confound(1.0, False, TURNED_AWAY),
    "valid": Confound(0.02, False, "Blinks and lost tracking disturb the pupil around them."),
    "order": Confound(
        0.1, False, "The pupil shrinks over a sitting, so earlier trials look wider."
    ),
    "duration_s": Confound(
        0.1, True, "The pupil shrinks within a trial, and peaks and LHIPA depend on its length."
    ),
    "pupil_baseline": Confound(
        0.03, True, "So the change from baseline misses some of the effect, or holds an old one."
    ),
}
WITHIN_ONLY = ("order", "pupil_baseline")  # people differ in these for reasons of their own
COLUMNS = PAIRED | {"factor": str, "mean_a": float, "mean_b": float, "p": float}
COLUMNS |= {"people_higher": int, "people_lower": int}


def check(tested: pl.DataFrame, factors: Factors) -> pl.DataFrame:
    """A row for each confound and pair of levels, also where nothing could be checked."""
    if tested["pupil_unit"].drop_nulls().n_unique() > 1:
        tested = tested.with_columns(pupil_baseline=pl.lit(None, pl.Float64))
    tested = tested.with_columns(pl.when(baseline="window").then("pupil_baseline"))
    found = []
    for name in CONFOUNDS:
        trials = complete(tested, name, factors)
        if factors.can_compare(trials):
            pairs = statistics.pairwise(cell_means(trials, name, factors))
            found.append(pairs.filter(pl.col("at").is_null()).with_columns(measure=pl.lit(name)))
    wanted = [
        (name, a, b, factor, confound.least, confound.is_relative)
        for factor, levels in factors.levels.items()
        for b, a in combinations(levels, 2)
        for name, confound in CONFOUNDS.items()
        if factor in factors.within or name not in WITHIN_ONLY
    ]
    keys = {"measure": str, "a": str, "b": str, "factor": str}
    table = pl.DataFrame(wanted, keys | {"least": float, "is_relative": bool}, orient="row")
    table = table.join(joined(found, COLUMNS), on=list(keys), how="left", maintain_order="left")

    size = (pl.col("mean_a") + pl.col("mean_b")).abs() / 2
    is_large = pl.col("difference").abs() >= pl.col("least") * pl.when("is_relative").then(
        size
    ).otherwise(1)
    is_in_all = pl.max_horizontal("people_higher", "people_lower") == pl.col("n")
    # Uncorrected, since it is a warning. There is no p where everybody differs by the same.
    is_reliable = (pl.col("p") < statistics.ALPHA).fill_null(True) | is_in_all.fill_null(False)
    verdict = (
        pl.when(pl.col("difference").is_null())
        .then(pl.lit("not checked"))
        .when(is_large & is_reliable)
        .then(pl.lit("differs"))
        .when(is_large)
        .then(pl.lit("unclear"))
        .otherwise(pl.lit("none found"))
    )
    return table.select(*COLUMNS, differs=is_large & is_reliable, verdict=verdict)
