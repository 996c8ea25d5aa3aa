"""Stage one: a language model drafts a schema. The grammar admits only valid ones."""

import datetime
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np

from tabstudio.errors import InputError
from tabstudio.invention.outline import Field, Outline
from tabstudio.language.assistant import PROSE, WORDS, Assistant
from tabstudio.language.decoding import Pen, Script
from tabstudio.language.settings import NO_MODEL, Asking
from tabstudio.progress import Progress, part, silent
from tabstudio.table.kinds import kind_names

MIN_FIELDS, MAX_FIELDS, MAX_LABELS, MAX_RULES = 5, 10, 8, 3
MAX_ABOUT = 500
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


class _Drafter:
    def __init__(self, assistant: Assistant, pen: Pen, progress: Progress) -> None:
        self.assistant, self.pen, self.progress = assistant, pen, progress

    def _number(self, stop: str, is_whole: bool) -> Script[float]:
        assistant, pen = self.assistant, self.pen
        assistant.say(pen, " ")
        text, end = yield from assistant.free(pen, "[0-9]{1,3}", "[0-9]{1,3}", [stop, *"." * (not is_whole)], 7)
        if end == ".":
            decimals, _ = yield from assistant.free(pen, "[0-9]{1,3}", "[0-9]{1,3}", [stop], 2)
            return float(f"{text[:9]}.{decimals[:2]}")
        return float(text[:9])

    def _values(self, kind: str) -> Script[str]:
        assistant, pen = self.assistant, self.pen
        if kind in ("number", "whole number"):
            first = yield from self._number(" to", kind == "whole number")
            low, high = sorted([first, (yield from self._number("\n", kind == "whole number"))])
            places = 2 * (kind == "number")
            return f"{low:.{places}f} to {high if high > low else 2 * low + 10:.{places}f}"
        if kind in ("date", "timestamp"):
            years = range(1930, datetime.date.today().year + 1)
            start = years[(yield from assistant.choose(pen, [f" {year}-01-01 to" for year in years]))]
            end = start + (yield from assistant.choose(pen, [f" {y}-12-31\n" for y in range(start, years.stop)]))
            return f"{start}-01-01 to {end}-12-31"
        labels: dict[str, str] = {}
        for number in range(MAX_LABELS):
            stops = [","] * (number < MAX_LABELS - 1) + ["\n"] * (number > 0)
            label, stop = yield from assistant.free(pen, r" [^\W_]+| ", WORDS, stops, 8)
            labels.setdefault(label.casefold(), label)
            if stop == "\n":
                break
        return ", ".join(label for key, label in labels.items() if key not in ("", "etc"))

    def _field(self, start: str) -> Script[Field]:
        """`start` is the first token of its name."""
        assistant, pen = self.assistant, self.pen
        name = start
        for length in range(6):
            more = assistant.matching("[a-z0-9_]+")[: None if length < 5 else 0]
            if (token := (yield from pen.pick(np.append(more, assistant.tokens(" |")[0])))) not in more:
                break
            name += assistant.pieces[token]
        kind = kind_names()[(yield from assistant.choose(pen, [f" {kind} |" for kind in kind_names()]))]
        has_values = kind not in ("identifier", "yes/no", "text")
        about, _ = yield from assistant.free(pen, r" [A-Z][a-z]*", PROSE, [" |" if has_values else "\n"], 14)
        values = (yield from self._values(kind)) if has_values else ""
        if kind == "identifier":
            values = f"{name[:3].upper().strip('_')}-######"
        return Field(name, "text" if kind == "label" and not values else kind, about.rstrip(",. "), values)

    def outline(self, about: str) -> Script[Outline]:
        assistant, pen, fields = self.assistant, self.pen, dict[str, Field]()
        closing, pen.temperature = assistant.tokens("Rules:\n"), 0.3
        ends = np.append(closing[:1], assistant.matching("rules"))  # models also start that heading in lower case
        for line in range(MAX_FIELDS + 1):
            self.progress(line / (MAX_FIELDS + 1), "Drafting the schema")
            starts = np.setdiff1d(assistant.matching("[a-z]+"), ends)[: None if line < MAX_FIELDS else 0]
            may_end = len(fields) >= MIN_FIELDS or line == MAX_FIELDS
            if (token := (yield from pen.pick(np.append(starts, ends) if may_end else starts))) in ends:
                break
            field = yield from self._field(assistant.pieces[token])
            fields.setdefault(field.name, field)
        pen.write(closing[1:])
        outline, pen.temperature = Outline(about, tuple(fields.values())), 0
        while len(outline.rules) < MAX_RULES and (options := _possible_rules(outline)):
            if not (place := (yield from assistant.choose(pen, ["End", *(f"{rule}\n" for rule in options)]))):
                break
            outline = replace(outline, rules=(*outline.rules, options[place - 1]))
        return outline


def _possible_rules(outline: Outline) -> list[str]:
    """Those that suit the drafted ranges, and that share no column with a rule of their own sort."""
    used = {word for rule in outline.rules for word in rule.split()}
    ordered = [field for field in outline.fields if field.column.is_ordered and field.name not in used]
    texts = [
        f"{a.name} <= {b.name}"
        for a, b in permutations(ordered, 2)
        if a.kind == b.kind and a.bounds[0] <= b.bounds[0] < a.bounds[1] <= b.bounds[1]
        if a.column.is_time or b.bounds[1] <= 2 * a.bounds[1]
    ]
    for a, b, result in combinations([field for field in ordered if field.column.is_number], 3):
        highs = {"+": a.bounds[1] + b.bounds[1], "*": a.bounds[1] * b.bounds[1]}
        texts += [
            f"{result.name} = {a.name} {sign} {b.name}"
            for sign, high in highs.items()
            if max(a.bounds[1], b.bounds[1], high / 20) <= result.bounds[1] <= 2 * high
        ]
    possible = []
    for text in texts:
        with suppress(InputError):
            replace(outline, rules=(*outline.rules, text)).checked_rules()
            possible.append(text)
    return possible


def draft_outline(about: str, settings: Asking | None = None, *, progress: Progress = silent) -> Outline:
    """A schema for the table that `about` describes."""
    settings, about = settings or Asking(), " ".join(about.split())
    if not 0 < len(about) <= MAX_ABOUT:
        raise InputError(f'Describe the table in 1 to {MAX_ABOUT} characters, such as "orders of a small bookshop".')
    if settings.language_model == NO_MODEL:
        raise InputError("Drafting a schema needs a language model. Without one, write the schema yourself (--schema).")
    assistant, drafting = Assistant(settings, part(progress, 0, 0.1)), part(progress, 0.1, 1)
    turns = [*EXAMPLES, QUESTION.format(about)]
    return assistant.answers(turns, [lambda pen: _Drafter(assistant, pen, drafting).outline(about)])[0]
