"""The chain of steps from each stored format to the next. A step works on plain content, and knows no working class."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tabstudio.storage import formats
from tabstudio.storage.formats import VERSION, Format

# From the content and the folder that the file lies in, which is None for an upload.
Step = Callable[[Any, Any], Any]


def migrate(format_: Format, content: Any, version: int, folder: Path | None) -> Any:
    """Content that was stored in `version`, as the present version would have stored it."""
    for earlier in range(version, VERSION):
        if format_ in STEPS[earlier]:
            content = STEPS[earlier][format_](content, folder)
    return content


def _renamed(content: dict[str, Any], **names: str) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in content.items()}


# From format 1 to 2

_FILES_BY_MARKER = {
    "model.json": r"model\.json|weights\.safetensors",
    "base.json": r"base\.json|weights\.safetensors",
    "synthesizer.json": (
        r"(synthesizer|stages|copula|language|network/model)\.json"
        r"|(hashes|effects|language|network/weights)\.safetensors|(locator|trees)-\d+\.txt"
    ),
}


def unlisted_files(names: set[str]) -> set[str]:
    """Which of a folder's files are TabStudio's, in format 1, which kept no list of them."""
    patterns = [pattern for marker, pattern in _FILES_BY_MARKER.items() if marker in names]
    return {name for name in names if any(re.fullmatch(pattern, name) for pattern in patterns)}


def _rules_1(rules: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    """Rules did not say which cells they were found on. That is certain only for a table that was read once."""
    cells = [path.name for path in folder.glob("cells-*.duckdb")] if folder else []
    return rules | {"found_on": cells[0] if len(cells) == 1 else None}


def _synthesizer_1(synthesizer: dict[str, Any], folder: Path) -> dict[str, Any]:
    plan = _renamed(synthesizer["plan"], legs="columns", fresh="made_up")
    plan["columns"] = [
        _renamed(column, route="transform", blanked_by="overridden_by")
        | {"transform": _renamed(column["route"], route="transform")}
        | {"overridden_by": [] if column["blanked_by"] is None else [column["blanked_by"]], "repeat": None}
        for column in plan["columns"]
    ]
    # Each personal detail was made up alone, and whatever was not made up was drawn.
    styles = {column["column"]: column["style"] for column in plan["made_up"]}
    details = {name: style for name, style in styles.items() if style not in ("identifier", "text")}
    forms = {"name": "{first} {last}", "email": "{first}.{last}"}
    columns = ({"column": name, "detail": detail, "form": forms.get(detail, "")} for name, detail in details.items())
    plan |= {"people": [{"columns": [column]} for column in columns], "places": [], "decimals": {}}
    roles = {None: "plain", "identifier": "key", "text": "text"}
    for column in synthesizer["rules"]["columns"]:
        column["role"] = roles.get(styles.get(column["name"]), "personal")
    return synthesizer | {"plan": plan, "policy": None}


def _table_1(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Choosing one of these kinds was the way to keep a column's values out of a synthetic table."""
    for column in table["schema"]["columns"]:
        if column["name"] in table["schema"]["corrected"]:
            column["role"] = {"identifier": "key", "text": "text"}.get(column["kind"])
    return table


def _trees_engine_1(columns: list[dict[str, Any]], folder: Path) -> list[dict[str, Any]]:
    return [_renamed(column, halving="class_tree") for column in columns]


def _report_1(report: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The app always held rows out, so only a small table went untested."""
    reason = "There are too few real rows to hold some out for a fair test."
    return report | {"untested_because": None if report["evidence"] else reason}


def _run_state_1(state: dict[str, Any], folder: Path) -> dict[str, Any]:
    return _renamed(state, stages_done="steps_done")


def _run_1(run: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A job named other runs and took its files from fixed places. A task has the path of all that it reads."""
    job = dict(run["job"])
    name = job.pop("job")
    if run["table"]:
        _table_1(run["table"], folder)
    if job.get("model"):
        job["model"] = f"../{job['model']}/model"
    if run["table"] and name != "predict":
        job["table"] = _stored_cells_1(run["table_id"], run["table"])
    task_name, task = _task_1(name, job, folder)
    others = {key: value for key, value in run.items() if key != "job"}
    return others | {"task_name": task_name, "task": task}


def _stored_cells_1(table_id: str, table: dict[str, Any]) -> dict[str, Any]:
    origin = table["origin"] and str(Path("../../tables", table_id) / table["origin"])
    cells = f"../../tables/{table_id}/{table['cells']}"
    return {key: table[key] for key in ("name", "file_name", "schema")} | {"cells": cells, "origin": origin}


def _task_1(name: str, job: dict[str, Any], folder: Path) -> tuple[str, dict[str, Any]]:
    match name:
        case "load":
            table = {"path": job["path"], "reading": job["reading"]}
            return "add", {"table": table, "name": job["name"], "workspace": "../.."}
        case "pretrain":
            return "explore", job
        case "pretrain together":
            tables = [_stored_table_1(folder, table_id) for table_id in job["tables"]]
            first, *others = [table for table in tables if table] or [{"path": "deleted"}]
            return "together", {"table": first, "others": others, "settings": job["settings"]}
        case "predict":
            table = {"path": "input", "reading": job["reading"]}
            return "predict", {"table": table, "model": job["model"], "keep_columns": True}
        case "surprises":
            width = len(job["table"]["schema"]["columns"])
            return "surprises", job | {"first_rows": max(1_000, 20_000_000 // width**2)}
        case "search":
            return "features", job
        case "try feature":
            return name, _renamed(job, inputs="columns")
        case "find rules":
            return "refresh rules", job
        case "synthesize":
            return "synth", _synthesize_1(job, folder)
        case "invent":
            unaided = {"language_model": "none"} if job["unaided"] else {}
            return "invent", {"outline": job["outline"], "rows": job["rows"], "settings": job["settings"] | unaided}
    return name, job


def _stored_table_1(run_folder: Path, table_id: str) -> dict[str, Any] | None:
    """A base's run kept only the ids of its tables, any of which may have been deleted since."""
    path = run_folder.parents[1] / "tables" / table_id / formats.TABLE.file_name
    return _stored_cells_1(table_id, json.loads(path.read_bytes())["content"]) if path.exists() else None


def _synthesize_1(job: dict[str, Any], folder: Path) -> dict[str, Any]:
    task = _renamed(job, writes_text="write_text", fit="same_fit") | {"report": "report.html"}
    if job["fit"]:
        task["same_fit"] = f"../{job['fit']}/synthesizer"
    for field, file in (("rules", "rules.json"), ("complete", "input")):
        if (folder / file).exists():
            task[field] = file
    return task


STEPS: dict[int, dict[Format, Step]] = {
    1: {
        formats.TABLE: _table_1,
        formats.RULES: _rules_1,
        formats.SYNTHESIZER: _synthesizer_1,
        formats.TREES_ENGINE: _trees_engine_1,
        formats.REPORT: _report_1,
        formats.RUN: _run_1,
        formats.RUN_STATE: _run_state_1,
    },
}
