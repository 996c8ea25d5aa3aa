"""Write one of each stored thing in the present format, for `test_formats.py`: python -m tests.write_fixtures"""

import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch
import transformers

import tabstudio as ts
from tabstudio import hub
from tabstudio.explaining.settings import Reasoning, Scenario, Selection
from tabstudio.invention import drafting
from tabstudio.rules.orders import Order
from tabstudio.rules.ruleset import Rules
from tabstudio.sources.samples import orders
from tabstudio.storage.formats import SPENT, VERSION
from tabstudio.table.edits import Edit
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.features import SearchFeatures, TryFeature
from tabstudio.tasks.filling import FindSurprises, Impute
from tabstudio.tasks.inputs import TableFile, Upload
from tabstudio.tasks.inventing import DraftSchema, Invent
from tabstudio.tasks.predicting import Predict
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.tasks.synthesizing_databases import SynthesizeDatabase
from tabstudio.tasks.tables import Describe
from tabstudio.tasks.training import PretrainAndExplore, PretrainTogether
from tabstudio.tasks.what_if import WhatIf
from tabstudio.workspace import worker
from tabstudio.workspace.databases import StoredDatabase
from tabstudio.workspace.runs import Run
from tabstudio.workspace.synthesizing import prepared
from tabstudio.workspace.table_tasks import RefreshRules
from tabstudio.workspace.workspace import Workspace
from tests import histories
from tests.small_shop import shop_tables
from tests.synthesis.test_mixture import ring

FIRST = Path(__file__).with_name("format_1")
SHORT = ts.Pretraining(encoder="none", epochs=4, device="cpu")
ENDLESS = ts.Pretraining(encoder="none", epochs=40, device="cpu")
SMALLEST = ts.Asking(language_model="HuggingFaceTB/SmolLM2-135M-Instruct")
ACROSS_ROWS = (histories.orders_with_lines, histories.ledger, histories.tickets, histories.journals)
TINY = "tiny"  # a language model that takes up no room


class StopsEarly(worker.ProgressOnDisk):
    def __call__(self, done, stage, /, **figures):
        super().__call__(done, stage, **figures)
        if done > 0.4 and getattr(self.run.task, "settings", None) == ENDLESS:
            raise KeyboardInterrupt


def launch_here(run):
    run.update(status="cancelled")
    with suppress(KeyboardInterrupt):
        if all(worker.work(run, number) for number in range(len(run.task.steps()))):
            run.update(status="done", done=1)


def write_tiny_model():
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_layer=1, n_embd=8, n_head=1, n_positions=128)
    transformers.GPT2LMHeadModel(config).save_pretrained(TINY)
    transformers.AutoTokenizer.from_pretrained(hub.fetch("distilbert/distilgpt2")).save_pretrained(TINY)


def write_workspace():
    workspace = Workspace("every_task")
    rows = orders(120)[["order", "city", "country", "quantity", "price", "total", "returned"]]
    rows.loc[::9, "returned"] = None
    rows["note"] = [f"Parcel {n} left at the {('door', 'desk', 'gate')[n % 3]} on request" for n in range(120)]
    upload = Upload("shop.csv", rows.to_csv(index=False).encode())
    table = workspace.tables.add(upload, "shop", edits={"price": Edit(description="Price of one item")})
    workspace.remember_table(table.id)
    cells, new_rows = table.cells, Path("new_rows.csv")

    def start(kind, files=None, **fields):
        return workspace.start(kind(**{"table": cells} | fields), table, files)

    start(RefreshRules)
    model = start(PretrainAndExplore, settings=SHORT).result.model
    tuned = start(Evaluate, target="price", pretraining=SHORT, finetuning=ts.Finetuning(tuning_epochs=2)).result.model
    start(Predict, {new_rows: b"city,quantity\nLyon,2\n"}, table=TableFile(new_rows), model=tuned, keep_columns=True)
    start(Predict, model=tuned, keep_ids=True, selection=Selection(top=5), reasoning=Reasoning(reasons=2))
    start(WhatIf, model=tuned, scenario=Scenario(shift=("quantity +90",)))
    start(Impute, model=model)
    start(FindSurprises, model=model)
    start(TryFeature, target="total", operator="times", columns=("quantity", "price"))
    start(SearchFeatures, target="total", settings=ts.Searching(depth=1))
    start(SearchFeatures, target="order")  # fails
    start(Describe, settings=SMALLEST)
    start(PretrainAndExplore, settings=ENDLESS)
    copula = ts.Fitting(engine="copula", language_model=TINY, epochs=1)
    for partial, write_text in ((Upload("part.csv", b"city,price\nLyon,9.5\nGraz,\n"), False), (None, True)):
        task, files = prepared(
            workspace, table, Synthesize(table=cells, fitting=copula, write_text=write_text), partial
        )
        workspace.start(task, table, files)
    workspace.start(PretrainTogether(table=cells, others=(cells,), settings=ts.Pretraining(epochs=1)), None)
    workspace.start(DraftSchema(about="orders of a bookshop", settings=SMALLEST), None)
    outline = ts.load_outline(FIRST / "schema.json")
    workspace.start(Invent(outline=outline, rows=15, settings=ts.Asking(language_model="none")), None)
    outline.save("schema.json")


