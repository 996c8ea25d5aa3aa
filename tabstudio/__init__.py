"""TabStudio's Python interface. The names in `__all__` are public; the modules behind them are not.

Each is imported on first use, so `import tabstudio` loads neither torch nor LightGBM.
"""

import importlib
from typing import Any

_HOMES = {
    "errors": ["InputError"],
    "table.columns": ["Column", "Table"],
    "table.reading": ["Reading"],
    "table.source": ["read"],
    "table.export": ["write"],
    "model.settings": ["Pretraining", "Finetuning", "Imputing"],
    "model.pretraining": ["pretrain"],
    "model.together": ["pretrain_together"],
    "model.finetuning": ["finetune"],
    "model.inference": ["predict", "impute", "surprises"],
    "model.model": ["load_model"],
    "relations.dependence": ["measure_relations"],
    "features.settings": ["Searching"],
    "features.search": ["search_features"],
    "features.recipe": ["transform", "load_recipe"],
    "features.sql": ["to_sql"],
    "features.operators": ["register_operator"],
    "synthesis.settings": ["Fitting", "Drawing", "Asking"],
    "synthesis.rules.finding": ["find_rules"],
    "synthesis.rules.ruleset": ["load_rules", "validate"],
    "synthesis.synthesizer": ["fit_synthesizer", "load_synthesizer"],
    "synthesis.generation": ["synthesize"],
    "synthesis.report.measuring": ["make_report"],
    "synthesis.language.prose": ["write_text"],
    "synthesis.language.describing": ["draft_descriptions"],
    "synthesis.invention.outline": ["Outline", "Field", "load_outline"],
    "synthesis.invention.drafting": ["draft_outline"],
    "synthesis.invention.seeds": ["invent"],
    "cluster.connection": ["on_cluster"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
