import pytest

from gazestate_models.sittings.trials import in_order, level_of


@pytest.mark.parametrize(
    "order",
    [
        ("-10", "-5", "0.25", "0.5", "2", "none"),
        ("Low", "High"),
        ("easy", "medium", "hard"),
        ("2back", "10back"),
        ("alert", "tired"),
    ],
)
def test_labels_come_in_their_natural_order(order):
    assert in_order(set(order)) == order
    assert in_order(set(order), order[::-1]) == order[::-1]


def test_a_number_has_one_spelling():
    spellings = ("2", "2.0", " 2,00", "100.0", "-0.0", ".50", "007", "NA", "none")
    assert [*map(level_of, spellings)] == ["2", "2", "2", "100", "0", "0.5", "007", "", "none"]
