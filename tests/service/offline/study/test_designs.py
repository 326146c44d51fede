"""Several factors and groups, on people whose effects are known by construction."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tests.constructed import as_table, during, still_eyes
from tests.daemon import run_command
from tests.service.offline.study.made import study

CELLS = [(load, task) for load in ("easy", "hard") for task in ("dual", "single")]
GROUPS = ["adaptive"] * 4 + ["control"] * 3


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Hard widens by 10%, and by 6 more as a dual task. The controls widen by 5% in any trial."""
    folder, rng = tmp_path_factory.mktemp("designs"), np.random.default_rng(0)
    for person, group in enumerate(GROUPS):
        block = still_eyes(46, 20, pupil=rng.uniform(2.5, 5))
        block.gaze_deg[:] = np.nan
        columns = {name: np.full(len(block), "", object) for name in ("load", "task")}
        for trial, (load, task) in enumerate(rng.permutation(CELLS).tolist()):
            rows = during(block, 22 + 6 * trial, 26 + 6 * trial)
            rise = (load == "hard") * (0.1 + 0.06 * (task == "dual")) + 0.05 * (group == "control")
            block.pupil[rows] *= 1 + rise + rng.normal(0, 0.008)
            columns["load"][rows], columns["task"][rows] = load, task
        texts = {name: cells.tolist() for name, cells in columns.items()}
        as_table(block, **texts).write_parquet(folder / f"p{person}.parquet")
    people = pl.DataFrame({"participant_id": [f"p{n}" for n in range(7)], "group": GROUPS})
    people.write_csv(folder / "participants.tsv", separator="\t")
    return folder


def by_cell(found, name):
    """(people, load, task), from the trials' table."""
    return found.trials.sort("participant", "load", "task")[name].to_numpy().reshape(-1, 2, 2)


def test_two_by_two_within_people(data, tmp_path):
    options = ("--condition", "load", "--condition", "task", "--measure", "pupil_relative")
    done = run_command("study", data, *options, "--out", tmp_path, "--jobs", 1)
    found = study(data, ["load", "task"], measure="pupil_relative")
    assert done.stdout.startswith(str(found))
    assert pl.read_csv(tmp_path / "effects.csv")["F"].to_list() == found.effects["F"].to_list()
    assert (tmp_path / "figures/interaction.pdf").exists()

    contrasts = {"load": [-1, -1, 1, 1], "task": [-1, 1, -1, 1], "load:task": [1, -1, -1, 1]}
    cells = by_cell(found, "pupil_relative").reshape(-1, 4)
    for effect, weights in contrasts.items():
        test = stats.ttest_1samp(cells @ weights, 0)
        row = found.effects.filter(effect=effect)["F", "df1", "df2", "p"].row(0)
        assert row == pytest.approx((test.statistic**2, 1, 6, test.pvalue), rel=1e-4)
    simple = dict(found.comparisons.filter(factor="load")["at", "difference"].rows())
    assert simple == pytest.approx({None: 0.13, "task=dual": 0.16, "task=single": 0.1}, abs=0.012)
    assert "The effect of load on the pupil above reference depended on task." in str(found)
    assert "repeated-measures ANOVA with load (easy, hard) within people and task" in found.methods
    assert "Welch" not in found.methods and "Greenhouse" not in found.methods
    assert found.conditions["condition"][:2].to_list() == ["easy / dual", "easy / single"]


def test_a_mixed_design_tests_a_relative_measure_and_says_so(data):
    found = study(data, "load", between="group")
    primary = found.effects.filter(family="primary")
    assert primary["measure", "effect"].rows() == [
        ("pupil_change_share", effect) for effect in ("group", "load", "group:load")
    ]
    assert (primary["p"] < 0.05).to_list() == [True, True, False]
    assert "points higher in group “control” than in group “adaptive”" in str(found)
    assert any("Raw pupil size differs between people" in note for note in found.notes)
    assert "mixed ANOVA" in found.methods and "4 (adaptive) and 3 (control) people" in found.methods
    assert found.people["group"].to_list() == GROUPS
    assert "data:image/svg" in found.report


def test_groups_alone_from_a_table_of_people_who_need_a_group(data, tmp_path):
    (people := tmp_path / "who.csv").write_text(
        "participant,arm\n" + "".join(f"p{n},{group}\n" for n, group in enumerate(GROUPS[:-1]))
    )
    found = study(data, None, between="arm", people=people, reference="0-20")
    means = found.conditions.partition_by("arm")
    test = stats.f_oneway(*(each["pupil_relative"] for each in means))
    row = found.effects["F", "df2", "p"].row(0)
    assert found.effects["measure", "effect"].row(0) == ("pupil_relative", "arm")
    assert row == pytest.approx((test.statistic, 4, test.pvalue), rel=1e-4)
    assert found.exclusions["participant", "rule"].row(0) == ("p6", "no_group")
    assert "between-subjects ANOVA" in found.methods and "paired" not in found.methods
    assert "1 person without a group" in found.methods and "data:image/svg" in found.report


@pytest.mark.parametrize(
    ("options", "caution"),
    [({}, "Name a rest block"), ({"measure": "pupil"}, "Between groups, prefer")],
)
def test_a_measure_that_cannot_tell_groups_apart_is_said_to(data, options, caution):
    assert caution in str(study(data, None, between="group", **options))


def test_a_person_with_an_empty_cell_is_listed_and_not_tested(data):
    found = study(data, ["load", "task"], exclude="p2:1")
    cell = found.trials.filter(participant="p2")["condition"][0]
    assert ("p2", cell, "empty_cell") in found.exclusions["participant", "condition", "rule"].rows()
    assert set(found.effects["n"]) == {6} and "24 of 28 trials, from 6 of 7 people" in str(found)


def test_four_levels_get_a_corrected_anova_and_their_pairs(data, tmp_path):
    for path in data.glob("*.parquet"):
        joined = pl.when(pl.col("load") != "").then(pl.concat_str("load", "task", separator="_"))
        pl.read_parquet(path).with_columns(cell=joined).write_parquet(tmp_path / path.name)
    found = study(tmp_path, "cell", measure="pupil")
    (effect,) = found.effects.to_dicts()
    assert effect["df1"] == pytest.approx(3 * effect["epsilon"], rel=1e-5) and effect["df1"] < 3
    assert len(found.comparisons) == 6 and "widest in “hard_dual”" in str(found)
    assert "Greenhouse" in found.methods and "multiplied by the number of pairs" in found.methods


def test_a_cluster_lies_where_the_curves_differ_and_comes_again(data):
    first, second = (study(data, "load").clusters for _ in range(2))
    assert first.equals(second)
    (cluster,) = first.to_dicts()
    assert (cluster["a"], cluster["b"], cluster["p"]) == ("hard", "easy", 2 / 2**7)
    assert (cluster["start_s"], cluster["end_s"]) == pytest.approx((0, 3.95), abs=0.15)
