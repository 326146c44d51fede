import pytest

from gazestate_models.sittings.trials import in_order


@pytest.mark.parametrize(
    "order", [("Low", "High"), ("easy", "medium", "hard"), ("2back", "10back"), ("alert", "tired")]
)
def test_labels_come_in_their_natural_order(order):
    assert in_order(set(order)) == order
    assert in_order(set(order), order[::-1]) == order[::-1]
