"""Make a synthetic table: fit or reuse a synthesizer, draw rows, report on them, and write their free text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from tabstudio.errors import InputError
from tabstudio.linked.fitting import fit_synthesizer
from tabstudio.linked.generation import synthesize
from tabstudio.linked.sampling import whole_entities
from tabstudio.linked.synthesizer import load_synthesizer
from tabstudio.privacy.differential.spending import Spending
from tabstudio.privacy.texts import TextAudit
from tabstudio.progress import Progress, part
from tabstudio.report.figures import Report
from tabstudio.report.page import render
from tabstudio.rules.ruleset import load_rules
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.export import check_output
from tabstudio.sources.loading import read
from tabstudio.storage import formats
from tabstudio.storage.replacing import write_text
from tabstudio.synthesis.expected_time import expected_time
from tabstudio.synthesis.registry import ENGINES, FOR_A_MODEL
from tabstudio.synthesis.request import check_request
from tabstudio.synthesis.settings import NONE, PARTIAL_TABLE, SENSITIVE_COLUMN, WRITTEN_TEXT, Drawing, Fitting
from tabstudio.synthesis.synthesizer import Synthesizer, SynthesizerInfo, is_synthesizer, load_synthesizer_info
from tabstudio.table.columns import Column
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target
from tabstudio.tasks.base import Context, MakesRows, NoFlag, OptionalInput, Step, TableTask, out_setting, table_output
from tabstudio.tasks.paths import Use, Writes
from tabstudio.tasks.results import Document, Folder, Rows, RowsResult
from tabstudio.tasks.synthesizing_checks import check_kept_fit
from tabstudio.tasks.synthesizing_privately import SPENT_ANEW, UNSAID, fit_loaded, open_quietly


class Synthesized(RowsResult):
    """The synthetic rows, the fit that drew them, and the report if one was asked for."""

    fit = Folder("synthesizer")
    rows_without_text = Rows("rows without text")
    report = Document(formats.REPORT, Report)

    @property
    def summary(self) -> str:
        """The verdicts in a line."""
        return self.report.summary


@frozen_by_keyword
class Synthesize(TableTask[Synthesized], MakesRows[Synthesized]):
    """Draw rows that obey the table's rules."""

    title, result_class, can_use_cluster = "Synthesizing", Synthesized, True
    learns_from_a_sample = reads_roles = is_discreet = True
    fitting: Fitting = Fitting()
    drawing: Drawing = Drawing()
    model: OptionalInput = setting(
        None, "Model", "A fit kept with --save, or a pretrained model for the neural engine."
    )
    rules: OptionalInput = setting(None, "Rules", "Rules to use in place of the ones found.")
    complete: OptionalInput = setting(None, "Complete", "A partial table whose blank and absent cells are to be drawn.")
    target: str | None = setting(None, "Target", "The column on which the report tests usefulness.")
    sensitive: str | None = setting(
        None, "Sensitive column", "The report tests how well it can be guessed from the rest of a real row."
    )
    write_text: bool = setting(False, "Write the text", "Have a language model write the free-text columns.")
    save: Annotated[Path | None, Writes(folder=formats.SYNTHESIZER, holds_real_values=True)] = setting(
        None, "Keep the fit", "The folder to keep it in. It holds real values, unless there is an --epsilon."
    )
    report: Annotated[Path | None, Writes()] = setting(
        None, "Report", "Where to write the HTML report. Without --epsilon, a fifth of the rows is then held out."
    )
    compare: bool = setting(True, "Compare", "With --epsilon: leave all comparisons with real rows out of the report.")
    out: Annotated[Path | None, table_output("synthetic.csv")] = out_setting()
    same_fit: Annotated[Path | None, NoFlag()] = None  # an earlier run's, which fitting again would only repeat
    spending: Annotated[Path | None, NoFlag()] = None  # where the budgets of this table's fits are added up

    @classmethod
    def implied_flags(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        is_pretrained = "--model" in given and not is_synthesizer(given["--model"])
        return {"--engine": FOR_A_MODEL} if is_pretrained and "--epsilon" not in given else {}

    @property
    def _kept_fit(self) -> Path | None:
        """It may also stand in place of the table, for someone who was given only the fit."""
        return next((path for path in (self.model, *self.table.paths[:1]) if path and is_synthesizer(path)), None)

    @property
    def _has_table(self) -> bool:
        return not any(map(is_synthesizer, self.table.paths[:1]))

    @property
    def _settings(self) -> Fitting:
        """Those that the rows are drawn under."""
        return load_synthesizer_info(self._kept_fit).settings if self._kept_fit else self.fitting

    def outputs(self) -> Iterator[tuple[Writes, Use]]:
        for writes, use in super().outputs():
            yield replace(writes, holds_real_values=writes.holds_real_values and not self._settings.epsilon), use

    def _check_privacy(self) -> None:
        """What the guarantee does not cover is refused, never run without it."""
        settings = self._settings
        asked = {PARTIAL_TABLE: self.complete, WRITTEN_TEXT: self.write_text, SENSITIVE_COLUMN: self.sensitive}
        for what, is_asked in {**asked, "a pretrained model (--model)": self.model and not self._kept_fit}.items():
            if is_asked:
                settings.refuse_uncovered(what)
        if not (self.compare or settings.epsilon):
            raise InputError("--no-compare is for a report under differential privacy. Add --epsilon, or leave it out.")
        if not self._has_table and (self.model or self.write_text or (self.report and not settings.epsilon)):
            raise InputError("That needs the real table. Give its file, and the fit with --model.")

    @property
    def trains_a_network(self) -> bool:
        return "epochs" in ENGINES[self.fitting.engine].settings and not self.model

    def rows_made(self, size: int | None) -> int | None:
        return self.drawing.rows or (None if self.complete or self._kept_fit or self.fitting.epsilon else size)

    def check(self) -> None:
        super().check()
        self._check_privacy()
        if self.sensitive and not self.report:
            raise InputError("The test of a sensitive column is part of the report. Add --report.")
        if self.complete and {self.fitting.entity, self.fitting.time} - {None, NONE}:
            raise InputError("A partial table is completed row by row. Leave out --entity and --time, or --complete.")
        if self._kept_fit:
            check_kept_fit(self.fitting, self._settings, has_rules=bool(self.rules))
        elif self.model and self.fitting.engine != FOR_A_MODEL:
            raise InputError(
                f"A pretrained model serves the {FOR_A_MODEL} engine only. Leave out --model or --engine "
                f"{self.fitting.engine}."
            )

    def steps(self) -> list[Step]:
        if self._settings.epsilon:
            return [self._draw_privately]
        steps: list[Step] = [self._draw, self._write_text] if self.write_text else [self._draw]
        return [*steps, self._try_a_rival] if self.report and self._draws_with_torch else steps

    @property
    def _draws_with_torch(self) -> bool:
        return "epochs" in ENGINES[self._settings.engine].settings

    def _fit_info(self, context: Context[Synthesized]) -> SynthesizerInfo:
        return load_synthesizer_info(self._kept_fit or self.save or context.result.fit)

    def _draw(self, context: Context[Synthesized]) -> None:
        trains_a_network = "epochs" in ENGINES[self.fitting.engine].settings
        progress = part(context.progress, 0, 0.1) if self.write_text and not trains_a_network else context.progress
        synthesizer = self._earlier_fit(context)
        fitted = 0.0
        if synthesizer is None:
            fitted = 0.85 if trains_a_network else 0.5
            synthesizer = self._fit(context, part(progress, 0, fitted))
        self._keep(context, synthesizer)

        partial = self._partial(synthesizer.columns)
        generation = synthesize(synthesizer, self.drawing, partial=partial, progress=part(progress, fitted, 0.95))
        if self.out:
            check_output(self.out, generation.total)
        if self.write_text:
            context.result.rows_without_text.write(generation)
        else:
            self.write_rows(context, generation)
        context.say(*generation.validation.lines(generation.total))

        if self.report:
            from tabstudio.report.measuring import make_report

            progress(0.95, "Comparing with the real rows")
            real = self._real_rows(context, synthesizer.columns, synthesizer.info.settings)
            context.result.report = report = make_report(
                real, generation, self.target, sensitive=self.sensitive, progress=part(progress, 0.95, 1)
            )
            write_text(self.report, render(report, self.table.title))
            if not self._draws_with_torch:
                self._try_a_rival(context, real)

    def _try_a_rival(self, context: Context[Synthesized], real: Table | None = None) -> None:
        """The report then names another engine, if that does clearly better."""
        from tabstudio.report.rivals import better_engine

        if self.complete or not self.report:
            return
        info, report = self._fit_info(context), context.result.report
        real = real or self._real_rows(context, info.rules.columns, info.settings)
        if better := better_engine(real, info, self.drawing, report, part(context.progress, 0.99, 1)):
            context.result.report = report = replace(report, better_engine=better)
            write_text(self.report, render(report, self.table.title))

    def _draw_privately(self, context: Context[Synthesized]) -> None:
        """Only the fit and the report's comparisons see the table."""
        rules, folder = load_rules(self.rules) if self.rules else None, self._earlier_folder(context)
        compares = self.report and self.compare and self._has_table
        loaded = open_quietly(context, self.table, rules.columns if rules else ()) if compares or not folder else None
        real = loaded.learning_rows() if loaded and compares else None
        if real and self.target:
            as_target(with_roles(real.included()), self.target)
        if folder:
            synthesizer = load_synthesizer(folder)
        else:
            assert loaded
            synthesizer = fit_loaded(loaded, self.fitting, self.drawing, rules, part(context.progress, 0, 0.7))
            if self.spending:
                Spending(self.spending).add(self.fitting.budget)
            context.say(UNSAID, *([] if self.save else [SPENT_ANEW]))
        self._keep(context, synthesizer)
        generation = synthesize(synthesizer, self.drawing, progress=part(context.progress, 0.7, 0.85))
        self.write_rows(context, generation)
        assert synthesizer.guarantee
        context.say(*generation.validation.lines(generation.total), *synthesizer.guarantee.lines())
        if self.report:
            from tabstudio.report.private import compared_report, covered_report

            context.progress(0.85, "Writing the report")
            report = compared_report(real, generation, self.target) if real else covered_report(generation)
            context.result.report = report
            write_text(self.report, render(report, self.table.title))

    def _keep(self, context: Context[Synthesized], synthesizer: Synthesizer) -> None:
        if self.save or not (self._kept_fit or context.result.fit.exists()):
            synthesizer.save(self.save or context.result.fit)

    def _earlier_folder(self, context: Context[Synthesized]) -> Path | None:
        """Of a fit that was kept, that this task made before it was stopped, or that an earlier one made alike."""
        folders = (self._kept_fit, context.result.fit, self.same_fit)
        return next((folder for folder in folders if folder and folder.exists()), None)

    def _earlier_fit(self, context: Context[Synthesized]) -> Synthesizer | None:
        folder = self._earlier_folder(context)
        if folder is None:
            return None
        synthesizer = load_synthesizer(folder)
        engine = synthesizer.info.settings.engine
        if self._kept_fit and self.fitting.engine not in (engine, Fitting().engine):
            context.say(f"The kept fit is of the {engine} engine, so --engine has no effect.")
        if self.report or self.write_text:
            self._check_table(context, context.learning_rows(self.table, synthesizer.columns))
        return synthesizer

    def _fit(self, context: Context[Synthesized], progress: Progress) -> Synthesizer:
        model = None
        if self.model:
            from tabstudio.model.model import load_model

            model = load_model(self.model)
        rules = load_rules(self.rules) if self.rules else None
        like = model or rules
        fitting = replace(self.fitting, entity=NONE) if self.complete else self.fitting
        context.say(*filter(None, [context.open(self.table, like.columns if like else ()).schema.sampling_note]))
        table = self._real_rows(context, like.columns if like else (), fitting)
        self._check_table(context, table)
        loaded = context.open(self.table)
        return fit_synthesizer(
            table,
            fitting,
            rules=rules,
            model=model,
            hold_out=bool(self.report),
            all_rows=loaded.batches() if len(table) < loaded.schema.size else None,
            progress=progress,
        )

    def _real_rows(self, context: Context[Synthesized], like: Sequence[Column], fitting: Fitting) -> Table:
        """All rows, or of a very long table the same sample each time."""
        loaded = context.open(self.table, like)
        table = loaded.learning_rows()
        is_whole = len(table) == loaded.schema.size
        return table if is_whole else whole_entities(table, loaded.batches(), loaded.schema.size, fitting)

    def _check_table(self, context: Context[Synthesized], table: Table) -> None:
        """Refuse before the work what would fail after it, and say if it will be long."""
        columns = table.included().columns
        check_request(columns, self.drawing, self._partial(columns))
        if self.report and self.target:
            as_target(with_roles(table.included()), self.target)
        if self.sensitive:
            from tabstudio.report.measuring import check_sensitive

            check_sensitive(with_roles(table.included()), self.sensitive)
        size = context.open(self.table).schema.size
        if expected := expected_time(table, size, self.fitting, self.drawing.rows or size, self.write_text):
            context.say(expected)

    def _partial(self, columns: tuple[Column, ...]) -> Table | None:
        return read(self.complete, like=columns) if self.complete else None

    def _write_text(self, context: Context[Synthesized]) -> None:
        from tabstudio.synthesis import free_text

        rules = self._fit_info(context).rules
        real, drawn = context.learning_rows(self.table, rules.columns), context.result.rows_without_text
        progress = part(context.progress, 0.1, 1)
        written = free_text.write_text(
            real, drawn.batches(), self.fitting, rules=rules, rows=len(drawn), progress=progress
        )
        audit = TextAudit([column.name for column in free_text.writable(real, rules)], context.open(self.table).batches)
        self.write_rows(context, map(audit.counted, written))
        if self.report:
            context.result.report = report = context.result.report.with_exposures(audit.exposures)
            write_text(self.report, render(report, self.table.title))

    def show(self, context: Context[Synthesized]) -> None:
        super().show(context)
        if self.report:
            report = context.result.report
            verdicts = report.verdict[:2] if report.guarantee else report.verdict  # the promise has been said
            context.say(*(f"{verdict.heading}. {verdict.text}" for verdict in verdicts))
            context.say(*filter(None, [report.advice, report.guarantee and report.caution]))
