import numpy as np
import pandas as pd
import pytest

from tabstudio import InputError, Searching, read
from tabstudio.tasks.splitting import propose_split, split_remarks, with_timeline
from tests.features.test_history import visits


def walk(times, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"when": times, "x": rng.normal(size=len(times)), "y": rng.normal(size=len(times)).cumsum()})


DAYS = pd.date_range("2023-01-01", periods=200)
IRREGULAR = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.sort(np.random.default_rng(0).integers(0, 10**7, 300)), "s")
SHOPS = pd.concat(
    walk(DAYS, seed).assign(shop=shop, item=item) for seed, (shop, item) in enumerate(["ax", "ay", "bx", "by"])
)


@pytest.mark.parametrize(
    ("rows", "target", "expected"),
    [
        (visits(60), "spent", ("group", "customer_id")),
        (walk(DAYS), "y", ("time", "when")),
        (SHOPS, "y", ("time", "when")),
        (walk(IRREGULAR), "y", ("time", "when")),
        (walk(IRREGULAR), "x", None),
        (walk(IRREGULAR).rename(columns={"when": "date of birth"}), "y", None),
        (walk(DAYS), "when", None),
    ],
    ids=["customers", "series", "several series", "events that drift", "events that do not", "birthdays", "the time"],
)
def test_a_split_is_proposed_where_a_random_one_flatters(rows, target, expected):
    proposed = propose_split(read(rows), target)
    assert (proposed and (proposed.split, proposed.by)) == expected


def test_a_command_remarks_only_on_a_random_split():
    table = read(visits(60))
    (remark,) = split_remarks(table, "spent", "random")
    assert "flatters the score" in remark and "--split group --by customer_id" in remark
    assert split_remarks(table, "spent", "time") == []


def test_the_entity_and_the_time_are_found_unless_they_are_given():
    def timeline(rows, **given):
        settings = with_timeline(Searching(earlier_rows=True, **given), read(rows))
        return settings.entity, settings.time

    assert timeline(visits(60)) == (("customer_id",), "day")
    assert timeline(visits(60), entity="none") == (("none",), "day")
    assert timeline(visits(60), time="balance") == (("customer_id",), "balance")
    assert timeline(walk(DAYS)) == (("none",), "when")
    assert timeline(SHOPS) == (("shop", "item"), "when")
    with pytest.raises(InputError, match="--time"):
        timeline(walk(DAYS).drop(columns="when"))
