import pytest

from tabstudio.table.edits import Edit, merge_edits


def test_a_later_edit_wins_where_it_says_anything():
    earlier = {"age": Edit("number", "Age", True, ("-1",)), "city": Edit(description="Home town")}
    later = {"age": Edit(description="", included=False), "paid": Edit(kind="number")}
    assert merge_edits(earlier, later) == {
        "age": Edit("number", "", False, ("-1",)),
        "city": Edit(description="Home town"),
        "paid": Edit(kind="number"),
    }


@pytest.mark.parametrize("edit", [Edit(), Edit(description="", included=True, missing=())])
def test_an_edit_of_defaults_is_empty(edit):
    assert edit.is_empty


@pytest.mark.parametrize(
    "edit", [Edit(kind="label"), Edit(description="Age"), Edit(included=False), Edit(missing=("-1",))]
)
def test_any_other_edit_is_not_empty(edit):
    assert not edit.is_empty
