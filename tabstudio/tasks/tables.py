"""Tasks that look at a table."""

import json
from pathlib import Path
from typing import Annotated

import pandas as pd

from tabstudio.language.settings import Asking
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.profile import Profile, profile
from tabstudio.storage import formats
from tabstudio.storage.replacing import write_text
from tabstudio.table.roles.guessing import guess_roles
from tabstudio.tasks.base import Context, MakesRows, TableTask, json_setting, print_json
from tabstudio.tasks.paths import Writes
from tabstudio.tasks.results import Document, Result, RowsResult
from tabstudio.wording import counted


class Inspection(RowsResult):
    """What is in each column."""

    profiles = Document(formats.PROFILES, list[Profile])


@frozen_by_keyword
class Inspect(TableTask[Inspection], MakesRows[Inspection]):
    """Profile each column, and with `out`, write the table with UTF-8, ISO dates and plain numbers."""

    title, result_class, is_quick = "Profiling", Inspection, True
    json: bool = json_setting()

    def rows_made(self, size: int | None) -> int | None:
        return size

    def run(self, context: Context[Inspection]) -> None:
        loaded = context.open(self.table)
        if self.out:
            self.export(context, loaded.batches(), as_read=False)
        context.result.profiles = profile(loaded)

    def show(self, context: Context[Inspection]) -> None:
        loaded, profiles = context.open(self.table), context.result.profiles
        context.say(*(f"Not read ({row.why}): {row.text[:200]}" for row in loaded.set_aside(20).itertuples()))
        roles = guess_roles(loaded.learning_rows())
        if self.json:
            columns = [vars(p) | {"role": roles[p.name].role, "reason": roles[p.name].reason} for p in profiles]
            print_json({"rows": loaded.schema.size, "columns": columns, "notes": list(map(str, loaded.schema.notes))})
            return
        lines = [(p.name, p.kind, p.blanks, p.distinct, p.summary[:50], "; ".join(p.warnings)) for p in profiles]
        grid = pd.DataFrame(lines, columns=["column", "kind", "blanks", "distinct", "values", "warnings"])
        grid.insert(2, "role", [roles[p.name].role for p in profiles])
        print(f"{counted(loaded.schema.size, 'row')}, {counted(len(profiles), 'column')}")
        print(grid.to_string(index=False))
        for name, guess in roles.items():
            if guess.role != "plain":
                print(f"{name}: {guess.role}{'' if guess.is_sure else ', to be safe'}. {guess.reason}")


class Descriptions(Result):
    """Model-written drafts, by column."""

    drafts = Document(formats.DRAFTED_DESCRIPTIONS, dict[str, str])


@frozen_by_keyword
class Describe(TableTask[Descriptions]):
    """Draft the descriptions that are missing."""

    title, result_class = "Drafting descriptions", Descriptions
    settings: Asking = Asking()
    out: Annotated[Path | None, Writes()] = setting(None, "Output", "The JSON file.")

    def run(self, context: Context[Descriptions]) -> None:
        from tabstudio.language.describing import draft_descriptions

        rows = context.learning_rows(self.table)
        context.result.drafts = draft_descriptions(rows, self.table.name, self.settings, progress=context.progress)

    def show(self, context: Context[Descriptions]) -> None:
        text = json.dumps(context.result.drafts, ensure_ascii=False, indent=2)
        if self.out:
            write_text(self.out, text)
        else:
            print(text)
        context.say(
            "These descriptions are model-written, and can be wrong. Check them before you pass them to --columns."
        )
