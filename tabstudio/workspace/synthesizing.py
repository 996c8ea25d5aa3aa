"""What a workspace adds to a synthesis: the table's stored rules, its pretrained model, and an earlier fit."""

import itertools
from dataclasses import replace
from pathlib import Path

from tabstudio.rules.base import Rule
from tabstudio.rules.ruleset import Rules, load_rules
from tabstudio.storage import documents, formats
from tabstudio.synthesis.registry import FOR_A_MODEL
from tabstudio.tasks.inputs import Upload
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.tasks.training import Pretrain
from tabstudio.workspace.runs import Run
from tabstudio.workspace.stored_table import StoredTable
from tabstudio.workspace.table_tasks import RefreshRules
from tabstudio.workspace.workspace import Workspace

RULES, REPORT = Path(formats.RULES.file_name), Path("report.html")


def unfinished_rule_search(workspace: Workspace, table: StoredTable) -> Run[RefreshRules] | None:
    """The search that the table's rules wait for. One is started whenever they are not for the table as it is."""

    def unfinished() -> Run[RefreshRules] | None:
        newest = workspace.runs(table, RefreshRules)[:1]
        return next((run for run in newest if not run.is_stale(table) and run.state().status != "done"), None)

    if not unfinished() and not table.rules():
        workspace.start(RefreshRules(table=table.cells), table)
    return unfinished()


def prepared(
    workspace: Workspace, table: StoredTable, task: Synthesize, partial: Upload | None = None
) -> tuple[Synthesize, dict[Path, bytes]]:
    """The task with a report, the table's rules and whatever it can reuse, and the files to start it with."""
    task, files = replace(task, report=REPORT), {}
    if rules := table.rules():
        task, files[RULES] = replace(task, rules=RULES), documents.dumps(formats.RULES, rules).encode()
    if partial:
        path = partial.path_named("partial")
        task, files[path] = replace(task, complete=path, drawing=replace(task.drawing, rows=None)), partial.data
    if task.fitting.engine == FOR_A_MODEL:
        models = (run.result.model for run in workspace.finished(table, Pretrain) if not run.is_stale(table))
        task = replace(task, model=next(models, None))
    for run in workspace.runs(table, Synthesize):
        is_alike = (run.task.fitting, run.task.model) == (task.fitting, task.model)
        if is_alike and run.result.fit.exists() and not run.is_stale(table) and has_rules_of(run, table):
            return replace(task, same_fit=run.result.fit), files
    return task, files


def has_rules_of(run: Run[Synthesize], table: StoredTable) -> bool:
    """Whether the run was given the rules that the table has now. Under differential privacy, no found one counts."""

    def used(rules: Rules | None) -> list[Rule] | None:
        return [rule for rule in rules.enabled if not (rule.found and run.task.fitting.epsilon)] if rules else None

    return used(load_rules(run.task.rules) if run.task.rules else None) == used(table.stored_rules())


def fresh_seed(workspace: Workspace, table: StoredTable) -> int:
    """The lowest that none of the table's runs has drawn rows with."""
    used = {run.task.drawing.seed for run in workspace.runs(table, Synthesize)}
    return next(seed for seed in itertools.count() if seed not in used)
