"""What cannot be asked of a fit that was kept."""

from dataclasses import replace

from tabstudio.errors import InputError
from tabstudio.settings import options
from tabstudio.synthesis.settings import BUDGET, Fitting


def check_kept_fit(asked: Fitting, kept: Fitting, has_rules: bool) -> None:
    """Refuse a setting that is built into it, and is asked for otherwise."""
    if asked.entity not in (None, kept.entity) or asked.time not in (None, kept.time):
        raise InputError("A kept fit has its entities and its time built in. Leave out --model to fit again.")
    if has_rules:
        raise InputError("A kept fit has its rules built in. Leave out --rules, or --model to fit again.")
    if asked.privacy not in (kept.privacy, Fitting().privacy):
        raise InputError(
            f"A kept fit has its level built in, and this one is not {asked.privacy}. Leave out --model to fit again."
        )
    if asked.pool_below > max(1, kept.pool_below):
        raise InputError(
            "A kept fit has its labels built in, and this one has rarer ones than --pool-below allows. Leave out "
            "--model to fit again."
        )
    if asked.epsilon and not kept.epsilon:
        raise InputError(
            "This kept fit holds real values, which --epsilon cannot undo. Leave out --model to fit again."
        )
    built_in = replace(kept, delta=kept.budget[1]) if kept.epsilon else kept
    for option in options(Fitting):
        if option.name in BUDGET and getattr(asked, option.name) not in (None, getattr(built_in, option.name)):
            raise InputError(f"A kept fit has its budget built in. Leave out {option.flag}, or --model to fit again.")
