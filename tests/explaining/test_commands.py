import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabstudio.tasks import running
from tests.shapes import subscribers

MARKUP = "<script>alert(1)</script>"


def rows_of(printed, **how):
    return pd.read_csv(io.StringIO(printed.out), **how)


def test_a_ranked_list_has_ids_flags_and_reasons(succeeds, files):
    plain = rows_of(succeeds("predict new.csv --model m"))
    assert list(plain) == ["prediction", "p_no", "p_yes"]
    printed = succeeds(
        "predict new.csv --model m --keep-ids --top 70 --where 'age < 60' --false-alarm-cost 1 --miss-cost 3",
        "--reasons=1",
    )
    ranked, young = rows_of(printed), plain["p_yes"][files["age"].astype(int) < 60]
    assert list(ranked) == [
        "rank",
        "row",
        "customer id",
        *plain,
        "flagged",
        "baseline",
        "reason_1",
        "effect_1",
        "other_effects",
    ]
    np.testing.assert_allclose(ranked["p_yes"], young.nlargest(70), atol=1e-5)
    np.testing.assert_allclose(ranked["p_yes"], plain["p_yes"][ranked["row"] - 1], atol=1e-5)
    np.testing.assert_allclose(ranked["baseline"] + ranked["effect_1"] + ranked["other_effects"], ranked["p_yes"], 1e-4)
    assert ranked["customer id"].tolist() == files["customer id"][ranked["row"] - 1].tolist()
    assert ranked["flagged"].eq("yes").equals(ranked["p_yes"] >= 0.25)
    assert f"25.0% flags {ranked['flagged'].eq('yes').sum()} of them" in printed.said and "drifted" not in printed.said


def test_unreadable_cells_and_unseen_labels_are_counted_and_kept(succeeds, files):
    files.loc[[3, 9], "fee"] = ["on request", "=1+1"]
    files.loc[[4, 5], "fee"] = ["$20.50", "n/a"]
    files.loc[[5, 6, 7], "region"] = ["abroad", "abroad", "NORTH"]
    files.to_csv("new.csv", index=False)
    printed = succeeds("predict new.csv --model m --keep-columns")
    assert (
        'Could not read 2 cells of "fee", and predicted as for a blank: "on request", "=1+1" in rows 4, 10'
        in printed.said
    )
    assert 'never saw the label in 2 cells of "region", and predicted without it: "abroad" in rows 6, 7' in printed.said
    kept = rows_of(printed, dtype=str, keep_default_na=False)[list(files)]
    pd.testing.assert_frame_equal(kept, files.replace("=1+1", "'=1+1"))
    succeeds("predict new.csv --model m --keep-columns --out kept.parquet")
    typed = pd.read_parquet("kept.parquet")
    assert (typed["fee"][3], typed["region"][7], typed["age"][0]) == ("on request", "NORTH", int(files["age"][0]))


def test_only_the_columns_that_drifted_are_named(succeeds, files):
    files.loc[:119, ["door", "calls"]] = ["red", None]
    files.assign(age=files["age"].astype(int) + 20).to_csv("new.csv", index=False)
    drifts = dict(re.findall(r'"(\w+)" has drifted: (.*?)\. To', succeeds("predict new.csv --model m").said))
    assert set(drifts) == {"age", "door", "calls"}
    assert drifts["calls"] == "(blank) went from 0% of the rows to 60%" and drifts["door"].startswith("red went from")
    assert drifts["age"].endswith(f"to {files['age'].astype(int).mean() + 20:.1f}")
    files[-4:].to_csv("few.csv", index=False)
    assert "drifted" not in succeeds("predict few.csv --model m").said


def test_a_what_if_changes_its_group_alone_and_says_what_it_is(succeeds, files):
    printed = succeeds("whatif new.csv --model m --where 'contract = monthly' --set 'contract = yearly'")
    rows, is_monthly = rows_of(printed), files["contract"] == "monthly"
    assert rows["customer id"].tolist() == files["customer id"][is_monthly].tolist()
    files.assign(contract="yearly").to_csv("yearly.csv", index=False)
    for when, name in (("before", "new.csv"), ("after", "yearly.csv")):
        expected = rows_of(succeeds(f"predict {name} --model m"))["p_yes"][is_monthly]
        np.testing.assert_allclose(rows[when], expected, atol=1e-5)
    assert f"from {rows['before'].mean():.1%} to {rows['after'].mean():.1%}" in printed.said
    assert rows["change"].mean() < -0.4 and "not a cause" in printed.said and "unlike" not in printed.said


