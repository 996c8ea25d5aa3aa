"""Commands that look at a table, or load it."""

import json

import pandas as pd

import tabstudio
from tabstudio.commands.call import Call, print_json, say, write_text
from tabstudio.language.settings import Asking
from tabstudio.sources.profile import profile
from tabstudio.sources.reading import Reading
from tabstudio.wording import counted


def inspect(call: Call) -> None:
    source = call.source()
    if call.args.out:
        call.write(source.batches())
    profiles, size = profile(source), source.schema.size
    say(*(f"Not read ({row.why}): {row.text[:200]}" for row in source.set_aside(20).itertuples()))
    if call.args.json:
        return print_json({"rows": size, "columns": profiles, "notes": list(map(str, source.schema.notes))})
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


def describe(call: Call) -> None:
    drafts = tabstudio.draft_descriptions(
        call.table(), call.args.file.name.split(".")[0], call.settings(Asking), progress=call.progress
    )
    text = json.dumps(drafts, ensure_ascii=False, indent=2)
    write_text(call.args.out, text) if call.args.out else print(text)
    say("These descriptions are model-written, and can be wrong. Check them before you pass them to --columns.")
