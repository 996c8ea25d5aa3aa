"""Words on a page. Streamlit reads Markdown in most places, so anything an analyst wrote goes through here."""

import html
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import streamlit as st

from tabstudio.errors import explain

Tone = Literal["plain", "good", "warn", "bad"]


class Tile(NamedTuple):
    """A value under a caption."""

    caption: str
    value: str
    is_marked: bool


def apply_styles() -> None:
    """Once for each run of a page."""
    st.html(Path(__file__).with_name("styles.css"))


def lead(sentence: str) -> None:
    """A page's answer."""
    st.html(f'<div class="ts-lead">{html.escape(sentence)}</div>')


def note(sentence: str) -> None:
    """In small print."""
    st.html(f'<div class="ts-note">{html.escape(sentence)}</div>')


def box(sentence: str, tone: Tone = "plain", heading: str = "") -> None:
    """In a frame of the tone's colour."""
    title = f"<b>{html.escape(heading)}</b>" if heading else ""
    role = "alert" if tone == "bad" else "note"
    st.html(f'<div class="ts-box ts-{tone}" role="{role}">{title}{html.escape(sentence)}</div>')


def bullets(sentences: Iterable[object]) -> None:
    """A list, or nothing if there are no sentences."""
    items = "".join(f"<li>{html.escape(str(sentence))}</li>" for sentence in sentences)
    if items:
        st.html(f'<ul class="ts-list">{items}</ul>')


def tiles(items: Iterable[Tile]) -> None:
    """Side by side, in as many lines as they need."""
    st.html(f'<div class="ts-tiles">{"".join(map(_tile, items))}</div>')


def _tile(tile: Tile) -> str:
    classes = "ts-tile ts-marked" if tile.is_marked else "ts-tile"
    caption, value = html.escape(tile.caption), html.escape(tile.value)
    return f'<div class="{classes}" title="{caption}"><small>{caption}</small><b>{value}</b></div>'


@contextmanager
def errors_as_messages() -> Iterator[None]:
    """An error that the analyst can act on ends the block and is shown. Any other is a bug, and is raised."""
    try:
        yield
    except Exception as error:
        message = explain(error)
        if message is None:
            raise
        box(message, "bad")
