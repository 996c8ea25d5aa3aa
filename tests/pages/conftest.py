import html
import re
import shlex
from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from tabstudio.sources.samples import orders
from tabstudio.table.edits import Edit
from tabstudio.tasks.inputs import Upload
from tabstudio.ui import state
from tabstudio.workspace import folder

WIDGETS = ("selectbox", "number_input", "text_input", "text_area", "checkbox", "multiselect", "segmented_control")


class App:
    """The app without a browser, with the moves that an analyst makes."""

    def __init__(self, entry):
        self.test = AppTest.from_file(entry, default_timeout=300)
        self.downloads, self.tabs = {}, {}

    def run(self):
        for key, name in self.tabs.items():
            self.test.session_state[f"tabs {key}"] = name
        self.test.run()
        assert [error.value for error in self.test.exception] == []
        return self

    def open(self, page, **tabs):
        self.run()
        self.tabs |= tabs
        self.test.switch_page(f"pages/{page}.py")
        return self.run()

    def find(self, label, kinds=WIDGETS):
        found = [widget for kind in kinds for widget in getattr(self.test.main, kind) if widget.label == label]
        assert found, f"nothing is labelled {label}"
        return found[0]

    def button(self, label):
        return self.find(label, ["button"])

    def click(self, label):
        self.button(label).click()
        return self.run()

    def set(self, label, value):
        self.find(label).set_value(value)
        return self.run()

    def upload(self, label, name, data):
        self.find(label, ["file_uploader"]).set_value((name, data, "application/octet-stream"))
        return self.run()

    def download(self, label):
        self.find(label, ["download_button"])
        data = self.downloads[label]
        data = data() if callable(data) else data
        return data.encode() if isinstance(data, str) else data

    @property
    def text(self):
        blocks = [element.proto.body for element in self.test.main.html] + [text.value for text in self.test.main.text]
        return html.unescape(re.sub("<[^>]+>", " ", "\n".join(blocks)))

    @property
    def errors(self):
        return [element.proto.body for element in self.test.main.html if "ts-box ts-bad" in element.proto.body]

    def command(self, place=-1):
        """The words of a command that the page shows, once the files that it offers for it are in this folder."""
        for button in self.test.main.download_button:
            if button.label.startswith("`"):
                Path(button.label.strip("`")).write_bytes(self.download(button.label))
        program, *words = shlex.split(self.test.main.code[place].value)
        assert program == "tabstudio"
        return shlex.join(words)


@pytest.fixture(scope="session")
def entry(tmp_path_factory):
    """AppTest draws nothing for a file that ends in `st.App`, and looks for the pages beside its file."""
    path = tmp_path_factory.mktemp("app") / "entry.py"
    path.write_text("from app import main\nmain()\n")
    path.with_name("pages").symlink_to(Path(__file__).parents[2] / "pages")
    return path


@pytest.fixture
def app(entry, workspace, at_once, monkeypatch):
    app, download_button = App(entry), st.download_button

    def remembering(label, data, *arguments, **options):
        app.downloads[label] = data
        return download_button(label, data, *arguments, **options)

    monkeypatch.setenv(folder.VARIABLE, str(workspace.folder))
    monkeypatch.setattr(state, "may_use_paths", lambda: True)
    monkeypatch.setattr(st, "download_button", remembering)
    return app


@pytest.fixture
def table(workspace, cli):
    """An upload whose file is also in the folder where commands run, with something said about its columns."""
    orders(160).to_csv("shop.csv", index=False)
    table = workspace.tables.add(Upload("shop.csv", Path("shop.csv").read_bytes()), "shop")
    edits = {"express": Edit(included=False), "price": Edit(description="Price of one item")}
    return table.edit(edits).use_encoder("none")
