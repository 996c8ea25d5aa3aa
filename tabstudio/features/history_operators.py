"""The operators over an entity's earlier rows. In templates, {by} names the entity and {time} the time."""

from tabstudio.features import earlier_rows
from tabstudio.features.base import Operator
from tabstudio.table.kinds.base import DAY


def _since(name: str, unit: int) -> Operator:
    return Operator(
        f"{name} since",
        (),
        name + "_since({time}{by})",
        f"The {name} since the previous row{{by}}, by {{time}}",
        lambda now, then: (now - then) / unit,
        f"({{0}} - {{s}}) / {unit}",
        of_earlier_rows=earlier_rows.latest_time,
        window_sql=("max({0}) OVER {previous}",),
    )


_OPERATORS = [
    Operator(
        "previous",
        ("number",),
        "previous({0}{by})",
        "The {0} of the previous row{by}",
        of_earlier_rows=earlier_rows.latest_number,
        # In one step, SQLite would take rows out of a running sum, and leave their rounding errors in it.
        window_sql=("avg({0}) OVER {moment}", "max({0}) OVER {previous}"),
    ),
    Operator(
        "previous label",
        ("label",),
        "previous({0}{by})",
        "The {0} of the previous row{by}",
        gives_label=True,
        of_earlier_rows=earlier_rows.latest_label,
        window_sql=("CASE WHEN min({0}) OVER {previous} = max({0}) OVER {previous} THEN max({0}) OVER {previous} END",),
    ),
    _since("days", DAY),
    _since("time", 1),
    Operator(
        "count so far",
        (),
        "count_so_far({time}{by})",
        "How many earlier rows{by} there are, by {time}",
        unseen=0,
        of_earlier_rows=earlier_rows.running_count,
        window_sql=("count({0}) OVER {so_far}",),
    ),
    Operator(
        "mean so far",
        ("number",),
        "mean_so_far({0}{by})",
        "The mean {0} of earlier rows{by}",
        of_earlier_rows=earlier_rows.running_mean,
        window_sql=("avg({0}) OVER {so_far}",),
    ),
    Operator(
        "share so far",
        ("label",),
        "share_so_far({0}{by})",
        "The share of {0} in earlier rows{by}",
        of_earlier_rows=earlier_rows.running_mean,
        window_sql=("avg({0}) OVER {so_far}",),
    ),
]
OVER_EARLIER_ROWS = {operator.name: operator for operator in _OPERATORS}
