from tabstudio import Drawing, Finetuning, Fitting, Imputing, Pretraining, Searching
from tabstudio.model.settings import Evaluation
from tabstudio.sources.samples import orders
from tabstudio.table.edits import Edit
from tabstudio.workspace import jobs

# These point at a closed loopback port under another name, so even a failing test sends nothing off this machine.
MARKUP = (
    "![p](http://localhost:9/p.png) <img src='http://localhost:9/q.png'> <a href='http://localhost:9'>l</a> **b** %{x}"
)


def test_every_tab_of_every_page_shows_markup_as_text(studio, finished):
    rows = orders(300).drop(columns=["express", "category"]).rename(columns=lambda name: f"{name} 列 {MARKUP}")
    rows = rows.replace({"Paris": MARKUP, "France": f"={MARKUP}", "yes": MARKUP})
    workspace, target, short = studio.workspace, rows.columns[-1], Pretraining(encoder="none", epochs=20)
    table = workspace.tables.add(rows, MARKUP, edits={name: Edit(description=f"{name}!") for name in rows})
    _, model = (finished(jobs.Pretrain(short), table) for _ in range(2))
    for job in (
        jobs.FindRules(),
        jobs.Evaluate(target, short, Finetuning(tuning_epochs=2), Evaluation()),
        jobs.Impute(model.id, Imputing()),
        jobs.Surprises(model.id),
        jobs.SearchFeatures(rows.columns[-2], Searching(depth=1)),
        jobs.TryFeature(rows.columns[-2], Searching(), "times", tuple(rows.columns[-4:-2])),
        jobs.Synthesize(Fitting(), Drawing()),
    ):
        finished(job, table)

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
