"""A language model sketches a table: it names the columns, writes a few rows, and gives the range of each quantity.

The rows show kinds, labels and what goes together. They are too few to show where a range ends.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import resources

from tabstudio.invention.naming import to_sample, without_repeats
from tabstudio.invention.sketch import Sketch
from tabstudio.language.assistant import Assistant
from tabstudio.language.decoding import Completion, Grammar
from tabstudio.model.semantics import EncoderUnavailable, embed
from tabstudio.model.settings import DEFAULT_ENCODER
from tabstudio.progress import Progress, part

MIN_COLUMNS = 6
SAMPLE_ROWS = 6
EXAMPLES_SHOWN = 6
MAX_NAME_TOKENS, MAX_CELL_TOKENS, MAX_RANGE_TOKENS = 12, 12, 24
CELL = r"(?:[^\W]|[-+ '&/.:%])+"  # for the text of one token

WHICH_COLUMNS = "Which columns does a spreadsheet of {} have?"
WHICH_ROWS = f"Write {SAMPLE_ROWS} realistic and varied rows of a table of {{}}, as CSV with the columns {{}}."
EXAMPLE_ROWS = (
    WHICH_ROWS.format("trees in a city park", "species, age_years, height_m, health, needs_pruning"),
    """species,age_years,height_m,health,needs_pruning
oak,85,24.5,good,no
birch,12,7.8,fair,yes
maple,34,15.2,good,no
willow,4,2.6,poor,no
pine,140,31.0,good,yes
beech,58,21.4,fair,no
""",
    WHICH_ROWS.format("bookings at a hair salon", "start_time, service, price_usd, payment"),
    """start_time,service,price_usd,payment
09:30,haircut,38.00,card
14:15,highlights,145.00,voucher
11:00,beard trim,16.50,cash
17:45,blow dry,29.00,card
12:30,colouring,92.00,app
16:00,perm,110.00,cash
""",
)
WHICH_RANGES = "In a real table of {}, between which values do 98% of the rows lie? Answer for {}."
EXAMPLE_RANGES = (
    WHICH_RANGES.format("trees in a city park", "age_years, height_m"),
    "age_years: 2 to 180\nheight_m: 1.5 to 35.0\n",
    WHICH_RANGES.format("projects of a building contractor", "start_time, budget_usd, workers, margin_percent"),
    "start_time: 06:00 to 10:00\nbudget_usd: 15000 to 2500000\nworkers: 2 to 60\nmargin_percent: 2.0 to 25.0\n",
)


@cache
def examples() -> dict[str, str]:
    """The columns of some tables, by their requests."""
    text = resources.files(__package__).joinpath("examples.txt").read_text("utf-8")
    return dict(line.split(": ") for line in text.splitlines())


def nearest_examples(abouts: Sequence[str], progress: Progress) -> list[list[str]]:
    """For each request, those of the examples that are most like it, the nearest last."""
    requests = list(examples())
    try:
        vectors = embed([*requests, *abouts], DEFAULT_ENCODER, progress)
    except EncoderUnavailable:  # a language model in a folder must do without the hub
        return [requests[:EXAMPLES_SHOWN] for _ in abouts]
    similarities = vectors[len(requests) :] @ vectors[: len(requests)].T
    return [[requests[place] for place in row.argsort()[-EXAMPLES_SHOWN:]] for row in similarities]


def _names(assistant: Assistant, most: int, progress: Progress, completion: Completion) -> Grammar[list[str]]:
    """With commas between them, up to the end of the model's turn."""
    completion.temperature = 0
    comma, end = assistant.tokens(",")[0], assistant.tokenizer.eos_token_id
    names: list[str] = []
    for count in range(1, most + 1):
        progress(count / most, "Naming the columns")
        first = assistant.matching(" [a-z]+" if names else "[a-z]+")
        stops = [comma, end] if count >= MIN_COLUMNS else [comma]
        tokens, stop = yield from completion.until(first, assistant.matching("[a-z0-9_]+"), stops, MAX_NAME_TOKENS)
        names.append(assistant.text(tokens))
        if stop == end:
            break
    return without_repeats(names)


def _samples(
    assistant: Assistant, names: list[str], progress: Progress, completion: Completion
) -> Grammar[dict[str, list[str]]]:
    """Lines of CSV, each with a cell for every column.

    A model that has written a cell twice in a row goes on repeating it, so the next must begin otherwise.
    """
    completion.temperature = 0
    allowed = assistant.matching(CELL)
    written: dict[str, list[list[int]]] = {name: [] for name in names}
    for row in range(SAMPLE_ROWS):
        progress(row / SAMPLE_ROWS, "Writing sample values")
        for name, cells in written.items():
            is_stuck = row >= 2 and cells[-1] == cells[-2]
            first = allowed[allowed != cells[-1][0]] if is_stuck else allowed
            stop = assistant.tokens("\n" if name == names[-1] else ",")
            tokens, _ = yield from completion.until(first, allowed, stop, MAX_CELL_TOKENS)
            cells.append(tokens)
    return {name: list(map(assistant.text, cells)) for name, cells in written.items()}


def _ranges(
    assistant: Assistant, names: list[str], progress: Progress, completion: Completion
) -> Grammar[dict[str, str]]:
    """A line for each column."""
    completion.temperature = 0
    ranges = {}
    for place, name in enumerate(names):
        progress(place / len(names), "Choosing ranges")
        assistant.write(completion, f"{name}:")
        ranges[name], _ = yield from assistant.free_text(
            completion, r" -?\d*", r" ?-?\d*|[.:]| to", ["\n"], MAX_RANGE_TOKENS
        )
    return ranges


def with_ranges(
    abouts: Sequence[str], begun: Sequence[Sketch], assistant: Assistant, progress: Progress
) -> list[Sketch]:
    """The model is not shown its sample rows, so that it does not repeat a slip in them."""
    asked = [sketch.quantities for sketch in begun]
    chats = [[*EXAMPLE_RANGES, WHICH_RANGES.format(about, ", ".join(names)), ""] for about, names in zip(abouts, asked)]
    answers = assistant.continuations(chats, [partial(_ranges, assistant, names, progress) for names in asked])
    return [replace(sketch, ranges=ranges) for sketch, ranges in zip(begun, answers)]


def sketches(abouts: Sequence[str], assistant: Assistant, most_columns: int, progress: Progress) -> list[Sketch]:
    """One for each request. Several at once take far less time than each alone."""
    chats = []
    for about, shown in zip(abouts, nearest_examples(abouts, part(progress, 0, 0.05))):
        turns = [turn for request in shown for turn in (WHICH_COLUMNS.format(request), examples()[request])]
        chats.append([*turns, WHICH_COLUMNS.format(about), ""])
    naming = partial(_names, assistant, most_columns, part(progress, 0.05, 0.3))
    named = assistant.continuations(chats, [naming] * len(chats))

    asked = list(map(to_sample, named))
    chats = [
        [*EXAMPLE_ROWS, WHICH_ROWS.format(about, ", ".join(names)), ",".join(names) + "\n"]
        for about, names in zip(abouts, asked)
    ]
    sampling = [partial(_samples, assistant, names, part(progress, 0.3, 0.8)) for names in asked]
    begun = list(map(Sketch, named, assistant.continuations(chats, sampling)))
    return with_ranges(abouts, begun, assistant, part(progress, 0.8, 1))
