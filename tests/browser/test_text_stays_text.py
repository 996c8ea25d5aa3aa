from tabstudio import Finetuning, Pretraining, Searching
from tabstudio.explaining.settings import Reasoning, Scenario
from tabstudio.model.settings import Evaluation
from tabstudio.sources.samples import orders
from tabstudio.table.edits import Edit
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.features import SearchFeatures, TryFeature
from tabstudio.tasks.filling import FindSurprises, Impute
from tabstudio.tasks.predicting import Predict
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.tasks.training import PretrainAndExplore
from tabstudio.tasks.what_if import WhatIf
from tabstudio.workspace.synthesizing import prepared
from tabstudio.workspace.table_tasks import RefreshRules

# These point at a closed loopback port under another name, so even a failing test sends nothing off this machine.
MARKUP = (
    "![p](http://localhost:9/p.png) <img src='http://localhost:9/q.png'> <a href='http://localhost:9'>l</a> **b** %{x}"
)


def test_every_tab_of_every_page_shows_markup_as_text(studio, finished):
    rows = orders(300).drop(columns=["express", "category"]).rename(columns=lambda name: f"{name} 列 {MARKUP}")
    rows = rows.replace({"Paris": MARKUP, "France": f"={MARKUP}", "yes": MARKUP})
    workspace, target, short = studio.workspace, rows.columns[-1], Pretraining(encoder="none", epochs=20)
    table = workspace.tables.add(rows, MARKUP, edits={name: Edit(description=f"{name}!") for name in rows})
    cells = table.cells
    _, model = (
        finished(PretrainAndExplore(table=cells, settings=short, cross_fit=False), table).result.model for _ in range(2)
    )
    quickly = {"finetuning": Finetuning(tuning_epochs=2), "evaluation": Evaluation(cross_fit=False)}
    tuned = finished(Evaluate(table=cells, target=target, pretraining=short, **quickly), table).result.model
    city = next(name for name in rows if name.startswith("city"))
    for task in (
        Predict(table=cells, model=tuned, keep_columns=True, reasoning=Reasoning(reasons=9)),
        WhatIf(table=cells, model=tuned, target=target, scenario=Scenario(set=(f"{city} = {MARKUP}",))),
        RefreshRules(table=cells),
        Impute(table=cells, model=model),
        FindSurprises(table=cells, model=model),
        SearchFeatures(table=cells, target=rows.columns[-2], settings=Searching(depth=1)),
        TryFeature(table=cells, target=rows.columns[-2], operator="times", columns=tuple(rows.columns[-4:-2])),
    ):
        finished(task, table)
    task, files = prepared(workspace, table, Synthesize(table=cells))
    finished(task, table, files)

    def check():
        assert studio.page.locator(".ts-bad").all_inner_texts() == []
        assert studio.page.locator("img[src*='localhost:9'], a[*|href*='localhost:9']").count() == 0

    studio.open()
    studio.see(f"{MARKUP} has 300 rows")
    for title in ("Data", "Columns", "Pretrain", "Relations", "Permutation lab", "Predict", "Features", "Synthesize"):
        studio.go(title)
        check()
        for name in reversed(studio.page.get_by_role("tab").filter(visible=True).all_inner_texts()[1:]):
            studio.click(name, "tab")
            check()
            if name == "Validation":
                studio.see("0 left broken")
