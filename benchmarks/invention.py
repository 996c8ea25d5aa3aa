"""Draft a schema for each line of a file of requests, and print the drafts for marking. Each must also give rows.

python -m benchmarks.invention REQUESTS [--language-model NAME] [--first N] [--sketches FILE]

The model's raw answers are kept in the file of --sketches, and are not asked for again while that is there.
"""

import argparse
import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tabstudio as ts
from benchmarks import tables
from tabstudio.invention.drafting import MAX_FIELDS
from tabstudio.invention.sketch import Sketch, outline_of
from tabstudio.invention.sketching import sketches
from tabstudio.language.assistant import Assistant
from tabstudio.progress import silent

BATCH = 20  # requests


def sketched(requests: list[str], language_model: str) -> dict[str, dict[str, Any]]:
    """The model's answer to each."""
    assistant = Assistant(ts.Asking(language_model=language_model), silent)
    start, answers = time.process_time(), []
    for first in range(0, len(requests), BATCH):
        answers += sketches(requests[first : first + BATCH], assistant, MAX_FIELDS, silent)
    print(f"{language_model}: {time.process_time() - start:.0f} CPU seconds; {tables.hardware()}")
    return dict(zip(requests, map(asdict, answers)))


def main() -> None:
    """Print Markdown, with a heading for each request."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requests", type=Path)
    parser.add_argument("--language-model", default=ts.Asking().language_model)
    parser.add_argument("--first", type=int)
    parser.add_argument("--sketches", type=Path)
    args = parser.parse_args()

    requests = args.requests.read_text().splitlines()[: args.first]
    answers = json.loads(args.sketches.read_text()) if args.sketches and args.sketches.exists() else {}
    if missing := [request for request in requests if request not in answers]:
        answers |= sketched(missing, args.language_model)
    if args.sketches:
        args.sketches.write_text(json.dumps(answers, indent=1))
    for request in requests:
        outline = outline_of(request, Sketch(**answers[request]))
        ts.invent(outline, 200, ts.Asking(language_model="none")).table()
        print(f"\n### {request}\n", "```text", *outline.lines(), "```", sep="\n")


if __name__ == "__main__":
    main()
