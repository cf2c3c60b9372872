"""An audit of records in which no student of a small cell is in that cell any longer."""

from dataclasses import replace

import numpy as np

from ews_core.auditing.allocation import Allocation
from ews_core.auditing.counts import Array, Tally
from ews_core.auditing.gaps import Gap, Pairs, RatePairs
from ews_core.auditing.ledger import Ledger
from ews_core.auditing.metrics import METRICS, TIER_METRICS, Rate
from ews_core.auditing.roc import Abroca
from ews_core.errors import InputError
from ews_core.records.students import Attribute, Students
from ews_core.report.disclosure.bounds import Bounded, LeastPairs, RateRange, in_part
from ews_core.report.disclosure.pooling import End, Pooling
from ews_core.report.disclosure.rules import RULES, Rule, none_small
from ews_core.settings import RuleName

# The last group of every attribute: students whom no group is given. It is never shown.
POOL = "\N{NULL}pool"
# With this many of each outcome, every AUC to three places fits any value of a hidden cell's total.
FEWEST_RANKED = 50


class Protected(Allocation):
    """Make one with `protect`. Its counts are of the pooled records, so show them as `bounded`."""

    rule: Rule
    # Each attribute's least and most. None is everyone.
    _ends: dict[str | None, tuple[End, End]]
    _areas: dict[str, Abroca]

    def bounded(self, attribute: str | None = None) -> Bounded:
        counted = super().tally(attribute)
        return Bounded(counted.flagged, counted.total, *self._ends[attribute])

    def tally(self, attribute: str | Attribute | None = None) -> Tally:
        return self.bounded(attribute) if isinstance(attribute, str) else super().tally(attribute)

    def rates(self, rate: Rate, attribute: str | None = None) -> RateRange:
        return RateRange(rate, self.bounded(attribute), self.rule)

    def whole(self, attribute: str | None, *, within: float = 0) -> Array:
        """The groups that have no more than this share of their students in doubt."""
        least, most = self._ends[attribute]
        outcomes = slice(2) if self.has_outcomes else slice(None)
        fewest, doubt = least.total[:, outcomes].sum(-1), (most.total - least.total)[:, outcomes]
        return (doubt.max(-1) <= within * fewest) & (fewest >= self.rule.base)

    def all_whole(self, attribute: str | None) -> bool:
        return bool(self.whole(attribute)[self._ends[attribute][1].n > 0].all())

    def ranked(self, attribute: str | None) -> Array:
        """The groups whose AUC and ranking gap are given. Those are no counts, and stay exact."""
        least, _ = self._ends[attribute]
        return self.whole(attribute) | (np.minimum(least.at_risk, least.completed) >= FEWEST_RANKED)

    def at_most(self, attribute: str, metric: str) -> float | None:
        """The most that a gap can be, if that is known. Its `value` is the least."""
        value = self.all_gaps(attribute)[metric].value
        if rate := METRICS[metric].rate:
            pairs = self.compare(rate, self.tally(attribute))
            return pairs.at_most if isinstance(pairs, LeastPairs) else value or 0.0
        return (value or 0.0) if self._all_ranked(attribute) else None

    def can_split(self, groups: Array, parts: Array) -> bool:
        """Whether these groups' counts on (group, part) leave no small cell, theirs or others'."""
        others = np.delete(parts, groups, axis=0).sum(0, keepdims=True)
        return none_small(np.vstack([parts[groups], others]) if others.any() else parts[groups])

    def compare(self, rate: Rate, tally: Tally) -> RatePairs:
        if not isinstance(tally, Bounded):
            return super().compare(rate, tally)
        rates = RateRange(rate, tally, self.rule)
        if ((rates.exact & rates.shown) | (rates.most < self.tolerances.min_group)).all():
            among = np.where(rates.shown, rates.fewest, 0)
            return RatePairs(np.minimum(rates.hits[0], among), among, self.tolerances)
        return LeastPairs(rates, self.tolerances)

    def abroca(self, attribute: str) -> Abroca:
        return self._areas[attribute]

    def all_gaps(self, attribute: str) -> dict[str, Gap]:
        return self.keep(("gaps", attribute), lambda: self._gaps(attribute))

    def tier_gaps(self, attribute: str, tally: Tally | None = None) -> dict[str, Gap]:
        if tally is not None:
            return super().tier_gaps(attribute, tally)
        return {name: self.all_gaps(attribute)[name] for name in TIER_METRICS}

    def alike(self, other: Allocation) -> Allocation:
        """Another scenario of the same students, with the same ones pooled. Round its counts."""
        return Allocation(_pooled(other.ledger, self.students), other.tiers, other.tolerances)

    def _gaps(self, attribute: str) -> dict[str, Gap]:
        tally, labels = self.bounded(attribute), self.attribute(attribute).labels
        present, gaps = tally.most.n > 0, dict.fromkeys(METRICS, Gap())
        for name in self.metrics:
            if rate := METRICS[name].rate:
                gaps[name] = self.compare(rate, tally).gap(labels, present)
            else:
                found = self.abroca(attribute)
                gap = found.pairs.headline(labels, present[:-1], found.chance)
                gaps[name] = gap if self._all_ranked(attribute) else in_part(gap)
        return gaps

    def _all_ranked(self, attribute: str) -> bool:
        _, most = self._ends[attribute]
        judgeable = np.minimum(most.at_risk, most.completed) >= self.tolerances.min_group
        return bool(self.ranked(attribute)[judgeable].all())


def protect(audit: Allocation, rule: RuleName = "standard") -> Protected:
    """Hides each cell of group, outcome and flag that holds fewer than 10 students."""
    if rule not in RULES:
        raise InputError(f'There is no disclosure rule "{rule}". Choose standard or uk.')
    students, flagged = audit.students, audit.is_flagged.astype(np.int8)
    pooling = Pooling(audit.tally())
    outcome = pooling.outcome[students.outcome, flagged]
    ends: dict[str | None, tuple[End, End]] = {None: pooling.everyone}
    attributes = {}
    for name, attribute in students.attributes.items():
        ends[name], into = pooling.groups(audit.tally(name))
        codes = into[attribute.codes, outcome, flagged]
        attributes[name] = replace(attribute, labels=(*attribute.labels, POOL), codes=codes)
    kept = pooling.kept[flagged] if not pooling.kept.all() else None
    pooled = replace(students, outcome=outcome, attributes=attributes, selected=kept)
    protected = Protected(_pooled(audit.ledger, pooled), audit.tiers, audit.tolerances)
    protected.rule, protected._ends, protected._areas = RULES[rule], ends, {}
    for each in ends if "abroca" in protected.metrics else ():
        _carry_ranking(audit, protected, each)
    return protected


def _carry_ranking(audit: Allocation, protected: Protected, name: str | None) -> None:
    ranked, auc = protected.ranked(name), audit.score_counts(name).auc
    protected.score_counts(name).auc = np.where(ranked, np.resize(auc, len(ranked)), np.nan)
    if name is not None:
        found = audit.abroca(name)
        areas, judged = found.pairs, found.pairs.judged & ranked[:-1]
        pairs = Pairs(areas.difference, areas.low, areas.high, judged, audit.tolerances.abroca)
        protected._areas[name] = Abroca(np.empty(0), pairs, found.chance)


def _pooled(ledger: Ledger, students: Students) -> Ledger:
    pooled = ledger.changed(selected=students.selected, outcome=students.outcome)
    pooled.students = replace(pooled.students, attributes=students.attributes)
    return pooled
