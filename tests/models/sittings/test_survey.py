import pickle

import numpy as np
import pytest

from gazestate_drivers.samples import Block
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.survey import Survey
from tests.constructed import as_table, sitting, still_eyes


def samples(survey):
    return sum(len(item) for item in survey.items() if isinstance(item, Block))


def test_a_file_is_parsed_once_unless_it_is_too_long_to_hold(tmp_path):
    (table := sitting(0)).write_csv(path := tmp_path / "p.csv")
    held, streamed = (
        Survey.read(path),
        pickle.loads(pickle.dumps(Survey.read(path, held_samples=9))),
    )
    assert streamed.held is None
    assert samples(streamed) == len(table)
    path.unlink()
    assert samples(held) == len(table)
    assert len(Labelling("fatigue").trials(held)) == 8


def test_a_trial_is_its_own_samples_and_carries_what_stays_the_same(tmp_path):
    block = still_eyes(10, 10)
    block.t[50:] += 100
    columns = {"trial": np.repeat(["x", "y"], 50), "rating": np.repeat([20, 70], 50)}
    as_table(block, load="a", frame=np.arange(100), **columns).write_parquet(tmp_path / "p.parquet")
    first, second = Labelling("load").trials(Survey.read(tmp_path / "p.parquet"))
    assert (first.start_s, first.end_s, second.start_s) == pytest.approx((0, 5, 105))
    assert (second.name, second.columns) == ("y", {"load": "a", "trial": "y", "rating": "70"})
