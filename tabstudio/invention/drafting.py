"""A language model drafts a schema from a few words."""

from tabstudio.errors import InputError
from tabstudio.invention.outline import Outline
from tabstudio.invention.sketch import outline_of
from tabstudio.invention.sketching import sketches
from tabstudio.language.assistant import Assistant
from tabstudio.language.settings import NO_MODEL, Asking
from tabstudio.progress import Progress, part, silent

MAX_FIELDS = 7  # a small model's later columns repeat the earlier ones
MAX_ABOUT = 500  # characters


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
        raise InputError("Drafting a schema needs a language model. Without one, take --ready or --schema.")
    assistant = Assistant(settings, part(progress, 0, 0.3))
    (sketch,) = sketches([about], assistant, MAX_FIELDS, part(progress, 0.3, 1))
    return outline_of(about, sketch)
