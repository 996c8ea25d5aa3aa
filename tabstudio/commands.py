"""What each command does: read, call the library, write."""

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import pandas as pd

import tabstudio
from tabstudio import storage
from tabstudio.errors import InputError
from tabstudio.features.settings import Searching
from tabstudio.model.settings import Evaluation, Finetuning, Imputing, Pretraining
from tabstudio.options import Settings
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table import export
from tabstudio.table.columns import Column, Table
from tabstudio.table.edits import Edit, decode_edits
from tabstudio.table.profile import profile
from tabstudio.table.reading import Reading, counted
from tabstudio.table.source import Source, load

S = TypeVar("S", bound=Settings)


def say(*lines: object) -> None:
    for line in lines:
        print(line, file=sys.stderr)


class Call:
    """One use of a command. Outputs are checked first, so that a slip does not cost the work."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.args, self._said = arguments, ("", 0.0)
        if "no_escape" in arguments and arguments.out:
            export.check_format(arguments.out)
        outputs = ("out", "report", "sql", "save", *["recipe"] * (arguments.command == "features"))
        for path in filter(None, (getattr(arguments, name, None) for name in outputs)):
            if not path.parent.is_dir():
                raise InputError(f"The folder {path.parent} does not exist.")
            if path.resolve() == arguments.file.resolve():
                raise InputError(f"{path} is the file being read. Choose another name for the output.")

    def settings(self, kind: type[S]) -> S:
        given = {option.name: getattr(self.args, option.name) for option in kind.options() if option.name in self.args}
        return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in given.items()})

    def edits(self) -> dict[str, Edit]:
        edits: dict[str, Edit] = {}
        for given in map(str, filter(None, (self.args.columns, getattr(self.args, "describe", None)))):
            for name, edit in decode_edits(
                given.encode() if given.lstrip().startswith("{") else Path(given).read_bytes()
            ).items():
                edits[name] = Edit(
                    **vars(edits.get(name, edit)) | {k: v for k, v in vars(edit).items() if v is not None}
                )
        return edits

    def source(self, like: Sequence[Column] = ()) -> Source:
        source = load(self.args.file, self.settings(Reading), self.edits(), like)
        say(*source.schema.notes)
        return source

    def table(self, like: Sequence[Column] = ()) -> Table:
        return self.source(like).table()

    def progress(self, done: float, stage: str, /, **figures: float) -> None:
        if stage != self._said[0] or time.monotonic() - self._said[1] > 5:
            self._said = stage, time.monotonic()
            say(f"{done:4.0%} {stage}")

    def write(self, tables: Table | Iterable[Table], as_read: bool = False) -> None:
        if escaped := export.write(tables, self.args.out, escape=not self.args.no_escape, as_read=as_read):
            say(f"Put an apostrophe before {counted(escaped, 'cell')} that a spreadsheet would run. (--no-escape)")


def _write_text(path: Path, text: str) -> None:
    with storage.replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _print_json(content: object) -> None:
    print(json.dumps(content, default=storage.plain))


def inspect(call: Call) -> None:
    source = call.source()
    if call.args.out:
        call.write(source.batches())
    profiles, size = profile(source), source.schema.size
    say(*(f"Not read ({row.why}): {row.text[:200]}" for row in source.set_aside(20).itertuples()))
    if call.args.json:
        return _print_json({"rows": size, "columns": profiles, "notes": list(map(str, source.schema.notes))})
    print(f"{counted(size, 'row')}, {counted(len(profiles), 'column')}")
    lines = [(p.name, p.kind, p.blanks, p.distinct, p.summary[:50], "; ".join(p.warnings)) for p in profiles]
    print(
        pd.DataFrame(lines, columns=["column", "kind", "blanks", "distinct", "values", "warnings"]).to_string(
            index=False
        )
    )


def add(call: Call) -> None:
    from tabstudio.workspace.workspace import Workspace

    tables, file = Workspace(getattr(call.args, "workspace", None)).tables, call.args.file
    table = tables.add(
        file, call.args.name or file.name.split(".")[0], call.settings(Reading), call.edits(), progress=call.progress
    )
    say(*table.info.schema.notes, f'Added "{table.info.name}" with {counted(table.info.schema.size, "row")}.')


def pretrain(call: Call) -> None:
    out, settings = call.args.out, call.settings(Pretraining)
    storage.check_replaceable(out, "model.json")
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    tabstudio.pretrain(call.table(), settings, progress=call.progress, checkpoint=checkpoint).save(out)
    shutil.rmtree(checkpoint)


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
        run = workspace.start(job, table)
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
        return _print_json(comparison)
    print(comparison.verdict, pd.DataFrame(comparison.scores).T.to_string(na_rep=""), sep="\n")


def predict(call: Call) -> None:
    model = tabstudio.load_model(call.args.model)
    source, target = call.source(model.columns), call.args.target or model.card.target
    if absent := set(model.names) - {column.name for column in source.schema.columns} - {target}:
        say(f"Predicting without {', '.join(sorted(absent))}, which the file does not have.")
    call.write(tabstudio.predict(model, batch, target) for batch in source.batches())


def impute(call: Call) -> None:
    model = tabstudio.load_model(call.args.model)
    imputed = tabstudio.impute(model, call.table(model.columns), call.settings(Imputing))
    call.write(imputed.table, as_read=True)
    say(*(f'Filled {counted(count, "cell")} in "{name}".' for name, count in imputed.filled.sum().items() if count))


def surprises(call: Call) -> None:
    if call.args.top < 1:
        raise InputError(f"--top must be at least 1, not {call.args.top}.")
    model = tabstudio.load_model(call.args.model)
    call.write(tabstudio.surprises(model, call.table(model.columns), call.args.top, progress=call.progress))


def relations(call: Call) -> None:
    from tabstudio.relations.matrices import alerts, sentences

    model = tabstudio.load_model(call.args.model)
    table = call.table(model.columns)
    found = tabstudio.measure_relations(model, table, progress=call.progress)
    if call.args.json:
        return _print_json(found.over(table.names))
    print(
        *sentences(found, 15),
        *(f"{kind}: {text}" for kind, text in alerts(found)),
        "Dependence is not causation.",
        sep="\n",
    )


def features(call: Call) -> None:
    search = tabstudio.search_features(call.table(), call.args.target, call.settings(Searching), progress=call.progress)
    if call.args.recipe:
        search.recipe.save(call.args.recipe)
    if call.args.sql:
        _write_text(call.args.sql, tabstudio.to_sql(search.recipe))
    call.write(search.table, as_read=True)
    say(
        *search.findings.warnings,
        *search.findings.notes,
        search.findings.verdict,
        *(f"  {name}" for name in search.recipe.features),
    )


def transform(call: Call) -> None:
    recipe = tabstudio.load_recipe(call.args.recipe)
    call.write((tabstudio.transform(batch, recipe) for batch in call.source(recipe.columns).batches()), as_read=True)


def rules(call: Call) -> None:
    found = tabstudio.find_rules(call.table(), progress=call.progress)
    if call.args.out:
        found.save(call.args.out)
    for rule in found.rules:
        print(rule if rule.enabled else f"{rule} (off: {rule.exceptions:.2%} of rows break it)")


def validate(call: Call) -> int:
    wanted = tabstudio.load_rules(call.args.rules)
    source = call.source(wanted.columns)
    findings = [*source.unreadable(), *((f.rule, f.left, f.rows) for f in tabstudio.validate(source.table(), wanted))]
    for rule, count, rows in findings:
        print(
            f"BROKEN {rule}: {counted(count, 'row')}, such as {', '.join(map(str, rows))}"
            if count
            else f"ok     {rule}"
        )
    return int(any(count for _, count, _ in findings))


def synth(call: Call) -> None:
    from tabstudio.synthesis import synthesizer as stored
    from tabstudio.synthesis.report.page import render

    args, fitting, drawing = call.args, call.settings(Fitting), call.settings(Drawing)
    if args.save:
        storage.check_replaceable(args.save, stored.CARD)
    if args.model and (args.model / stored.CARD).exists():
        if args.rules:
            raise InputError("A kept fit has its rules built in. Leave out --rules, or --model to fit again.")
        synthesizer = tabstudio.load_synthesizer(args.model)
        table = call.table(synthesizer.columns) if args.report else None
    else:
        model = tabstudio.load_model(args.model) if args.model else None
        if model and getattr(args, "engine", "neural") != "neural":
            raise InputError(
                f"A pretrained model serves the neural engine only. Leave out --model or --engine {args.engine}."
            )
        fitting = replace(fitting, engine="neural") if model else fitting
        wanted = tabstudio.load_rules(args.rules) if args.rules else None
        table = call.table(model.columns if model else wanted.columns if wanted else ())
        synthesizer = tabstudio.fit_synthesizer(
            table, fitting, rules=wanted, model=model, hold_out=bool(args.report), progress=call.progress
        )
    if args.save:
        synthesizer.save(args.save)
    partial = tabstudio.read(args.complete, like=synthesizer.columns) if args.complete else None
    generation = tabstudio.synthesize(synthesizer, drawing, partial=partial, progress=call.progress)
    call.write(generation, as_read=True)
    findings = generation.validation.findings
    say(
        *generation.validation.notes,
        *(f"{f.rule}: {f.how or 'no repair'}, {f.left:,} left" for f in findings if f.broken),
    )
    say(f"{counted(generation.total, 'row')} pass {counted(len(generation.rules), 'rule')}.")
    if args.report:
        report = tabstudio.make_report(table, generation, args.target)
        _write_text(args.report, render(report, args.file.name))
        say(*(f"{heading}. {text}" for _, heading, text in report.verdict))
