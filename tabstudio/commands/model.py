"""Commands that train the masked model, or use one."""

import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import tabstudio
from tabstudio.commands.call import Call, edits_from, learning_rows, print_json, say
from tabstudio.errors import InputError
from tabstudio.model.settings import Evaluation, Finetuning, Imputing, Pretraining
from tabstudio.sources.loading import load
from tabstudio.sources.reading import Reading
from tabstudio.table.table import Table
from tabstudio.wording import counted, unused_name


def pretrain(call: Call) -> None:
    out, settings = call.args.out, call.settings(Pretraining)
    storage.check_replaceable(out, "model.json")
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    tabstudio.pretrain(call.table(), settings, progress=call.progress, checkpoint=checkpoint).save(out)
    shutil.rmtree(checkpoint)


def together(call: Call) -> None:
    from tabstudio.model.base import CARD

    storage.check_replaceable(call.args.out, CARD)
    tables = {call.args.file.name: call.table()}
    for file, *described in call.args.others:
        if described[1:]:
            raise InputError("--with takes one file, and at most one JSON of its columns. Repeat it for each table.")
        source = load(Path(file), call.settings(Reading), edits_from(described[0]) if described else {})
        say(*source.schema.notes)
        tables[unused_name(Path(file).name, tables)] = learning_rows(source)
    tabstudio.pretrain_together(tables, call.settings(Pretraining), progress=call.progress).save(call.args.out)


def finetune(call: Call) -> None:
    storage.check_replaceable(call.args.out, "model.json")
    model = tabstudio.load_model(call.args.model)
    tuned = tabstudio.finetune(
        model, call.table(model.columns), call.args.target, call.settings(Finetuning), progress=call.progress
    )
    tuned.save(call.args.out)


def evaluate(call: Call) -> None:
    """As a job in a workspace of its own, because it needs both torch and LightGBM."""
    from tabstudio.model.scoring import Comparison
    from tabstudio.workspace.jobs import Evaluate
    from tabstudio.workspace.workspace import Workspace

    job = Evaluate(call.args.target, call.settings(Pretraining), call.settings(Finetuning), call.settings(Evaluation))
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        table = workspace.tables.add(call.args.file, "table", call.settings(Reading), call.edits())
        say(*table.info.schema.notes)
        run = workspace.start(job, table, cluster=call.args.ray)
        try:
            while (state := run.state()).is_active:
                call.progress(state.done, state.stage)
                time.sleep(0.3)
        finally:
            run.cancel()
        if state.status != "done":
            raise InputError(state.message)
        comparison = run.get("comparison", Comparison)
    if call.args.json:
        return print_json(comparison)
    print(comparison.verdict, pd.DataFrame(comparison.scores).T.to_string(na_rep=""), sep="\n")


def predict(call: Call) -> None:
    model = tabstudio.load_model(call.args.model)
    source, target = call.source(model.columns), call.args.target or model.info.target
    if absent := set(model.names) - {column.name for column in source.schema.columns} - {target}:
        say(f"Predicting without {', '.join(sorted(absent))}, which the file does not have.")
    call.write(tabstudio.predict(model, batch, target) for batch in source.batches())


def impute(call: Call) -> None:
    from tabstudio.model.inference import impute_batches

    model, counts = tabstudio.load_model(call.args.model), Counter[str]()

    def filled() -> Iterator[Table]:
        for imputed in impute_batches(model, call.source(model.columns).batches(), call.settings(Imputing)):
            counts.update(imputed.filled.sum().to_dict())
            yield imputed.table

    call.write(filled(), as_read=True)
    say(*(f'Filled {counted(count, "cell")} in "{name}".' for name, count in counts.items() if count))


def surprises(call: Call) -> None:
    from tabstudio.model.inference import surprises_in_batches

    if call.args.top < 1:
        raise InputError(f"--top must be at least 1, not {call.args.top}.")
    model = tabstudio.load_model(call.args.model)
    source = call.source(model.columns)
    call.write(surprises_in_batches(model, source.batches(), source.schema.size, call.args.top, call.progress))


def relations(call: Call) -> None:
    from tabstudio.relations.matrices import alerts, sentences

    model = tabstudio.load_model(call.args.model)
    table = call.table(model.columns)
    found = tabstudio.measure_relations(model, table, progress=call.progress)
    if call.args.json:
        return print_json(found.over(table.names))
    print(
        *sentences(found, 15),
        *(f"{kind}: {text}" for kind, text in alerts(found)),
        "Dependence is not causation.",
        sep="\n",
    )
