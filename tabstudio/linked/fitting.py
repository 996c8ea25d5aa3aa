"""Fit a flat file: take it apart by its keys, and fit the parts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.linked.finding import IRREGULAR, entity_codes, find_structure
from tabstudio.linked.learning import fit_parts
from tabstudio.linked.parts import Descent
from tabstudio.linked.sheets import Sheet
from tabstudio.linked.structure import Structure
from tabstudio.linked.synthesizer import Layout, LinkedSynthesizer, Roster, following_time
from tabstudio.privacy.policy import Policy, hashes_key
from tabstudio.privacy.subjects import FEWEST_SUBJECTS, Subjects
from tabstudio.progress import Progress, part, silent
from tabstudio.rules.balances import RunningBalance
from tabstudio.rules.base import Rule
from tabstudio.rules.finding import find_rules
from tabstudio.rules.identifiers import CompositeKey, Unique
from tabstudio.rules.labels import Labels
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.fitting import FEW_ROWS, Groundwork, fit_rows, sample_note
from tabstudio.synthesis.making_up import hashes_to_avoid
from tabstudio.synthesis.registry import ENGINES, FOR_FEW_ROWS
from tabstudio.synthesis.settings import NONE, Fitting
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.table.roles.guessing import guess_roles, with_roles
from tabstudio.table.table import Table, row_hashes
from tabstudio.wording import listed

if TYPE_CHECKING:
    from tabstudio.model.model import Model

_ONE_HISTORY = "All rows are one history, so its labels and the amounts that it repeats are nobody's but its own."
WHOLE, ROWS = "‹whole›", "rows"  # the parts above and below all levels


def fit_synthesizer(
    table: Table,
    settings: Fitting | None = None,
    *,
    rules: Rules | None = None,
    model: "Model | None" = None,
    hold_out: bool = False,
    all_rows: Iterable[Table] | None = None,
    progress: Progress = silent,
) -> Synthesizer:
    """Learn to draw rows like those of `table`, with its entities and its time. Without `rules`, they are found.

    `hold_out` keeps a fifth of the subjects from the engine, for a report. If `table` is a sample, `all_rows` has the
    batches of the whole, which sets the default number of rows and the real values that the rows are checked against.

    With `settings.epsilon`, the fit is differentially private: no rule or structure is found, and no row is held out.

    >>> synthesizer = ts.fit_synthesizer(orders, ts.Fitting(engine="copula"))
    >>> ts.synthesize(synthesizer).table().names == orders.names
    True
    """
    settings = settings or Fitting()
    if settings.epsilon is not None:
        from tabstudio.synthesis.private.fitting import fit_table_privately  # here, as only this needs OpenDP

        if model:
            settings.refuse_uncovered("a pretrained model")
        return fit_table_privately(table, settings, rules, all_rows, progress)
    if not table.included().columns or len(table) < 2:
        raise InputError("Synthesis needs at least two rows, and a column that is not left out.")
    guesses = guess_roles(table.included())
    roled = with_roles(table.included(), guesses)
    structure = find_structure(roled, settings.entity, settings.time)
    if structure and rules and not settings.entity and _is_overruled(structure, rules):
        structure, settings = None, replace(settings, entity=NONE)
    if structure:
        rules = with_balances(rules or find_rules(roled, progress=part(progress, 0, 0.05)))
        rules = _with_one_row_a_time(rules, structure)
    ground = Groundwork.of(table, settings, rules, all_rows, part(progress, 0, 0.05), guesses)
    if structure is None:
        ground = _without_histories(ground) if settings.entity else ground
        subjects = Subjects.of(ground.table).coarsest(FEW_ROWS) if hold_out else None
        return fit_rows(ground, settings, subjects, part(progress, 0.05, 1), model)
    return _fit_linked(ground, structure, settings, hold_out, model is not None, part(progress, 0.05, 1))


def _is_overruled(structure: Structure, rules: Rules) -> bool:
    """Whether a rule of the analyst's own leaves no room for entities: one that lists keys, or forbids repeats."""
    keys = {level.key for level in structure.levels}
    shared = {name for level in structure.levels for name in level.columns}
    own = [rule for rule in rules.enabled if not rule.found]
    is_listed = any(isinstance(rule, Labels) and rule.column in keys for rule in own)
    return is_listed or any(rule.unique_columns and set(rule.unique_columns) <= shared for rule in own)


