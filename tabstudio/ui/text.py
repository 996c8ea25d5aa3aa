"""Words on a page. Streamlit reads Markdown in most places, so anything an analyst wrote goes through here."""

import html
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import streamlit as st

from tabstudio.errors import explain

Tone = Literal["plain", "good", "warn", "bad"]


def apply_styles() -> None:
    st.html(Path(__file__).with_name("styles.css"))


def lead(sentence: str) -> None:
    """A page's answer."""
    st.html(f'<div class="ts-lead">{html.escape(sentence)}</div>')


def note(sentence: str) -> None:
    st.html(f'<div class="ts-note">{html.escape(sentence)}</div>')


def box(sentence: str, tone: Tone = "plain", heading: str = "") -> None:
    title = f"<b>{html.escape(heading)}</b>" if heading else ""
    role = "alert" if tone == "bad" else "note"
    st.html(f'<div class="ts-box ts-{tone}" role="{role}">{title}{html.escape(sentence)}</div>')


def bullets(sentences: Iterable[object]) -> None:
    if items := "".join(f"<li>{html.escape(str(sentence))}</li>" for sentence in sentences):
        st.html(f'<ul class="ts-list">{items}</ul>')


def cards(items: Iterable[tuple[str, str, bool]]) -> None:
    """Each is a caption, a value, and whether to mark it."""
    cells = "".join(
        f'<div class="ts-card{" ts-marked" * marked}" title="{html.escape(caption)}">'
        f"<small>{html.escape(caption)}</small><b>{html.escape(value)}</b></div>"
        for caption, value, marked in items
    )
    st.html(f'<div class="ts-cards">{cells}</div>')


def tabs(views: Mapping[str, Callable[..., object]], key: str, *arguments: object) -> None:
    """Only the open tab's view is run."""
    for tab, view in zip(st.tabs(list(views), key=f"tabs {key}", on_change="rerun"), views.values()):
        if tab.open:
            with tab, errors_as_messages():
                view(*arguments)


@contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        box(message, "bad")
