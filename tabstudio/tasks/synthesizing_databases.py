"""Make a synthetic database: find its links, fit, draw, write every table, and report."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from tabstudio.linked.databases import draw_database, fit_database
from tabstudio.linked.synthesizing import check_settings, check_something_new
from tabstudio.progress import part
from tabstudio.report.database_figures import DatabaseReport
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.databases import check_target, write_database
from tabstudio.sources.urls import Location
from tabstudio.storage import formats
from tabstudio.storage.replacing import write_text
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.synthesis.synthesizer import is_synthesizer
from tabstudio.table.database import Links
from tabstudio.table.table import Table
from tabstudio.tasks.base import Context
from tabstudio.tasks.databases import DatabaseTask, Linked
from tabstudio.tasks.inputs import TableFile
from tabstudio.tasks.paths import Use, Writes, check_apart
from tabstudio.tasks.results import Document, KeptRows, Result

_TARGETS = "a folder, a .zip, .xlsx, .sqlite or .duckdb file, or a database URL"


class SynthesizedDatabase(Result):
    """The tables, unless the task was told where to write them, and the report if one was asked for."""

    names = Document(formats.TABLE_NAMES, list[str])
    links = Document(formats.DECLARED_LINKS, Links)  # those to declare with the tables
    report = Document(formats.DATABASE_REPORT, DatabaseReport)

    def rows(self, name: str) -> KeptRows:
        """Of one table. Its file goes by number, as a table's name may be any text."""
        return KeptRows(self.folder, f"table {self.names.index(name)}")

    def tables(self) -> dict[str, Table]:
        """All of them, by name."""
        return {name: self.rows(name).table() for name in self.names}

    @property
    def summary(self) -> str:
        """The verdicts in a line."""
        return self.report.summary


@frozen_by_keyword
class SynthesizeDatabase(DatabaseTask[SynthesizedDatabase]):
    """Make the subjects and all that is under them new, and keep the lookups."""

    title, result_class, can_use_cluster = "Synthesizing", SynthesizedDatabase, True
    is_discreet = True
    fitting: Fitting = Fitting()
    drawing: Drawing = Drawing()
    scale: float = setting(1.0, "Scale", "For a database: 2 makes twice as many subjects as there are.")
    report: Annotated[Path | None, Writes()] = setting(None, "Report", "Where to write the HTML report.")
    out: Annotated[Location | None, Writes("synthetic.sqlite", is_required=True)] = setting(
        None, "Output", f"For a database: {_TARGETS}."
    )
    escape: bool = setting(True, "Escape formulas", "In CSV, leave text that a spreadsheet would run as it is.")

    @classmethod
    def suits(cls, file: TableFile) -> bool:
        """A kept fit is a folder too."""
        return not any(map(is_synthesizer, file.paths[:1])) and super().suits(file)

    def outputs(self) -> Iterator[tuple[Writes, Use]]:
        """Without `out`, which need not be a file, and has checks of its own."""
        return ((writes, use) for writes, use in super().outputs() if use.what != "--out")

    def check(self) -> None:
        check_settings(self.fitting, self.drawing, self.scale)
        super().check()
        if isinstance(self.out, Path):
            check_apart([use for _, use in self.outputs()], [Use(self.out, "--out")])
        if self.out:
            check_target(self.out, self.table.path)

    def run(self, context: Context[SynthesizedDatabase]) -> None:
        linked = self.read(context, part(context.progress, 0, 0.05))
        database, links = linked.database, linked.links
        check_something_new(database, links)
        context.say(linked.description.summary, *linked.description.warnings)
        progress = part(context.progress, 0.05, 0.8 if self.report else 0.98)
        fit = fit_database(database, links, self.fitting, hold_out=bool(self.report), progress=part(progress, 0, 0.6))
        drawn = draw_database(fit, self.drawing, scale=self.scale, progress=part(progress, 0.6, 1))
        context.say(*drawn.notes)
        for name, validation in drawn.validations.items():
            context.say(*(f"{name}: {line}" for line in validation.lines(len(drawn.tables[name]))))
        progress(1, "Writing the tables")
        self._deliver(context, linked, drawn.tables)
        context.say(linked.description.treatment)
        if self.report:
            from tabstudio.report.databases import make_database_report, render

            context.result.report = report = make_database_report(database, fit, drawn, part(context.progress, 0.8, 1))
            write_text(self.report, render(report, self.table.title))

    def _deliver(self, context: Context[SynthesizedDatabase], linked: Linked, tables: Mapping[str, Table]) -> None:
        links = linked.links if self.links else _as_declared(linked.links, linked.database.declared)
        if self.out:
            context.say(*write_database(tables, links, self.out, like=linked.database, escape=self.escape))
            return
        context.result.names, context.result.links = list(tables), links
        for name, table in tables.items():
            context.result.rows(name).write(table)

    def show(self, context: Context[Any]) -> None:
        if self.report:
            context.say(*(f"{verdict.heading}. {verdict.text}" for verdict in context.result.report.verdict))


def _as_declared(found: Links, declared: Links) -> Links:
    """A source that declares keys gets the same ones back, and none that were only found."""
    return replace(found, keys=declared.keys or found.keys, links=declared.links or found.links)
