import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import tabstudio
from tabstudio.invention import drafting, writing
from tabstudio.sources.samples import orders
from tabstudio.workspace import ALL_TASKS
from tests.small_shop import write_shop_sqlite

ROOT = Path(__file__).parents[1]


def test_every_command_and_public_name_is_documented():
    commands, python = ((ROOT / "docs" / name).read_text() for name in ("commands.md", "python.md"))
    assert [name for name, task in ALL_TASKS.items() if task.about and f"| `{name} " not in commands] == []
    assert [name for name in tabstudio.__all__ if f"`{name}" not in python or not getattr(tabstudio, name)] == []


SMALLEST = {
    "invent": ["--language-model", "HuggingFaceTB/SmolLM2-135M-Instruct"],
    "synth": ["--epochs", "1"],
    "pretrain": ["--epochs", "2"],
}


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
        if "\ntabstudio " in page.read_text()
    ],
    ids=lambda page: page.name,
)
def test_the_shown_commands_run(cli, monkeypatch, page):
    monkeypatch.setattr(writing, "TEXTS", 4)
    monkeypatch.setattr(drafting, "MAX_FIELDS", 3)
    orders(300).to_csv("orders.csv", index=False)
    orders(100, seed=2).to_csv("last-month.csv", index=False)
    orders(5)[["city", "price"]].to_csv("partial.csv", index=False)
    write_shop_sqlite("shop.sqlite")
    Path("about.json").write_text('{"price": "Price of one item"}')
    texts = [f"Visit {n} was quite {('dull', 'nice')[n % 2]}" for n in range(50)]
    pd.DataFrame({"stars": [1, 5] * 25, "size": [2, 3, 4, 5, 6] * 10, "review": texts}).to_csv(
        "reviews.csv", index=False
    )
    for command, *words in map(shlex.split, re.findall(r"^tabstudio (.*)", page.read_text(), re.MULTILINE)):
        code, _, said = cli(command, *SMALLEST.get(command, []), *words)
        assert code == 0 and Path(words[words.index("--out") + 1]).exists(), said


def test_links_and_pictures_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [link for link in links if not link.exists()] == []


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders(300).to_csv("orders.csv", index=False)
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)), {})
    assert len(pd.read_csv("synthetic.csv")) == 1000
