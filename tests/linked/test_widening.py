import pytest

import tabstudio as ts
from tabstudio.linked.widening import widen

FILES = {
    "regions": "id,name\n1,north\n2,south\n3,west",
    "teams": "id,region_id,founded_year,budget\n1,1,1990,10.1\n2,1,2001,20.2\n3,2,1975,\n4,,1980,5.5",
    "games": "id,home_team_id,away_team_id,fee,sold_out\n1,1,2,3,1\n2,1,3,4,1\n3,3,9,5,0\n4,2,1,6,0\n5,,1,7,1",
}


@pytest.fixture(scope="module")
def widened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("league")
    for name, text in FILES.items():
        (folder / f"{name}.csv").write_text(text)
    database = ts.read_database(folder)
    return lambda *more: widen(database, ts.find_links(database), *more).text_rows().fillna("").to_dict("list")


def test_each_route_up_gives_its_own_columns_and_blanks_where_there_is_no_parent(widened):
    games = widened("games")
    assert games["teams of home_team_id.founded_year"] == ["1990", "1990", "1975", "2001", ""]
    assert games["regions of away_team_id.name"] == ["north", "south", "", "north", "north"]


def test_children_and_their_children_give_counts_and_the_sums_of_amounts_alone(widened):
    regions = widened("regions")
    assert [name for name in regions if name.startswith("teams.")] == ["teams.count", "teams.budget sum"]
    assert regions["teams.count"] == ["2", "1", "0"]
    assert regions["teams.budget sum"] == ["30.3", "", "0"]
    assert regions["games by home_team_id.fee sum"] == ["13", "5", "0"]
    assert regions["games by home_team_id.sold_out sum"] == ["2", "0", "0"]


def test_only_relatives_can_be_chosen(widened):
    assert list(widened("teams", ["regions"])) == ["id", "region_id", "founded_year", "budget", "regions.name"]
    with pytest.raises(ts.InputError, match="neither above nor below"):
        widened("teams", ["teams"])
