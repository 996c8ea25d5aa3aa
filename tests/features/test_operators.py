import pytest

from tabstudio import Column
from tabstudio.features.operators import OPERATORS

COLUMNS = [Column("price", "number"), Column("city", "label"), Column("placed", "date"), Column("total", "number")]


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        ("frequency", [["price", "city", "placed"]]),
        ("group mean", [["price"], ["price", "city", "placed"]]),
        ("days between", [["placed"], ["placed"]]),
    ],
)
def test_each_input_lists_the_columns_that_suit_it_but_never_the_target(operator, expected):
    assert OPERATORS[operator].suitable_columns(COLUMNS, target="total") == expected
