"""Which columns explain which as one HTML file, with no script and nothing to fetch."""

from tabstudio.relations import matrices
from tabstudio.relations.matrices import MatrixName, Relations
from tabstudio.report.model_page import templates

REAL_VALUES = "The report holds the names of the columns and how they relate, and no value from any cell."
MOST_COLUMNS, MOST_SENTENCES, MOST_ALERTS = 30, 15, 40
ABOUT: dict[MatrixName, str] = {
    "Dependence": "How much of the uncertainty about the column across goes away when the column down is known, and "
    "nothing else.",
    "Given all others": "What the column down still tells about the column across when all the others are known too. "
    "A link that fades here comes from a shared cause or a redundant column.",
}


def render_relations(relations: Relations, title: str) -> str:
    """The strongest links, the alerts, the two matrices of dependence, and what explains each column."""
    names = matrices.most_related(relations, MOST_COLUMNS)
    shares = matrices.best_explained(relations, len(relations.columns))
    return (
        templates()
        .get_template("relations.html")
        .render(
            title=title,
            relations=relations,
            sentences=matrices.sentences(relations, MOST_SENTENCES),
            alerts=matrices.alerts(relations)[:MOST_ALERTS],
            grids=[(name, about, matrices.matrix(relations, name, names)) for name, about in ABOUT.items()],
            explained=[
                (name, share, matrices.what_explains(relations, name, count=3)) for name, share in shares.items()
            ],
            caution=matrices.CAUTION,
            real_values=REAL_VALUES,
        )
    )
