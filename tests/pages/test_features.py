import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd

from tabstudio.tasks.inputs import Upload
from tests.features.test_history import visits


def add(workspace, rows):
    rows.to_csv("t.csv", index=False)
    return workspace.tables.add(Upload("t.csv", rows.to_csv(index=False).encode()), "t")


def test_from_proposed_columns_to_sql_over_earlier_rows(app, workspace, succeeds):
    rows = visits(100)
    add(workspace, rows)
    app.open("features")
    assert (app.find("Hold out").value, app.find("Split by").value) == ("group", "customer_id")
    assert "A random split flatters the score" in app.text
    app.set("Use earlier rows", True).set("Order", 1)
    assert (app.find("Entity").value, app.find("Time").value) == (["customer_id"], "day")
    app.click("Search").set("SQL dialect", "sqlite").set("Table name", "visits")
    assert "had no part in the choice" in app.text and "These features need the earlier rows" in app.text
    assert "earlier settings" not in app.text

    widened = pd.read_csv(io.BytesIO(app.download("Download the widened table")))
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv("t.csv").to_sql("visits", database, index=False)
        found = pd.read_sql(app.download("SQL").decode(), database)
    name = "days_since(day by customer_id)"
    pd.testing.assert_series_equal(found[name], widened[name])
    succeeds(app.command())
    pd.testing.assert_frame_equal(pd.read_csv("widened.csv"), widened)

    assert "Hold out by group" in app.set("Hold out", "random").text
    assert "earlier settings" in app.text


def test_predict_starts_from_the_proposed_split_and_its_command_remarks_on_a_random_one(app, workspace, succeeds):
    add(workspace, visits(40))
    app.open("predict")
    assert (app.find("Hold out").value, app.find("Split by").value) == ("group", "customer_id")
    assert "A random split flatters the score" in app.text
    said = succeeds("evaluate t.csv --target spent --encoder none --epochs 1 --no-cross-fit").said
    assert said.count("--split group --by customer_id") == 1


def test_target_encodings_come_with_their_warning(app, workspace, cli):
    rng = np.random.default_rng(0)
    add(workspace, pd.DataFrame({"shop": rng.choice(list("abcd"), 200), "x": rng.random(200), "y": rng.random(200)}))
    app.open("features", features="Build your own").click("Score it")
    assert "must not be applied to the training rows" not in app.text
    app.set("Operator", "target mean").click("Score it")
    assert "must not be applied to the training rows" in app.text


def test_with_no_feature_kept_there_is_no_download(app, workspace, cli):
    add(workspace, pd.DataFrame(np.random.default_rng(0).random((1500, 4)), columns=list("abcy")))
    app.open("features").click("Search")
    assert "none was kept" in app.text and "nothing to download" in app.text
    assert not app.test.main.download_button