def _without_histories(ground: Groundwork) -> Groundwork:
    """For rows that the analyst wants drawn alone."""
    kept = tuple(rule for rule in ground.rules.rules if not (rule.spans_rows and rule.found))
    lost = [f"“{ground.policy.worded(rule, ground.table)}”" for rule in ground.rules.rules if rule not in kept]
    notes = [f"Each row is drawn alone, which cannot keep {listed(lost, 3)}."] if lost else []
    return replace(ground, rules=replace(ground.rules, rules=kept), notes=[*ground.notes, *notes])


def with_balances(rules: Rules) -> Rules:
    """A balance that a few real rows break is kept all the same, as one drawn freely would be nonsense."""
    kept = (replace(r, enabled=True) if isinstance(r, RunningBalance) and r.exceptions else r for r in rules.rules)
    return replace(rules, rules=tuple(kept))


def _with_one_row_a_time(rules: Rules, structure: Structure) -> Rules:
    """Rows that keep a rhythm have one to each time. That is drawn so in any case, and this has it validated."""
    time, levels = structure.time, structure.levels
    if time is None or structure.rhythm == IRREGULAR or any(time in level.columns for level in levels):
        return rules
    keys = tuple(levels[-1].keys if levels else ())
    if any({time, *keys} == set(rule.unique_columns) for rule in rules.rules):
        return rules
    rule = CompositeKey(column=time, others=keys, found=True) if keys else Unique(column=time, found=True)
    return replace(rules, rules=(*rules.rules, rule))


def _fit_linked(
    ground: Groundwork, structure: Structure, settings: Fitting, hold_out: bool, has_model: bool, progress: Progress
) -> LinkedSynthesizer:
    ground = replace(ground, policy=with_public_places(ground.policy, ground.rules.enabled, structure.time))
    if not structure.levels and not structure.is_series:
        ground = replace(ground, policy=replace(ground.policy, weakness=_ONE_HISTORY))
    table = ground.pooled
    codes = entity_codes(table, [level.keys for level in structure.levels]) or [np.zeros(len(table), int)]
    is_keyed = bool(structure.levels) and table.column(structure.levels[0].key).is_made_up
    is_by_entity = not structure.is_series and codes[0].max() + 1 >= FEWEST_SUBJECTS
    subjects = codes[0] if is_by_entity else np.arange(len(table))
    whole = fit_rows(ground, replace(settings, engine=FOR_FEW_ROWS), subjects if hold_out else None, silent)
    is_learned = learned_rows(subjects, whole.info.held_out, settings)
    notes = [*ground.notes, f"{structure.sentence}."]
    if is_learned.sum() < len(table) - len(whole.info.held_out):
        notes.append(sample_note(int(is_learned.sum()), len(table)))
    if has_model:
        notes.append("The pretrained model knows rows alone, so it was not used. With --entity none it can be.")
    notes += losses_of(settings.engine, structure.is_series)
    sheets = _sheets(ground, structure, codes, whole, is_learned)
    parts = fit_parts(sheets, settings, progress)
    roster = None
    if structure.is_series or not is_keyed:
        roster = Roster.of(
            sheets, table.numbers(structure.time) if structure.is_series and structure.time else None, is_keyed
        )
    info = replace(whole.info, settings=settings, notes=notes)
    return LinkedSynthesizer(
        info, whole.engine, whole.real, Layout(structure, roster, len(table) / len(sheets[0].table)), tuple(parts)
    )


def with_public_places(policy: Policy, rules: list[Rule], time: str | None) -> Policy:
    """A year or a line number says where a row stands, and is no figure of anybody's."""
    return policy.without_tails({time or "", *following_time(rules, time)})


def learned_rows(subjects: np.ndarray, held_out: list[int], settings: Fitting) -> np.ndarray:
    """True for the rows of as many whole subjects as `max_rows` allows."""
    order = np.random.default_rng(settings.seed).permutation(subjects.max() + 1)[subjects].argsort(kind="stable")
    order = order[~np.isin(order, held_out)][: settings.max_rows]
    return np.isin(np.arange(len(subjects)), order)


