import io
import zipfile
from dataclasses import replace

import numpy as np

from tabstudio.rules.labels import Labels
from tabstudio.rules.ranges import Range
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


def test_a_found_rule_that_is_saved_as_ones_own_goes_into_a_private_fit_only_if_it_is_called_public(app, workspace):
    table = workspace.tables.add(orders(300)[["city", "price"]], "shop")
    app.open("synthesize").find("Privacy", ["radio"]).set_value("differential")
    app.run().click("Generate")
    cities, other = sorted(table.rules().enabled, key=lambda rule: not isinstance(rule, Labels))[:2]
    table.swap_rule(other, replace(other, enabled=False))
    assert "spends nothing" in app.run().text and "rules have changed" not in app.text

    table.write_rule(replace(cities, found=False), cities)
    assert str(cities) in app.run().text and "is not protected" in app.text and app.button("Generate").disabled
    app.set("These rules are public: I know them without looking at the rows", True)
    assert not app.button("Generate").disabled
    table.write_rule(Range(column="price", low="0", high="999"))
    assert app.run().button("Generate").disabled
