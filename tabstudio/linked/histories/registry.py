"""Which model of a parent's rows an engine has."""

from tabstudio.linked.histories.base import RowModel
from tabstudio.linked.histories.independent import Independent
from tabstudio.synthesis.registry import ENGINES


def row_model_class(engine: str) -> type[RowModel]:
    """LightGBM is imported only if it is needed, as it must not share a process with torch."""
    if not ENGINES[engine].follows_histories:
        return Independent
    from tabstudio.linked.histories.following import Following

    return Following