def write_database():
    workspace = Workspace("with_database")
    uploads = [Upload(f"{name}.csv", rows.to_csv(index=False).encode()) for name, rows in shop_tables().items()]
    stored = workspace.databases.add(uploads, ts.Reading(), StoredDatabase.read)
    stored = stored.keep_links(ts.find_links(stored.read())).keep_role("customers", "segment", "plain")
    task = SynthesizeDatabase(table=stored.source, fitting=ts.Fitting(engine="copula"), report=Path("report.html"))
    task, files = stored.prepared(task)
    workspace.start(task, stored, files)


def write_rules_and_fits():
    table = ts.read(FIRST / "orders.csv")
    rules = ts.find_rules(table)
    across = (ts.find_rules(ts.read(make())).rules for make in ACROSS_ROWS)
    rules = replace(rules, rules=(*rules.rules, *(rule for found in across for rule in found if rule.spans_rows)))
    rules.save("every_rule.json")
    Path("every_rule.txt").write_text("".join(f"{rule}\n" for rule in rules.rules))
    Path("fits").mkdir()
    for engine in ("trees", "copula", "neural", "language"):
        settings = ts.Fitting(engine=engine, encoder="none", epochs=2, language_model=TINY, device="cpu")
        synthesizer = ts.fit_synthesizer(table, settings)
        synthesizer.save(f"fits/{engine}")
        if engine in ("trees", "copula"):
            ts.write(ts.synthesize(synthesizer, ts.Drawing(rows=20)), f"fits/{engine}.csv", as_read=True)


def write_pretrained_fit():
    """Without times, which an engine draws in parts that a model does not know."""
    table = ts.read(ts.read(FIRST / "orders.csv").rows[["city", "category", "price"]])
    model = ts.pretrain(table, ts.Pretraining(encoder="none", epochs=1, device="cpu"))
    ts.fit_synthesizer(table, ts.Fitting(engine="neural"), model=model).save("fits/pretrained")


def write_mixture_and_advice():
    table = ts.read(ring(1500))
    synthesizer = ts.fit_synthesizer(table)
    synthesizer.save("fits/mixture")
    ts.write(ts.synthesize(synthesizer, ts.Drawing(rows=20)), "fits/mixture.csv", as_read=True)
    workspace = Workspace("with_advice")
    stored = workspace.tables.add(Upload("ring.csv", ring(1500).to_csv(index=False).encode()), "ring")
    task, files = prepared(workspace, stored, Synthesize(table=stored.cells, fitting=ts.Fitting(engine="copula")))
    workspace.start(task, stored, files)


def write_linked_fits():
    for name, engine, rows in (
        ("ledger", "trees", histories.ledger(14)),
        ("orders", "copula", histories.orders_with_lines(20)),
        ("prices", "trees", histories.prices(40)),
    ):
        synthesizer = ts.fit_synthesizer(ts.read(rows), ts.Fitting(engine=engine))
        synthesizer.save(f"fits/{name}")
        ts.write(ts.synthesize(synthesizer, ts.Drawing(rows=30)), f"fits/{name}.csv", as_read=True)
    workspace = Workspace("with_histories")
    table = workspace.tables.add(
        Upload("lines.csv", histories.orders_with_lines(110).to_csv(index=False).encode()), "lines"
    )
    task, files = prepared(workspace, table, Synthesize(table=table.cells, fitting=ts.Fitting(engine="copula")))
    workspace.start(task, table, files)


def write_private_fit():
    rows = orders(1_500)[["order", "placed", "shipped", "city", "price"]]
    rules = Rules((Order(column="placed", upper="shipped"),))
    fitting = ts.Fitting(epsilon=5)
    workspace = Workspace("with_a_budget")
    table = workspace.tables.add(Upload("shop.csv", rows[:300].to_csv(index=False).encode()), "shop")
    task = Synthesize(table=table.cells, fitting=fitting, spending=table.folder / SPENT.file_name)
    task, files = prepared(workspace, table, task)
    workspace.start(task, table, files)
    synthesizer = ts.fit_synthesizer(ts.read(rows), fitting, rules=rules)
    synthesizer.save("fits/private")
    ts.write(ts.synthesize(synthesizer, ts.Drawing(rows=30)), "fits/private.csv", as_read=True)


def write_model_with_a_start():
    rows = ts.read(orders(120)[["city", "country", "price"]])
    ts.pretrain(rows, SHORT).save("earlier")
    later = ts.read(orders(60, seed=2)[["city", "price"]].rename(columns={"city": "town"}))
    model = ts.pretrain(later, replace(SHORT, start="earlier"))
    model.save("with_a_start")
    predicted = ts.predict(model.start, later, "price")
    ts.write(later.with_column(predicted.column("prediction"), predicted.rows["prediction"]), "with_a_start.csv")
    shutil.rmtree("earlier")


if __name__ == "__main__":
    folder = FIRST.with_name(f"format_{VERSION}")
    folder.mkdir()
    os.chdir(folder)
    Run.launch, worker.ProgressOnDisk, drafting.MAX_FIELDS = launch_here, StopsEarly, 5
    write_tiny_model()
    write_workspace()
    write_database()
    write_rules_and_fits()
    write_pretrained_fit()
    write_mixture_and_advice()
    write_linked_fits()
    write_private_fit()
    write_model_with_a_start()
    shutil.rmtree(TINY)
    for lock in folder.rglob("*.lock"):
        lock.unlink()
