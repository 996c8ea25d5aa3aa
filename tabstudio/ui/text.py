"""Words on a page. Streamlit reads Markdown in most places, so anything an analyst wrote goes through here."""

import html
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

import streamlit as st

from tabstudio.errors import explain

Tone = Literal["plain", "good", "warn", "bad"]

_STYLES = """<style>
[data-testid="stMainBlockContainer"] { padding: 3rem 2.5rem 4rem; max-width: 1500px }
.ts-lead { font-size: 1.15rem; line-height: 1.45; overflow-wrap: anywhere }
.ts-note { opacity: .72; font-size: .9rem; overflow-wrap: anywhere }
.ts-box { padding: .65rem .9rem; border-radius: 8px; border-left: 4px solid #8888; background: #8881; overflow-wrap: anywhere }
.ts-box b { display: block }
.ts-good { border-color: #2e9e6b; background: #2e9e6b1a }
.ts-warn { border-color: #c9920e; background: #c9920e1a }
.ts-bad { border-color: #d64545; background: #d645451a }
.ts-list { margin: 0; padding-left: 1.2rem; overflow-wrap: anywhere }
.ts-cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(9.5rem, 1fr)); gap: .4rem; max-height: 21rem; overflow: auto }
.ts-card { padding: .35rem .6rem; border: 1px solid #8885; border-radius: 8px }
.ts-card > * { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.ts-card small { opacity: .72 }
.ts-card.ts-marked { border-color: #14958a; background: #14958a22 }
</style>"""


def apply_styles() -> None:
    st.html(_STYLES)


def lead(sentence: str) -> None:
    """A page's answer."""
    st.html(f'<div class="ts-lead">{html.escape(sentence)}</div>')


def note(sentence: str) -> None:
    st.html(f'<div class="ts-note">{html.escape(sentence)}</div>')


def box(sentence: str, tone: Tone = "plain", heading: str = "") -> None:
    title = f"<b>{html.escape(heading)}</b>" if heading else ""
    st.html(
        f'<div class="ts-box ts-{tone}" role="{"alert" if tone == "bad" else "note"}">{title}{html.escape(sentence)}</div>'
    )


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
