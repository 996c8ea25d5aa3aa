"""Everything that TabStudio stores, as it stands in the files.

A JSON file is {"tabstudio": a format's name, "version": VERSION, "content": ...}, and unless people edit it, has the
"checksum" of that content. Content is checked against its declaration in this package whenever it is written, so a
working class cannot change a file by accident. To change a declaration, raise VERSION and add a step to
`migrations.py`.

The fields of settings, tasks and rules are not repeated here. Users type them as flags and in rules files, so their
names are public and never change.
"""

from dataclasses import dataclass
from typing import Any

from tabstudio.storage.formats import features, linked, models, privacy, reports, schemas, synthesis, tables

VERSION = 2


@dataclass(frozen=True, eq=False)
class Format:
    """One kind of JSON file."""

    name: str
    content: Any
    file: str = ""  # its name in a folder of TabStudio's, if that is not `name`.json
    indent: int | None = None  # for those that people edit

    @property
    def is_edited(self) -> bool:
        """Whether people change it by hand, so that it has no checksum."""
        return self.indent is not None

    @property
    def file_name(self) -> str:
        """What it is called in a folder of TabStudio's."""
        return self.file or f"{self.name}.json"


def columns_of(rows: str) -> Format:
    """What stands beside the Parquet file `rows`.parquet of a run."""
    return Format(f"{rows} columns", list[tables.Column])


# Further text columns may follow in that Parquet file, each named by this and a column: its cells as they were written.
AS_WRITTEN = "\x1fas written: "

# In a workspace. A table's cells are the text columns c0, c1, ... of the DuckDB table `cells`, beside `set_aside`.
WORKSPACE = Format("workspace", dict[str, Any])
LAST_TABLE = Format("last table", str, "last-table.json")
TABLE = Format("table", tables.Table)
DATABASE = Format("database", tables.Database)
RUN = Format("run", tables.Run)
RUN_STATE = Format("state", tables.RunState)
SPENT = Format("spent budget", list[tuple[float, float]], "spent.json")  # each private fit's epsilon and delta
RUN_PROCESS = Format("process", tuple[int, float])

# Files of their own.
RULES = Format("rules file", synthesis.Rules, "rules.json", indent=1)
LINKS = Format("links file", tables.Links, "links.json", indent=1)
RECIPE = Format("recipe", features.Recipe)
OUTLINE = Format("schema", schemas.Outline, indent=1)

# Folders, each marked by one of these. CONTENTS has the checksum of each file that TabStudio wrote into it.
CONTENTS = Format("contents", dict[str, str])
MODEL = Format("model", models.Model)
BASE = Format("base model", models.Base, "base.json")
SYNTHESIZER = Format("synthesizer", synthesis.Synthesizer)
WEIGHTS = "weights.safetensors"  # of a model or a base
REAL_HASHES = "hashes.safetensors"  # of a synthesizer

# In a synthesizer's folder, beside the engine's safetensors or LightGBM text. A pretrained model is in network.
CAUSAL_NETWORK = Format("causal network", models.Model, "causal.json")
TREES_ENGINE = Format("trees engine", list[synthesis.TreesColumn], "stages.json")
COPULA_ENGINE = Format("copula", synthesis.Copula)
RELEASE = Format("noisy measurements", privacy.Release, "measurements.json")  # in place of an engine's files
LINKED = Format("linked fit", linked.LinkedFit, "linked.json")  # its parts are the folders part-0, part-1, ...
PART = Format("part", linked.Part)
HISTORY_MODEL = Format("history model", linked.HistoryModel, "histories.json")
INDEPENDENT_ROWS = Format("independent rows", linked.IndependentRows, "rows.json")
LANGUAGE_ENGINE = Format("language engine", synthesis.LanguageEngine, "language.json")

# A checkpoint is one safetensors file, named by 16 hex digits that stand for its table and settings.
CHECKPOINT_NAME = r"[0-9a-f]{16}\.safetensors"

# Results, in a run's folder.
ADDED_TABLE = Format("table", str)
BASE_TABLES = Format("tables", list[str])
TABLE_NAMES = Format("table names", list[str])
DECLARED_LINKS = Format("declared links", tables.Links)
DRAFTED_DESCRIPTIONS = Format("drafts", dict[str, str])
TRAINING_HISTORY = Format("history", tables.History)
RELATIONS = Format("relations", models.Relations)
START_OUTCOME = Format("start", models.StartOutcome)
COMPARISON = Format("comparison", models.Comparison)
ABSENT_COLUMNS = Format("absent", list[str])
DRIVERS = Format("drivers", models.Drivers)
FILE_CHECK = Format("file check", models.FileCheck)
INVENTION_NOTES = Format("invention notes", list[str])
READING_NOTES = Format("reading notes", list[str])
LISTED = Format("listed", models.Listed)
EFFECT = Format("effect", models.Effect)
FILLED_COUNTS = Format("counts", dict[str, int])
FILLING_REMARKS = Format("remarks", list[str])
SEARCHED_ROWS = Format("searched", int)
SEARCH_FINDINGS = Format("findings", features.SearchFindings)
RULE_FINDINGS = Format("findings", list[synthesis.Finding])
FOUND_RULES = Format("found rules", synthesis.Rules)
PROFILES = Format("profiles", list[tables.Profile])
REPORT = Format("report", reports.Report)
DATABASE_REPORT = Format("database report", reports.DatabaseReport)
