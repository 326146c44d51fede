import pytest

from gazestate_drivers.errors import GazestateError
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
    as_saved = ("2.5E-01", "\N{MINUS SIGN}5", "#DIV/0!", "a\N{COMBINING DIAERESIS}", "3E2")
    assert [*map(level_of, as_saved)] == ["0.25", "-5", "", "ä", "3E2"]


@pytest.mark.parametrize("labels", [{"easy", "Easy"}, {"easy", "easy."}, {"2", "(5)"}])
def test_labels_that_a_slip_may_have_made_are_refused(labels):
    with pytest.raises(GazestateError, match=r"Spell them alike|negative number"):
        in_order(labels)
