import numpy as np

from tabstudio.tasks.inputs import Upload
from tabstudio.tasks.synthesizing import Synthesize
from tests import shapes


def test_the_page_says_what_will_happen_asks_where_unsure_and_has_one_choice_of_level(app, workspace):
    rows = shapes.a_label_of_one_person(np.random.default_rng(0), 400)
    rows["xref"] = [f"{n % 30:04d}ab{n % 30}" for n in range(400)]
    table = workspace.tables.add(Upload("pupils.csv", rows.to_csv(index=False).encode()), "pupils")
    workspace.remember_table(table.id)

    def happens():
        return app.test.dataframe[0].value.set_index("Column")["In the synthetic table"]

    assert "Is xref private?" in app.open("synthesize").text and "the same pupil id" in app.text
    assert happens()["pupil id"].startswith("New values") and "fewer than five subjects" in happens()["language"]
    assert "Is xref private?" not in app.click("No, it is no secret").text and happens()["xref"] == "Real labels."
    app.find("Privacy", ["radio"]).set_value("strict")
    assert "1 rare one pooled" in (app.run() and happens()["language"])
    app.set("Engine", "copula").set("Sensitive column", "language").click("Generate")
    (run,) = workspace.runs(table, Synthesize)
    assert "Velmari" not in set(run.result.rows.table().rows["language"]) and run.result.report.evidence.attribute
    assert {"--privacy", "strict", "--sensitive"} <= {part for word in run.command().words for part in word.split("=")}
    app.find("Privacy", ["radio"]).set_value("standard")
    assert "made at the strict level" in app.run().text
