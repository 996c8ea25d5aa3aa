"""TabStudio's navigation and sidebar. Start it with `tabstudio`, or `streamlit run app.py`."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from tabstudio.ui.guard import Guard

HERE = Path(__file__).parent
PAGES = {
    "": [("start", "Start", "home")],
    "Prepare": [
        ("data", "Data", "table"),
        ("database", "Database", "schema"),
        ("columns", "Columns", "edit_note"),
        ("pretrain", "Pretrain", "neurology"),
    ],
    "Understand": [("relations", "Relations", "hub"), ("permutation_lab", "Permutation lab", "science")],
    "Use": [
        ("predict", "Predict", "target"),
        ("features", "Features", "function"),
        ("synthesize", "Synthesize", "auto_awesome"),
        ("invent", "Invent", "lightbulb"),
    ],
}


def main() -> None:
    """Draw the page that the address names."""
    st.set_page_config("TabStudio", str(HERE / "assets/icon.svg"), layout="wide")
    st.logo(str(HERE / "assets/logo.svg"), icon_image=str(HERE / "assets/icon.svg"), size="large")
    # Navigation must run inside main(): otherwise a deep link to a fresh server finds pages/ and skips this file.
    page = st.navigation(
        {
            section: [
                st.Page(HERE / f"pages/{name}.py", title=title, icon=f":material/{icon}:")
                for name, title, icon in pages
            ]
            for section, pages in PAGES.items()
        },
        expanded=True,
    )
    from tabstudio.ui import sidebar, text

    text.apply_styles()
    with text.errors_as_messages():
        with st.sidebar:
            sidebar.show()
        page.run()


app = st.App(main, middleware=[Middleware(Guard, address=lambda: st.get_option("server.address"))])
