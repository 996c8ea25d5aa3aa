"""All that a fit under differential privacy takes from the real rows."""

from dataclasses import dataclass

from tabstudio.privacy.differential.guarantee import Guarantee
from tabstudio.privacy.differential.variables import POOL, Variable
from tabstudio.synthesis.private.estimation import Marginal
from tabstudio.wording import listed

_FOUND_RULES = (
    "Found rules are not used, as they come from the real rows. "
    "Declare those that must hold, such as an order of two dates."
)


@dataclass(frozen=True)
class Release:
    """Noisy measurements. Whatever is made of them alone has the same guarantee, however often."""

    guarantee: Guarantee
    rows: int  # about how many were counted, which is fewer than all if those of an entity were bounded
    variables: list[Variable]
    marginals: list[Marginal]

    @property
    def notes(self) -> list[str]:
        """Which columns are made up, which were lost in the noise, and which have pooled labels."""
        made_up = [each for each in self.variables if each.part == "shape"]
        lost = [each for each in self.variables if each.is_unknown and not each.after and each not in made_up]
        pooled = [each for each in self.variables if each.pool and each not in (*made_up, *lost)]
        sentences = {
            "Made up: {}. No real value is known to the fit, so a new one can equal one by chance.": made_up,
            "Nothing stood out from the noise in {}. Declare public labels or bounds as rules, or raise epsilon.": lost,
            f'The rarer labels of {{}} became "{POOL}". If they are public, list them in a rule.': pooled,
        }
        return [_FOUND_RULES, *(sentence.format(_names(own)) for sentence, own in sentences.items() if own)]


def _names(variables: list[Variable]) -> str:
    return listed(dict.fromkeys(f'"{variable.column}"' for variable in variables), len(variables))
