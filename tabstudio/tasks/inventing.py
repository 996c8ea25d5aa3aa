"""Tasks that make up a table which does not exist yet."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

from tabstudio.errors import InputError
from tabstudio.invention.outline import Outline, load_outline
from tabstudio.invention.ready import READY
from tabstudio.invention.seeds import INVENTED, invent
from tabstudio.language.settings import Asking
from tabstudio.progress import Progress, part
from tabstudio.rules.ruleset import Finding
from tabstudio.settings import Choices, frozen_by_keyword, setting
from tabstudio.storage import documents, formats
from tabstudio.synthesis.validation import Validation
from tabstudio.tasks.base import Context, MakesRows, NoFlag, OptionalInput, Task, out_setting, table_output
from tabstudio.tasks.flags import Argument
from tabstudio.tasks.inputs import Attachments
from tabstudio.tasks.paths import Writes
from tabstudio.tasks.results import Document, Result, RowsResult


def _draft(about: str, settings: Asking, progress: Progress) -> Outline:
    from tabstudio.invention.drafting import draft_outline

    return draft_outline(about, settings, progress=progress)


class DraftedSchema(Result):
    """A schema for the analyst to check."""

    outline = Document(formats.OUTLINE, Outline)


@frozen_by_keyword
class DraftSchema(Task[DraftedSchema]):
    """Have a language model draft a schema from a few words."""

    title, result_class = "Drafting the schema", DraftedSchema
    about: str
    settings: Asking = Asking()

    def run(self, context: Context[DraftedSchema]) -> None:
        context.result.outline = _draft(self.about, self.settings, context.progress)


class Invented(RowsResult):
    """The rows, and what validation saw of them."""

    findings = Document(formats.RULE_FINDINGS, list[Finding])
    notes = Document(formats.INVENTION_NOTES, list[str])

    @property
    def rule_findings(self) -> list[Finding]:
        """Without those about privacy, as there are no real rows."""
        return Validation(self.findings).of_rules


@frozen_by_keyword
class Invent(MakesRows[Invented]):
    """Make up rows from a schema, which is given, ready, in a file, or drafted from a description."""

    title, result_class = "Inventing rows", Invented
    about: Annotated[str | None, Argument("TEXT")] = setting(None, "The table", 'Such as "orders of a small bookshop".')
    schema: OptionalInput = setting(None, "Schema", "A schema to follow, in place of TEXT.")
    ready: Annotated[str | None, Choices(READY.keys)] = setting(
        None, "Ready schema", "One to follow, in place of TEXT."
    )
    outline: Annotated[Outline | None, NoFlag()] = None
    rows: int = setting(1_000, "Rows", "How many.", 1, 10**9)
    settings: Asking = Asking()
    save_schema: Annotated[Path | None, Writes()] = setting(None, "Keep the schema", "Where to save it, to edit it.")
    out: Annotated[Path | None, table_output("invented.csv")] = out_setting()

    def check(self) -> None:
        super().check()
        if sum(map(bool, (self.about, self.schema, self.ready, self.outline))) != 1:
            raise InputError(
                'Give either a description, such as "orders of a small bookshop", or --schema, or --ready.'
            )
        if self.ready and self.ready not in READY:
            raise InputError(f'There is no ready schema "{self.ready}". There are: {", ".join(READY)}.')

    def rows_made(self, size: int | None) -> int | None:
        return self.rows

    def with_files(self) -> tuple[Self, Attachments]:
        if self.outline is None:
            return self, {}
        name, text = formats.OUTLINE.file_name, documents.dumps(formats.OUTLINE, self.outline)
        return replace(self, outline=None, schema=Path(name)), {name: text.encode}

    def run(self, context: Context[Invented]) -> None:
        progress = context.progress
        if self.about:
            outline = _draft(self.about, self.settings, part(progress, 0, 0.5))
            progress = part(progress, 0.5, 1)
            context.say(*(f"  {line}" for line in outline.lines()))
        elif self.ready:
            outline = READY[self.ready]
        else:
            outline = self.outline or load_outline(str(self.schema))
        if self.save_schema:
            outline.save(self.save_schema)
        generation = invent(outline, self.rows, self.settings, progress=progress)
        self.write_rows(context, generation)
        context.result.findings = generation.validation.findings
        context.result.notes = [note for note in generation.validation.notes if note != INVENTED]
        context.say(*generation.validation.lines(generation.total))
