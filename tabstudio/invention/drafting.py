"""Stage one: a language model drafts a schema. The grammar admits only valid ones."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, permutations

import numpy as np

from tabstudio.errors import InputError
from tabstudio.invention.outline import Field, Outline
from tabstudio.language.assistant import CAPITALISED, PROSE, WORDS, Assistant
from tabstudio.language.decoding import Completion, Grammar
from tabstudio.language.settings import NO_MODEL, Asking
from tabstudio.progress import Progress, part, silent
from tabstudio.table.kinds import KINDS
from tabstudio.table.kinds.base import Kind
from tabstudio.table.kinds.words import Text, YesNo

MIN_FIELDS = 5
MAX_FIELDS = 10
MAX_LABELS = 8
MAX_RULES = 3
MAX_ABOUT = 500  # characters
MAX_NAME_TOKENS = 6
MAX_WHOLE_DIGITS = 9
FIRST_YEAR = 1930

# Patterns for the text of one token.
DIGITS = "[0-9]{1,3}"
LABEL_START = r" [^\W_]+| "

QUESTION = "Design a table of {}. Write a line for each column, as name | kind | description | values. Then the rules."
EXAMPLES = (
    QUESTION.format("stays at a seaside hotel"),
    """booking_id | identifier | Booking number
arrival | date | Day the guest arrived | 2024-01-01 to 2024-12-31
departure | date | Day the guest left | 2024-01-01 to 2024-12-31
room_type | label | Kind of room | single, double, family, suite
nights | whole number | Nights booked | 1 to 14
rate | number | Price of one night in euros | 60 to 320
bill | number | Amount paid in euros | 60 to 4480
breakfast | yes/no | Whether breakfast was included
Rules:
arrival <= departure
bill = nights * rate
End""",
    QUESTION.format("trees in a city park"),
    """tree_id | identifier | Tag on the tree
