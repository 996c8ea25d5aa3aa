"""A synthetic database in one call, and the settings that it cannot take."""

from tabstudio.errors import InputError
from tabstudio.linked.databases import DrawnDatabase, draw_database, fit_database
from tabstudio.linked.link_finding import check_links, find_links
from tabstudio.progress import Progress, part, silent
from tabstudio.settings import options
from tabstudio.synthesis.settings import BUDGET, LINKED_TABLES, Drawing, Fitting
from tabstudio.table.database import Database, Links

ONE_TABLE_ONLY = ("rows", "where", "balance", "entity", "time", *BUDGET)  # fields of Drawing and Fitting
MAX_SCALE = 10_000.0


def check_settings(fitting: Fitting, drawing: Drawing, scale: float) -> None:
    """Refuse those that have no meaning for a database."""
    fitting.refuse_uncovered(LINKED_TABLES)
    for settings in (fitting, drawing):
        for option in options(type(settings)):
            if option.name in ONE_TABLE_ONLY and getattr(settings, option.name) != option.default:
                raise InputError(
                    f"{option.flag} does not apply to a database. Set its size with --scale and its structure with "
                    "--links, or take one table of it."
                )
    if not 0 < scale <= MAX_SCALE:
        raise InputError(f"Scale (--scale) must be above 0 and at most {MAX_SCALE:,.0f}, not {scale:g}.")


def check_something_new(database: Database, links: Links) -> None:
    """Refuse to pass the real tables off as synthetic ones."""
    if all(name in links.lookups or not len(table) for name, table in database.tables.items()):
        raise InputError("Every table is empty or a lookup, so there is nothing to make new. Take one off the lookups.")


def synthesize_database(
    database: Database,
    links: Links | None = None,
    fitting: Fitting | None = None,
    drawing: Drawing | None = None,
    *,
    scale: float = 1.0,
    progress: Progress = silent,
) -> DrawnDatabase:
    """New subjects with all that is under them, beside the lookups as they are.

    >>> _ = ts.write(orders.sample(60), "orders.csv")
    >>> shop = ts.read_database(".")
    >>> len(ts.synthesize_database(shop, scale=2).tables["orders"])
    120
    """
    links, fitting, drawing = links or find_links(database), fitting or Fitting(), drawing or Drawing()
    check_settings(fitting, drawing, scale)
    check_links(database, links)
    check_something_new(database, links)
    fit = fit_database(database, links, fitting, progress=part(progress, 0, 0.6))
    return draw_database(fit, drawing, scale=scale, progress=part(progress, 0.6, 1))
