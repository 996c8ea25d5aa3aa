"""Decide each column's kind and spelling, from all of its cells and from the columns beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tabstudio.sources.cells import LoadSummary
from tabstudio.sources.counts import CellCounts
from tabstudio.sources.hints import hints_of
from tabstudio.sources.reading import Reading
from tabstudio.table import kinds
from tabstudio.table.columns import Column
from tabstudio.table.kinds.centuries import USUAL_FIRST_YEAR
from tabstudio.table.kinds.notation import Notation
from tabstudio.table.kinds.survey import Survey, Wish
from tabstudio.table.kinds.words import Words
from tabstudio.table.spelling import Note


@dataclass(frozen=True)
class Decision:
    """How one column is read."""

    column: Column
    notes: tuple[Note, ...]  # what reading it that way does to its cells
    is_plain: bool  # a bare cast reads every cell as the full parser does


def decide_columns(
    counts: CellCounts,
    wishes: Sequence[tuple[int, str, Wish]],
    reading: Reading,
    loaded: LoadSummary,
    decided: Sequence[Column] = (),
) -> list[Decision]:
    """One decision for each (position, name, wish). `decided` are the file's other columns."""
    surveys = [_survey(counts, position, name, wish, reading, loaded) for position, name, wish in wishes]
    for survey in surveys:
        survey.neighbours = surveys
    notations = [_recognise(survey) for survey in surveys]
    usual = _usual_variants(notations, decided, loaded.separator)
    return [_decide(notation, reading, usual, counts) for notation in notations]


def _survey(counts: CellCounts, position: int, name: str, wish: Wish, reading: Reading, loaded: LoadSummary) -> Survey:
    name_in_file = loaded.names[position]
    hints = hints_of(name, loaded.kinds.get(name_in_file), loaded.zones.get(name_in_file))
    # Dates that were read before, as those that a model learned, stay in their century.
    was_read = wish.is_inherited or wish.spelling.dates
    first_year = reading.first_year or wish.spelling.first_year or (USUAL_FIRST_YEAR if was_read else None)
    return Survey(counts, position, name, wish, reading.exact_text, wish.missing != reading.missing, hints, first_year)


def _recognise(survey: Survey) -> Notation:
    """The first notation that fits. A kind that was asked for is read in its last one, whether that fits or not."""
    if survey.wish.kind:
        *possible, last = kinds.kind_named(survey.wish.kind).notations
    else:
        of_every_kind = dict.fromkeys(notation for kind in reversed(kinds.KINDS) for notation in kind.notations)
        possible, last = [notation for notation in of_every_kind if notation is not Words], Words
    if not survey.count:
        return last(survey, last.variants)
    recognised = (notation.recognise(survey, is_forced=False) for notation in possible)
    found = next(filter(None, recognised), None) or last.recognise(survey, is_forced=True)
    assert found
    return found


def _usual_variants(notations: Sequence[Notation], decided: Sequence[Column], separator: str | None) -> dict[str, str]:
    """For each reading option, the variant that the file's unambiguous columns agree on."""
    shown: dict[str, set[str]] = {}
    for notation in notations:
        if notation.option and len(notation.fitting) == 1 and notation.fitting[0] in notation.variants:
            shown.setdefault(notation.option, set()).add(notation.fitting[0])
    for column in decided:
        if column.spelling.decimal == "comma":  # a point is also what a column without decimals gets
            shown.setdefault("decimal", set()).add("comma")
        if column.spelling.dates in ("day-first", "month-first"):
            shown.setdefault("dates", set()).add(column.spelling.dates)
    usual = {option: variants.pop() for option, variants in shown.items() if len(variants) == 1}
    # Semicolons go with decimal commas. Elsewhere a point is a decimal point unless the file shows otherwise.
    has_commas = any("," in (notation.example or "") for notation in notations if notation.option == "decimal")
    if not (separator == "semicolon" or (separator in ("tab", "pipe") and has_commas)):
        usual.setdefault("decimal", "point")
    return usual


def _decide(notation: Notation, reading: Reading, usual: dict[str, str], counts: CellCounts) -> Decision:
    survey, option = notation.survey, notation.option
    preferred = [getattr(reading, option), getattr(survey.wish.spelling, option), usual.get(option)] if option else []
    if survey.count or not option:
        kind, spelling = notation.decide(preferred)
        column = Column(survey.name, kind, missing=survey.wish.missing, spelling=spelling)
    else:  # numbers or dates that are all blank have no spelling
        column = Column(survey.name, survey.wish.kind or "label", missing=survey.wish.missing)
    return Decision(column, tuple(survey.notes), _is_plain(column, survey, counts))


def _is_plain(column: Column, survey: Survey, counts: CellCounts) -> bool:
    if column.missing or column.spelling.merged:
        return False
    cast, value = column.type.cast_sql("raw"), column.type.counted_sql(column.spelling, survey.exact_text)
    return bool(counts.figures(survey.position, f"bool_and({cast} IS NOT DISTINCT FROM {value})", where="true")[0])
