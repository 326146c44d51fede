import numpy as np
import pytest

from gazestate_drivers.errors import GazestateError
from gazestate_models.engine import Engine
from gazestate_models.model_file import load_model
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.rest import RestBlock
from gazestate_models.sittings.sitting import Part, Sitting
from gazestate_models.sittings.survey import Survey
from tests.constructed import as_table, viewing


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """A sitting that starts hard, and rests in its second minute."""
    block = viewing(duration_s=120, rate_hz=30)
    hard = block.t < 60
    block.pupil[hard] *= 1.15
    path = tmp_path_factory.mktemp("rest") / "p.parquet"
    as_table(
        block,
        load=np.where(hard, "high", "low"),
        phase=np.where(hard, "task", "pause"),
        marker=np.where(hard, "go", "relax now"),
    ).write_parquet(path)
    return Survey.read(path)


@pytest.mark.parametrize(
    "text", ["60-120", "60s..120s", "low", "pause", "Phase=pause", "relax*", "marker:relax now"]
)
def test_each_way_to_name_a_block_finds_it(survey, text):
    span = RestBlock.parse(text).span(survey, Labelling("load").trials(survey))
    assert span == pytest.approx((60, 120))


@pytest.mark.parametrize("text", ["", "90-30", "nap", "phase=low", "marker:low"])
def test_what_names_no_block_is_refused(survey, text):
    with pytest.raises(GazestateError, match="--reference"):
        RestBlock.parse(text).span(survey, Labelling("load").trials(survey))


def test_a_later_rest_block_shows_a_hard_start(survey):
    def label_at_45_s(items):
        engine = Engine([load_model("workload")])
        states = (m for item in items for m in engine.push(item) if m["type"] == "state")
        return next(m for m in states if m["t"] == 45)["states"]["workload"]["label"]

    assert label_at_45_s(survey.items()) != "high"
    assert label_at_45_s(Sitting("p", [Part(survey)], RestBlock("pause")).items()) == "high"
