"""Commands about rules, and synthetic or invented rows."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import groupby

import tabstudio
from tabstudio.commands.call import Call, say, write_text
from tabstudio.errors import InputError
from tabstudio.language.cost import expected_time
from tabstudio.language.settings import Asking
from tabstudio.progress import part
from tabstudio.report.page import render
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.generation import Generation
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.synthesis.synthesizer import CARD, Synthesizer
from tabstudio.table.table import Table
from tabstudio.wording import counted


def rules(call: Call) -> None:
    found = tabstudio.find_rules(call.table(), progress=call.progress)
    if call.args.out:
        found.save(call.args.out)
    for rule in found.rules:
        print(rule if rule.enabled else f"{rule} (off: {rule.exceptions:.2%} of rows break it)")


def validate(call: Call) -> int:
    wanted = tabstudio.load_rules(call.args.rules)
    source = call.source(wanted.columns)
    findings, columns = list(source.unreadable()), Table.blank(source.schema.columns)
    for rule in wanted.enabled:
        rule.check(columns)
    # Only a rule's own columns are in memory at a time.
    for names, rules in groupby(wanted.enabled, lambda rule: rule.columns):
        table = source.table(list(map(columns.column, names)))
        findings += [(f.rule, f.left, f.rows) for f in tabstudio.validate(table, replace(wanted, rules=tuple(rules)))]
    for name, count, rows in findings:
        examples = ", ".join(map(str, rows))
        print(f"BROKEN {name}: {counted(count, 'row')}, such as {examples}" if count else f"ok     {name}")
    return int(any(count for _, count, _ in findings))


def _synthesizer(call: Call) -> tuple[Synthesizer, Table | None]:
    """A kept fit or a new one, and the real table if it is needed."""
    args, fitting = call.args, call.settings(Fitting)
    if args.model and (args.model / CARD).exists():
        if args.rules:
            raise InputError("A kept fit has its rules built in. Leave out --rules, or --model to fit again.")
        kept = tabstudio.load_synthesizer(args.model)
        return kept, call.table(kept.columns) if args.report or args.write_text else None
    model = tabstudio.load_model(args.model) if args.model else None
    if model and getattr(args, "engine", "neural") != "neural":
        raise InputError(
            f"A pretrained model serves the neural engine only. Leave out --model or --engine {args.engine}."
        )
    fitting = replace(fitting, engine="neural") if model else fitting
    wanted = tabstudio.load_rules(args.rules) if args.rules else None
    table = call.table(model.columns if model else wanted.columns if wanted else ())
    rows = call.settings(Drawing).rows or len(table)
    say(*filter(None, [expected_time(table, len(table), fitting, rows, args.write_text)]))
    return tabstudio.fit_synthesizer(
        table, fitting, rules=wanted, model=model, hold_out=bool(args.report), progress=call.progress
    ), table


def _with_text(call: Call, real: Table, synthetic: Table, rules: Rules) -> list[Table]:
    return list(tabstudio.write_text(real, synthetic, call.settings(Fitting), rules=rules, progress=call.progress))


def _say_validation(generation: Generation) -> None:
    say(
        *generation.validation.notes,
        *(f"{f.rule}: {f.how or 'no repair'}, {f.left:,} left" for f in generation.validation.findings if f.broken),
        f"{counted(generation.total, 'row')} pass {counted(len(generation.rules), 'rule')}.",
    )


def synth(call: Call) -> None:
    args, drawing = call.args, call.settings(Drawing)
    if args.save:
        storage.check_replaceable(args.save, CARD)
    synthesizer, table = _synthesizer(call)
    if args.save:
        synthesizer.save(args.save)
    partial = tabstudio.read(args.complete, like=synthesizer.columns) if args.complete else None
    rows = generation = tabstudio.synthesize(synthesizer, drawing, partial=partial, progress=call.progress)
    if args.write_text and table:
        # In a process of its own, as this one may have loaded LightGBM.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows = pool.submit(_with_text, call, table, generation.table(), synthesizer.card.rules).result()
    call.write(rows, as_read=True)
    _say_validation(generation)
    if args.report:
        report = tabstudio.make_report(table, generation, args.target)
        write_text(args.report, render(report, args.file.name))
        say(*(f"{heading}. {text}" for _, heading, text in report.verdict))


def invent(call: Call) -> None:
    args, settings = call.args, call.settings(Asking)
    Drawing(rows=args.rows)
    if bool(args.text) == bool(args.schema):
        raise InputError('Give either a description, such as "orders of a small bookshop", or --schema.')
    if args.schema:
        outline = tabstudio.load_outline(args.schema)
    else:
        outline = tabstudio.draft_outline(args.text, settings, progress=part(call.progress, 0, 0.5))
        say(*(f"  {f.name} ({f.kind}): {f.description}. {f.values}" for f in outline.fields))
        say(*(f"  {rule}" for rule in outline.rules))
    if args.save_schema:
        outline.save(args.save_schema)
    generation = tabstudio.invent(outline, args.rows, settings, progress=part(call.progress, 0.5 * bool(args.text), 1))
    call.write(generation, as_read=True)
    _say_validation(generation)
