import io
import zipfile

import numpy as np

from tabstudio.sources.samples import orders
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


def test_the_third_level_keeps_a_total_and_never_starts_from_the_real_number_of_rows(app, workspace, cli):
    table = workspace.tables.add(orders(300)[["city", "price"]], "shop")
    app.open("synthesize").set("Engine", "copula").click("Generate")
    app.find("Privacy", ["radio"]).set_value("differential")
    assert "too small for epsilon 1" in app.run().text and "Nothing has been spent" in app.text
    assert "made at the standard level" in app.text and app.find("Rows").value is None

    assert "Differentially private" in app.click("Generate").text and "Outside the guarantee" in app.text
    assert "spends nothing" in app.text and "Stale" not in app.text
    assert b"detector" not in app.download("Download the report")
    assert b"Outside the guarantee" in app.download("Report with real figures, not to send")
    assert "fit/measurements.json" in zipfile.ZipFile(io.BytesIO(app.download("Download the fit"))).namelist()
    assert "--epsilon 1.0" in app.command() and "--rows" not in app.command()
    assert "epsilon 1 and delta 1e-06, in 1 fit" in app.click("Generate").text

    assert "brings epsilon to 3" in app.set("Epsilon", 2.0).text and "made with epsilon 1" in app.text
    app.click("Generate")
    for run in workspace.runs(table, Synthesize):
        run.remove()
    assert "epsilon 3 and delta 2e-06, in 2 fits" in app.run().text