species | label | Species of the tree | oak, maple, birch, pine, willow
age | whole number | Age in years | 2 to 150
height | number | Height in metres | 1.5 to 35
health | label | State at the last inspection | good, fair, poor
pruned | yes/no | Whether it was pruned this year
remark | text | The gardener's remark
Rules:
End""",
)


@dataclass(frozen=True)
class _OutlineGrammar:
    """The grammar of an answer like those in EXAMPLES."""

    assistant: Assistant
    completion: Completion
    progress: Progress

    def outline(self, about: str) -> Grammar[Outline]:
        """The fields, with a little randomness, and then the likeliest rules."""
        self.completion.temperature = 0.3
        fields = yield from self._fields()
        self.completion.temperature = 0
        return (yield from self._with_rules(Outline(about, fields)))

    def _fields(self) -> Grammar[tuple[Field, ...]]:
        """A line for each, up to and with the heading of the rules. Of two with one name, the first counts."""
        heading = self.assistant.tokens("Rules:\n")
        heading_starts = np.append(heading[:1], self.assistant.matching("rules"))  # models also write it in lower case
        name_starts = np.setdiff1d(self.assistant.matching("[a-z]+"), heading_starts)
        fields: dict[str, Field] = {}
        for line in range(MAX_FIELDS + 1):
            self.progress(line / (MAX_FIELDS + 1), "Drafting the schema")
            if line == MAX_FIELDS:
                allowed = heading_starts
            elif len(fields) < MIN_FIELDS:
                allowed = name_starts
            else:
                allowed = np.append(name_starts, heading_starts)
            token = yield from self.completion.pick(allowed)
            if token in heading_starts:
                break
            field = yield from self._field(token)
            fields.setdefault(field.name, field)
        self.completion.write(heading[1:])
        return tuple(fields.values())

    def _field(self, first_token: int) -> Grammar[Field]:
        """The rest of a line whose first token has been written."""
        name = yield from self._name(first_token)
        index = yield from self._choose([f" {kind.name} |" for kind in KINDS])
        kind = KINDS[index]
        if kind.is_identifier:
            description = yield from self._description(stop="\n")
            prefix = name[:3].upper().strip("_")
            return Field(name, kind.name, description, f"{prefix}-######")
        if kind.is_free_text or isinstance(kind, YesNo):
            description = yield from self._description(stop="\n")
            return Field(name, kind.name, description)
        description = yield from self._description(stop=" |")
        values = yield from self._values(kind)
        if not values:  # none of its labels could be used
            return Field(name, Text.name, description)
        return Field(name, kind.name, description, values)

    def _name(self, first_token: int) -> Grammar[str]:
        """The rest of a name, and the bar after it."""
        bar = self.assistant.tokens(" |")[0]
        more_or_bar = np.append(self.assistant.matching("[a-z0-9_]+"), bar)
        pieces = [self.assistant.token_texts[first_token]]
        while True:
            token = yield from self.completion.pick(more_or_bar if len(pieces) < MAX_NAME_TOKENS else [bar])
            if token == bar:
                return "".join(pieces)
            pieces.append(self.assistant.token_texts[token])

    def _description(self, stop: str) -> Grammar[str]:
        text, _ = yield from self._free_text(CAPITALISED, PROSE, [stop], most=14)
        return text.rstrip(",. ")

    def _values(self, kind: Kind) -> Grammar[str]:
        if kind.is_time:
            return self._date_range()
        if kind.time_scale:
            return self._clock_range()
        if kind.is_number:
            return self._number_range(is_whole=kind.step == 1)
        return self._labels()

    def _number_range(self, is_whole: bool) -> Grammar[str]:
        first = yield from self._number(" to", is_whole)
        second = yield from self._number("\n", is_whole)
        low, high = sorted([first, second])
        if high == low:
            high = 2 * low + 10
        places = 0 if is_whole else 2
        return f"{low:.{places}f} to {high:.{places}f}"

    def _number(self, stop: str, is_whole: bool) -> Grammar[float]:
        self.assistant.write(self.completion, " ")
        stops = [stop] if is_whole else [stop, "."]
        digits, ended_by = yield from self._free_text(DIGITS, DIGITS, stops, most=7)
        whole = digits[:MAX_WHOLE_DIGITS]
        if ended_by != ".":
            return float(whole)
        decimals, _ = yield from self._free_text(DIGITS, DIGITS, [stop], most=2)
        return float(f"{whole}.{decimals[:2]}")

    def _date_range(self) -> Grammar[str]:
        """Whole years, up to this one."""
        years = range(FIRST_YEAR, datetime.date.today().year + 1)
        start = yield from self._choose([f" {year}-01-01 to" for year in years])
        end_years = years[start:]
        end = yield from self._choose([f" {year}-12-31\n" for year in end_years])
        return f"{years[start]}-01-01 to {end_years[end]}-12-31"

    def _clock_range(self) -> Grammar[str]:
        """Whole hours, within a day."""
        start = yield from self._choose([f" {hour:02d}:00 to" for hour in range(23)])
        end_hours = range(start + 1, 24)
        end = yield from self._choose([f" {hour:02d}:00\n" for hour in end_hours])
        return f"{start:02d}:00 to {end_hours[end]:02d}:00"

    def _labels(self) -> Grammar[str]:
        """The model writes two or more. Those that repeat, are empty or say "etc" are dropped."""
        labels: dict[str, str] = {}  # by their caseless form
        for count in range(1, MAX_LABELS + 1):
            stops = []
            if count < MAX_LABELS:
                stops.append(",")
            if count > 1:
                stops.append("\n")
            label, ended_by = yield from self._free_text(LABEL_START, WORDS, stops, most=8)
            labels.setdefault(label.casefold(), label)
            if ended_by == "\n":
                break
        return ", ".join(label for caseless, label in labels.items() if caseless not in ("", "etc"))

    def _with_rules(self, outline: Outline) -> Grammar[Outline]:
        while len(outline.rules) < MAX_RULES:
            rules = _possible_rules(outline)
            if not rules:
                break
            index = yield from self._choose(["End", *(f"{rule}\n" for rule in rules)])
            if index == 0:
                break
            outline = _with_rule(outline, rules[index - 1])
        return outline

    def _choose(self, options: list[str]) -> Grammar[int]:
        return self.assistant.choose(self.completion, options)

    def _free_text(self, first: str, later: str, stops: list[str], most: int) -> Grammar[tuple[str, str]]:
        return self.assistant.free_text(self.completion, first, later, stops, most)


def _with_rule(outline: Outline, rule: str) -> Outline:
    return replace(outline, rules=(*outline.rules, rule))


def _possible_rules(outline: Outline) -> list[str]:
    """Those that suit the drafted ranges, and that share no column with a rule that the outline has."""
    used = {word for rule in outline.rules for word in rule.split()}
    ordered = [field for field in outline.fields if field.column.is_ordered and field.name not in used]
    numbers = [field for field in ordered if not field.column.type.time_scale]
    rules = [*_plausible_orders(ordered), *_plausible_formulas(numbers)]
    return [rule for rule in rules if _is_valid(_with_rule(outline, rule))]


def _plausible_orders(fields: list[Field]) -> Iterator[str]:
    """`a <= b` for two fields of one kind whose ranges overlap, where that of b lies no lower."""
    for lower, upper in permutations(fields, 2):
        lower_min, lower_max = lower.bounds
        upper_min, upper_max = upper.bounds
        ranges_suit = lower_min <= upper_min < lower_max <= upper_max
        is_same_scale = lower.column.is_moment or upper_max <= 2 * lower_max
        if lower.kind == upper.kind and ranges_suit and is_same_scale:
            yield f"{lower.name} <= {upper.name}"


def _plausible_formulas(fields: list[Field]) -> Iterator[str]:
    """A field as the sum or product of two earlier ones, where its highest value is of the size that this gives."""
    for first, second, result in combinations(fields, 3):
        _, first_max = first.bounds
        _, second_max = second.bounds
        _, result_max = result.bounds
        for sign, computed_max in (("+", first_max + second_max), ("*", first_max * second_max)):
            if max(first_max, second_max, computed_max / 20) <= result_max <= 2 * computed_max:
                yield f"{result.name} = {first.name} {sign} {second.name}"


def _is_valid(outline: Outline) -> bool:
    try:
        outline.checked_rules()
    except InputError:
        return False
    return True


def draft_outline(about: str, settings: Asking | None = None, *, progress: Progress = silent) -> Outline:
    """A schema for the table that `about` describes.

    >>> smallest = ts.Asking(language_model="HuggingFaceTB/SmolLM2-135M-Instruct")
    >>> outline = ts.draft_outline("orders of a bookshop", smallest)
    >>> outline.about, 1 <= len(outline.fields) <= 10
    ('orders of a bookshop', True)
    """
    settings = settings or Asking()
    about = " ".join(about.split())
    if not 0 < len(about) <= MAX_ABOUT:
        raise InputError(f'Describe the table in 1 to {MAX_ABOUT} characters, such as "orders of a small bookshop".')
    if settings.language_model == NO_MODEL:
        raise InputError("Drafting a schema needs a language model. Without one, write the schema yourself (--schema).")
    assistant = Assistant(settings, part(progress, 0, 0.1))

    def grammar(completion: Completion) -> Grammar[Outline]:
        return _OutlineGrammar(assistant, completion, part(progress, 0.1, 1)).outline(about)

    (outline,) = assistant.answers([*EXAMPLES, QUESTION.format(about)], [grammar])
    return outline
