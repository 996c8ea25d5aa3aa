"""A database's tables and links, as a Graphviz diagram that the browser lays out."""

from tabstudio.linked.link_description import Description, LinkLine, TableLine
from tabstudio.ui.charts import GREY, REAL, SYNTHETIC
from tabstudio.wording import counted

_LONGEST = 40  # letters of a name
_INK = "#1f2529"  # on a box of its own, so it suits a light and a dark page alike
_FILLS = {"subject": "#ffc896", "under a subject": "#ffeedd", "lookup": "#dcebfa"}


def diagram(described: Description) -> str:
    """In the DOT language, with parents to the left. An arrow leads from a child to its parent."""
    ids = {table.name: f"t{number}" for number, table in enumerate(described.tables)}
    lines = [
        'graph [rankdir=RL, bgcolor="transparent", nodesep=0.25, ranksep=0.35, tooltip=" "]',
        f'node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=12, fontcolor="{_INK}", margin=0.12]',
        f'edge [color="{GREY}", fontcolor="{GREY}", fontname="Helvetica", fontsize=11, arrowsize=0.7]',
        *(f"{ids[table.name]} [{_box(table)}]" for table in described.tables),
        *(f"{ids[link.child]} -> {ids[link.parent]} [{_arrow(link)}]" for link in described.links),
    ]
    return "\n".join(["digraph {", *lines, "}"])


def _box(table: TableLine) -> str:
    label = _quoted(table.name, f"{counted(table.rows, 'row')} · {table.part}")
    border = REAL if table.part == "lookup" else SYNTHETIC
    return f'label={label}, tooltip=" ", color="{border}", fillcolor="{_FILLS[table.part]}"'


def _arrow(link: LinkLine) -> str:
    facts = [counted(link.orphans, "orphan")] if link.orphans else []
    tail = "crow" if link.shape == "one to many" else "none"
    style = "solid" if link.basis == "declared" else "dashed"
    label = _quoted(", ".join(link.columns), *facts)
    return f'label={label}, tooltip=" ", labeltooltip=" ", dir=both, arrowtail={tail}, style={style}'


def _quoted(*lines: str) -> str:
    """Graphviz reads backslashes and HTML entities in a label."""
    short = (line if len(line) <= _LONGEST else f"{line[: _LONGEST - 1]}…" for line in lines)
    plain = (" ".join(line.split()).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in short)
    return '"' + "\\n".join(plain) + '"'