@pytest.mark.parametrize(
    ("change", "why"),
    [("--shift 'age +100'", "age is outside its real range"), ("--set 'fee = 35'", "such a fee with such a plan")],
)
def test_a_what_if_warns_of_rows_unlike_any_real_one(succeeds, files, change, why):
    printed = succeeds(f"whatif new.csv --model m --where 'plan = basic' {change}")
    rows = rows_of(printed)
    assert (
        rows["unlike_real_rows"].str.contains(why).all()
        and f"makes {len(rows)} of the {len(rows)} rows" in printed.said
    )


def test_a_shift_by_a_share_is_not_rounded_away(succeeds, files):
    rows = rows_of(succeeds("whatif new.csv --model m --shift 'calls -10%'"))
    np.testing.assert_allclose(rows["calls after"], 0.9 * files["calls"].astype(int))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict --label maybe", "It has no, yes"),
        ("predict --target fee --threshold 0.5", "needs a target of labels"),
        ("predict --target plan --threshold 0.5", "pass --label"),
        ("predict --miss-cost 3", "Give both costs"),
        ("predict --where 'age > 200'", "no row where age > 200"),
        ("whatif", "Name a change"),
        ("whatif --set 'plan = gold'", 'never saw "gold"'),
        ("whatif --shift 'plan +1'", "cannot be shifted"),
        ("whatif --set 'customer id = C1'", "did not learn"),
        ("whatif --target fee --set 'fee = 1'", "is the column to predict"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_way_out(refused, files, line, message):
    assert message in refused(line, "new.csv", "--model", "m")


def assert_offline(page):
    assert MARKUP not in page and "&lt;script&gt;" in page
    assert not re.search(r"<script|<link|<img|src=|href=|url\(|https?:", page)


def test_a_small_table_is_scored_on_all_its_rows_and_reported(succeeds, monkeypatch):
    monkeypatch.setattr(running, "_run_apart", running.run_step)  # which spares the later step its imports
    rows = subscribers(np.random.default_rng(0), 150)[["customer id", "contract", "churned"]]
    rows = rows.assign(email=[f"agent{n % 3}@example.org" for n in range(150)]).replace("monthly", MARKUP)
    rows.to_csv("t.csv", index=False)
    line = "evaluate t.csv --target churned --encoder none --epochs 1 --tuning-epochs 8 --threshold 0.3"
    printed = succeeds(line, "--json", "--report", "r.html")
    found, page = json.loads(printed.out), Path("r.html").read_text()
    low, high = found["intervals"]["Model"]["AUC"]
    assert (found["rows"], found["folds"]) == (150, 5) and 0.6 < low < found["scores"]["Model"]["AUC"] < high
    assert found["flagging"]["positives"] == (rows["churned"] == "yes").sum()
    assert found["drivers"]["columns"][0]["raises"].startswith(f"contract = {MARKUP}")
    assert_offline(page)
    for part in (
        "at random were held out",
        "What matters",
        "Calibration",
        "Where it does worst",
        "threshold of 30.0%",
        "no row of",
    ):
        assert part in page
    assert "example.org" not in page and "C000" not in page and "no row of" in printed.said


def test_the_relations_report_names_columns_and_no_value(succeeds):
    rows = subscribers(np.random.default_rng(0), 300)[["plan", "fee", "door"]].rename(columns={"fee": MARKUP})
    rows.to_csv("t.csv", index=False)
    succeeds("pretrain t.csv --encoder none --epochs 10 --out m")
    succeeds("relations t.csv --model m --no-cross-fit --report r.html")
    page = Path("r.html").read_text()
    assert_offline(page)
    assert "of the uncertainty about plan" in page and "Measured on 30 rows" in page and "premium" not in page
