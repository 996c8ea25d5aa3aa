"""The kinds of rule."""

from typing import Annotated, Any

import pydantic

from tabstudio.rules.balances import RunningBalance
from tabstudio.rules.base import Rule
from tabstudio.rules.blanks import BlankWhen, Filled
from tabstudio.rules.combinations import Combinations
from tabstudio.rules.counters import Counter
from tabstudio.rules.dates import DatePart, Duration
from tabstudio.rules.flags import OneFlag
from tabstudio.rules.formulas import Formula
from tabstudio.rules.identifiers import CompositeKey, Pattern, Unique
from tabstudio.rules.labels import Labels
from tabstudio.rules.lookups import Determines
from tabstudio.rules.monotonic import Monotonic
from tabstudio.rules.orders import Order
from tabstudio.rules.parts import ConstantSum
from tabstudio.rules.ranges import Range
from tabstudio.rules.states import OneEach, Progression
from tabstudio.rules.steps import Resolution, Step
from tabstudio.rules.totals import Balanced, Total
from tabstudio.rules.values import ValueWhen

# They are sought in this order, and each can build on what those before it found.
RULES: list[type[Rule]] = [
    Filled,
    Range,
    Step,
    Resolution,
    Labels,
    Unique,
    Pattern,
    Formula,
    ConstantSum,
    Duration,
    DatePart,
    Determines,
    OneFlag,
    BlankWhen,
    ValueWhen,
    Combinations,
    Order,
    CompositeKey,
    Monotonic,
    Counter,
    RunningBalance,
    Total,
    Balanced,
    Progression,
    OneEach,
]


def _parse_rule(content: Any) -> Rule:
    kinds = {kind.rule: kind for kind in RULES}
    if content["rule"] not in kinds:
        raise ValueError(f'there is no rule "{content["rule"]}"; the rules are: {", ".join(kinds)}')
    return kinds[content["rule"]](**content)


StoredRule = Annotated[Rule, pydantic.PlainValidator(_parse_rule)]  # as a rules file has it