def losses_of(engine: str, is_series: bool = False) -> list[str]:
    """What an engine that cannot follow a history loses."""
    if ENGINES[engine].follows_histories:
        return []
    kept = "The calendar, trend, season and swing" if is_series else "Entities, their numbers of rows, gaps in time"
    lost = "runs of a label" if is_series else "steady habits, drift and recurring payments"
    return [
        f"The {engine} engine does not see the rows before the one that it draws. {kept} and the rules across rows "
        f"are kept, but {lost} are lost. The trees engine keeps those too."
    ]


def _sheets(
    ground: Groundwork, structure: Structure, codes: list[np.ndarray], whole: Synthesizer, is_learned: np.ndarray
) -> list[Sheet]:
    """One for each level, and one for the rows. With no level, the rows all have one parent that has no columns."""
    table, levels = ground.pooled, structure.levels
    depths = _depths(table, structure, ground.rules.enabled)
    names = [*([level.key for level in levels] or [WHOLE]), ROWS if ROWS not in table else f"‹{ROWS}›"]
    codes = [*codes, np.arange(len(table))]
    real = whole.real | {hashes_key(name): hashes_to_avoid(whole, name) for name in whole.info.plan.made_up_names}
    sheets: list[Sheet] = []
    seen: list[str] = []  # the columns that the part above has, its own and those that it inherited
    for depth, name in enumerate(names):
        own = table.select(column for column in table.columns if depths[column.name] == depth)
        firsts = np.unique(codes[depth], return_index=True)[1]
        rules = [rule for rule in ground.rules.rules if _depth_of(rule, depths, names, table) == depth]
        is_known = pd.Series(is_learned).groupby(codes[depth]).any().to_numpy()
        sheet = Sheet(name, _commonest(own, codes[depth]), rules, ground.policy, real, codes[0][firsts], is_known)
        if depth:
            above = names[depth - 1]
            is_numbered = bool(levels) and table.column(above).is_made_up
            key = above if is_numbered else f"‹{above}›"
            numbers = sheets[-1].descent.keys if sheets[-1].descent else []
            inherited = {column: column for column in (*numbers, *seen) if column != key}
            descent = Descent(
                above, key, above if is_numbered else None, inherited, numbers, [above if levels else None]
            )
            time = structure.time if structure.time in own.names else None
            sheet = replace(
                sheet, descent=descent, parents=codes[depth - 1][firsts], time=time, is_series=structure.is_series
            )
        seen += own.names
        sheets.append(sheet)
    return sheets


def _depths(table: Table, structure: Structure, rules: list[Rule]) -> dict[str, int]:
    """The level of each column. Besides what was found, a rule can say that a key determines it."""
    depths = dict.fromkeys(table.names, max(len(structure.levels), 1))
    for depth, level in reversed(list(enumerate(structure.levels))):
        ruled = (rule.column for rule in rules if rule.group_column == level.key and not rule.found)
        depths |= {name: depth for name in (*level.columns, *ruled) if name != structure.time or depth}
    return depths


def _depth_of(rule: Rule, depths: dict[str, int], keys: list[str], table: Table) -> int | None:
    """The level at which a rule is kept. None if it holds by the structure, or concerns the order of the file."""
    depth = max(depths[name] for name in rule.columns)
    if rule.ordering and not rule.ordering.by and (rule.found or rule.ordering.within not in keys):
        return None
    if rule.scope in keys:
        if rule.group_column and depth <= keys.index(rule.group_column) and table.column(rule.group_column).is_made_up:
            return None
        depth = depth if rule.group_column else max(depth, keys.index(rule.scope) + 1)
    unseen = [
        name for name in rule.columns if depths[name] < depth and table.column(name).is_made_up and name not in keys
    ]
    return None if unseen and not rule.is_about_blanks else depth


def _commonest(table: Table, codes: np.ndarray) -> Table:
    """For each entity, the row that most of its rows agree with."""
    if codes.max() + 1 == len(table):
        return table
    pairs = pd.DataFrame({"entity": codes, "cells": row_hashes(table.rows)})
    votes = pairs.groupby(["entity", "cells"]).transform("size").to_numpy()
    order = np.lexsort((-votes, codes))
    return table.take(order[np.unique(codes[order], return_index=True)[1]])
