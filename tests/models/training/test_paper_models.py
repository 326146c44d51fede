import pytest

from gazestate_models.engine import Engine
from gazestate_models.model_file import load_model
from gazestate_models.settings import Settings
from tests.constructed import viewing


@pytest.mark.parametrize(
    ("name", "state", "study"),
    [("marshall-mlp", "workload", "arithmetic"), ("its-simplenet", "attention", "videos")],
)
def test_a_papers_model_is_served_by_name_and_its_card_is_complete(name, state, study):
    model = load_model(name)
    (data,) = model.card.training_data
    assert data.name == study
    assert data.credit and data.licence and model.card.limits
    accuracy = model.card.results[0]
    assert accuracy.protocol == "unseen people"
    assert accuracy.interval[0] < accuracy.value < accuracy.interval[1]

    messages = Engine([model], Settings(hop_s=5)).push(viewing(0, 21, 60, fixation_s=1))
    estimates = [message["states"][state] for message in messages if message["type"] == "state"]
    assert [estimate["reason"] for estimate in estimates] == ["warming_up", None, None, None]
    assert len({estimate["score"] for estimate in estimates}) == 4
