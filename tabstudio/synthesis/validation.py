"""The count of what was broken, repaired and given up while rows were drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tabstudio.errors import InputError
from tabstudio.privacy.audit import Exposure, worst_first
from tabstudio.rules.base import Rule
from tabstudio.rules.ruleset import Finding
from tabstudio.wording import counted, listed

DRAWN_AGAIN = "drawn again"
PRIVACY = "privacy"  # the family of findings that are about no rule
CONDITION = "condition"  # and of those about what was asked of the rows


@dataclass(frozen=True)
class Coincidences:
    """Of the unique real rows that new ones may equal, how many came back. Unseen ones do so by chance alone."""

    learned: int
    learned_back: int
    unseen: int
    unseen_back: int

    @property
    def shares(self) -> tuple[float, float]:
        """That came back, of the learned rows and of the unseen ones."""
        return self.learned_back / max(self.learned, 1), self.unseen_back / max(self.unseen, 1)

    @property
    def is_beyond_chance(self) -> bool:
        """Whether learned rows come back half as often again, and by three standard errors."""
        if not (self.learned and self.unseen):
            return False
        of_learned, of_unseen = self.shares
        both = (self.learned_back + self.unseen_back) / (self.learned + self.unseen)
        error = (both * (1 - both) * (1 / self.learned + 1 / self.unseen)) ** 0.5
        return of_learned > 1.5 * of_unseen and of_learned - of_unseen > 3 * error


@dataclass
class Validation:
    """A finding for each rule, then those about privacy. It is complete once the last batch has been read."""

    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    exposures: list[Exposure] = field(default_factory=list)  # for each column that has real values to keep out
    coincidences: Coincidences | None = None  # in a child table of a database

    @property
    def of_rules(self) -> list[Finding]:
        """The findings without those about privacy."""
        return [finding for finding in self.findings if finding.family != PRIVACY]

    def lines(self, rows: int) -> list[str]:
        """In words: the notes, each repair, the real values that the rows hold, and how many rules hold."""
        repaired = [finding for finding in self.findings if finding.broken and not finding.given_up]
        held = sum(not finding.given_up for finding in self.of_rules if finding.family != CONDITION)
        exposed = list(map(str, worst_first(self.exposures)))
        return [
            *self.notes,
            *(f"{finding.rule}: {finding.how or 'no repair'}, {finding.left:,} left" for finding in repaired),
            *([f"The rows hold {listed(exposed, 4)}."] if exposed else []),
            f"{counted(rows, 'row')} {'passes' if rows == 1 else 'pass'} {counted(held, 'rule')}.",
        ]


class RuleTally:
    """The rules in force, each with its finding."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        """A rule that is switched off was given up before."""
        self.rules = list(rules)
        self.findings = [Finding.of(rule, given_up=not rule.enabled) for rule in rules]
        self.copies = Finding("no row copies a unique real row", PRIVACY)
        self._by_identity = {id(rule): finding for rule, finding in zip(self.rules, self.findings)}

    def __getitem__(self, rule: Rule) -> Finding:
        return self._by_identity[id(rule)]

    @property
    def all_findings(self) -> list[Finding]:
        """Those of the rules, and the one about copies."""
        return [*self.findings, self.copies]

    @property
    def in_force(self) -> list[Rule]:
        """The rules that have not been given up."""
        return [rule for rule in self.rules if not self[rule].given_up]

    @property
    def given_up(self) -> list[Rule]:
        """The rules that are no longer kept."""
        return [rule for rule in self.rules if self[rule].given_up]

    def give_up(self, rule: Rule) -> None:
        """Stop keeping a found rule, which must never stop a run."""
        assert rule.found
        self[rule].given_up = True

    def give_up_across_batches(self, rules: Iterable[Rule]) -> None:
        """For rules that hold only among rows which are in memory together. The analyst's own are refused."""
        for rule in list(rules):
            if not rule.found:
                raise InputError(f"“{rule}” cannot be kept over so many rows. Draw fewer, or switch it off.")
            self.give_up(rule)

    @property
    def notes(self) -> list[str]:
        """A sentence for each rule that was given up."""
        return [
            f"Gave up the found rule “{rule}”, as it could not be kept together with all else that was asked for. "
            f"It is broken in {counted(self[rule].left, 'row')}."
            for rule in self.given_up
        ]

    def add(self, findings: Sequence[Finding]) -> None:
        """Count in `all_findings` of another tally of the same rules."""
        for ours, theirs in zip(self.all_findings, findings):
            ours.add(theirs)
