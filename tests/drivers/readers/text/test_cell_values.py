import pytest

from gazestate_drivers.errors import RecordingError
from gazestate_drivers.readers import read_table
from tests.drivers.readers.made import write


def table(tmp_path, content):
    return read_table(write(tmp_path / "a.csv", content), {"start"}.issubset)


@pytest.mark.parametrize(
    "rows",
    [
        'start,end\n900,960\n"1,050","1,110"\n',
        'start,end\n"1,050","1,110"\n',
        "start;end\n900;960\n1,050;1,110\n",
        "start;end\n900;960\n1.050;1.110\n",
        "start\tend\n900\t960.5\n1,050\t1110\n",
    ],
)
def test_a_mark_that_may_group_thousands_is_refused(tmp_path, rows):
    with pytest.raises(RecordingError, match=r"line \d has '1[.,]050' in `start`"):
        table(tmp_path, rows).numbers("start", "end")


@pytest.mark.parametrize(
    "rows",
    [
        "start;end\n1;1,5\n1,050;2\n",
        "start;end\n1;1.5\n1.050;2\n",
        "start\tend\n1,000\t1,500\n1,050\t2,000\n",
        "start,end\n1,1.500\n1.050,2\n",
        'start,end\n1,"1,5"\n"1,050",2\n',
    ],
)
def test_a_mark_is_decimal_where_the_other_cells_show_it(tmp_path, rows):
    assert table(tmp_path, rows).numbers("start", "end").tolist() == [[1, 1.5], [1.05, 2]]


def test_text_keeps_what_can_be_a_condition(tmp_path):
    cells = ["NA", " . ", "none", "-", " '=1 ", ' "a, ""b""" ', '5" disc', '"two\nlines"']
    log = table(tmp_path, "Log\n\nStart,Condition\n\n" + "".join(f"1,{c}\n" for c in cells))
    wanted = [None, None, "none", "-", "=1", 'a, "b"', '5" disc', "two\nlines"]
    assert (log.text("condition").to_list(), log.lines[0]) == (wanted, 5)


def test_a_table_without_rows_or_without_the_header(tmp_path):
    assert table(tmp_path, "start,end").frame().schema.names() == ["start", "end"]
    assert table(tmp_path, "name,age\nAnn,30\n") is None
