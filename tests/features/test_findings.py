import subprocess
import sys
from dataclasses import replace

import pytest

from tabstudio.features.findings import Findings, Ranked


def ranked(formula, sentence, kept):
    return Ranked(formula, sentence, credit=0.1, effect=0.1, kept=kept, bands=[], target=[], errors=[], measure="")


FINDINGS = Findings(
    target="total",
    metric="RMSE",
    guess=9,
    before=4,
    after=3,
    ranked=[
        ranked("quantity * Price", "quantity times Price", kept=True),
        ranked("freq(city)", "How many rows have this city", kept=False),
    ],
    funnel=[],
    curve=[],
    warnings=[],
    notes=[],
    interval=(0.1, 0.4),
)


@pytest.mark.parametrize(
    ("text", "positions"), [("", [0, 1]), ("price", [0]), ("HOW MANY", [1]), ("freq(", [1]), ("q.*y", [])]
)
def test_features_are_filtered_by_plain_text_in_their_formula_or_sentence(text, positions):
    assert FINDINGS.positions_matching(text) == positions


def test_the_verdict_counts_the_kept_features():
    assert FINDINGS.kept_positions == [0]
    assert FINDINGS.verdict == (
        "1 new feature lowers the held-out RMSE by 25.0%, from 4 to 3, on rows that had no part in the choice (95% "
        "interval of the gain: 10.0% to 40.0%). A constant guess scores 9."
    )


@pytest.mark.parametrize(
    ("after", "interval", "words"),
    [
        (3.9, (-0.02, 0.07), "The interval includes no gain at all"),
        (4.4, (-0.15, -0.05), "raises the held-out RMSE by 10.0%"),
        (4.4, (-0.15, -0.05), "That is a loss"),
        (3, None, "on the rows that made the choice"),
    ],
)
def test_the_verdict_says_when_a_gain_is_not_sure(after, interval, words):
    findings = replace(FINDINGS, after=after, interval=interval)
    assert words in findings.verdict and not findings.is_sure


def test_what_a_page_needs_imports_no_lightgbm():
    modules = ", ".join(f"tabstudio.features.{name}" for name in ("findings", "operators", "recipe", "settings", "sql"))
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'lightgbm' not in sys.modules"], check=True)
