"""An audit of records in which no student of a small cell has their own group any longer."""

from dataclasses import replace

import numpy as np

from ews_core.auditing.allocation import Allocation
from ews_core.auditing.counts import OUTCOMES, Array, Tally
from ews_core.auditing.gaps import Gap, Pairs, RatePairs
from ews_core.auditing.ledger import Ledger
from ews_core.auditing.metrics import METRICS, TIER_METRICS, Rate
from ews_core.errors import InputError
from ews_core.records.students import Attribute
from ews_core.report import RuleName
from ews_core.report.disclosure.bounds import Bounded, LeastPairs, RateRange, in_part
from ews_core.report.disclosure.rules import RULES, SMALL, Rule, hide, none_small

# The last group of every attribute: students whom no group is given. It is never shown.
POOL = "\N{NULL}pool"


class Protected(Allocation):
    """Whatever is worked out from this cannot depend on a hidden cell. Make one with `protect`."""

    rule: Rule
    # Each attribute's least and most, on the axes (group, outcome, flagged). None is everyone.
    ranges: dict[str | None, tuple[Array, Array]]

    def bounded(self, attribute: str | None = None) -> Bounded:
        counted = super().tally(attribute)
        least, most = (Tally(end[..., 1], end.sum(-1)) for end in self.ranges[attribute])
        return Bounded(counted.flagged, counted.total, least, most)

    def tally(self, attribute: str | Attribute | None = None) -> Tally:
        return self.bounded(attribute) if isinstance(attribute, str) else super().tally(attribute)

    def rates(self, rate: Rate, attribute: str | None = None) -> RateRange:
        return RateRange(rate, self.bounded(attribute), self.rule)

    def present(self, attribute: str | None) -> Array:
        """The positions of the groups that have any students."""
        return np.flatnonzero(self.bounded(attribute).most.n)

    def whole(self, attribute: str | None, *, within: float = 0) -> Array:
        """The groups in which no more than this share of either outcome is in doubt."""
        tally = self.bounded(attribute)
        outcomes = slice(2) if self.has_outcomes else slice(None)
        least, most = tally.least.total[:, outcomes], tally.most.total[:, outcomes]
        return (most - least <= within * least).all(-1) & (least.sum(-1) >= self.rule.base)

    def is_exact(self, attribute: str, metric: str) -> bool:
        """Whether a gap is the one that the unprotected audit gives."""
        if rate := METRICS[metric].rate:
            return not isinstance(self.compare(rate, self.tally(attribute)), LeastPairs)
        return bool(self.whole(attribute)[self.present(attribute)].all())

    def can_split(self, groups: Array, parts: Array) -> bool:
        """Whether these groups' counts on (group, ...) leave no small cell, theirs or others'."""
        others = np.delete(parts, groups, axis=0).sum(0, keepdims=True)
        return none_small(
            np.concatenate([parts[groups], others]) if others.any() else parts[groups]
        )

    def compare(self, rate: Rate, tally: Tally) -> RatePairs:
        if not isinstance(tally, Bounded):
            return super().compare(rate, tally)
        rates = RateRange(rate, tally, self.rule)
        if ((rates.exact & rates.shown) | (rates.most < self.tolerances.min_group)).all():
            among = np.where(rates.shown, rates.fewest, 0)
            return RatePairs(np.minimum(rates.hits[0], among), among, self.tolerances)
        return LeastPairs(rates, self.tolerances)

    def all_gaps(self, attribute: str) -> dict[str, Gap]:
        return self.ledger.keep(("protected gaps", attribute), lambda: self._gaps(attribute))

    def tier_gaps(self, attribute: str, tally: Tally | None = None) -> dict[str, Gap]:
        if tally is not None:
            return super().tier_gaps(attribute, tally)
        return {name: self.all_gaps(attribute)[name] for name in TIER_METRICS}

    def alike(self, other: Allocation) -> Allocation:
        """Another scenario of the same students, with the same ones pooled. Round its counts."""
        ledger = _regrouped(other.ledger, self.students.selected, self.students.attributes)
        return Allocation(ledger, other.tiers, other.tolerances)

    def _gaps(self, attribute: str) -> dict[str, Gap]:
        tally, labels = self.bounded(attribute), self.attribute(attribute).labels
        present, gaps = tally.most.n > 0, dict.fromkeys(METRICS, Gap())
        for name in self.metrics:
            if rate := METRICS[name].rate:
                gaps[name] = self.compare(rate, tally).gap(labels, present)
                continue
            found = self.abroca(attribute)
            areas, judged = found.pairs, found.pairs.judged & self.whole(attribute)
            pairs = Pairs(areas.difference, areas.low, areas.high, judged, self.tolerances.abroca)
            gap = pairs.headline(labels, present, found.chance)
            gaps[name] = gap if self.is_exact(attribute, name) else in_part(gap)
        return gaps


def protect(audit: Allocation, rule: RuleName = "standard") -> Protected:
    """Hides each cell of group, outcome and flag that holds fewer than 10 students.

    Where a column of outcome and flag is that small among everyone, its students are left out.
    """
    if rule not in RULES:
        raise InputError(f'There is no disclosure rule "{rule}". Choose standard or uk.')
    everyone = _cells(audit.tally())
    dropped = (everyone[0] > 0) & (everyone[0] < SMALL)
    column = audit.students.outcome * 2 + audit.is_flagged
    ranges: dict[str | None, tuple[Array, Array]] = {
        None: (np.where(dropped, 0, everyone), np.where(dropped, SMALL - 1, everyone))
    }
    attributes = {}
    for name, attribute in audit.students.attributes.items():
        least, most, into = _hidden(_cells(audit.tally(name)))
        ranges[name] = least, most
        codes = into.reshape(len(into), -1)[attribute.codes, column]
        attributes[name] = replace(attribute, labels=(*attribute.labels, POOL), codes=codes)
    kept = ~dropped.ravel()[column] if dropped.any() else None
    protected = Protected(_regrouped(audit.ledger, kept, attributes), audit.tiers, audit.tolerances)
    protected.rule, protected.ranges = RULES[rule], ranges
    return protected


def _cells(tally: Tally) -> Array:
    return np.stack([tally.total - tally.flagged, tally.flagged], axis=-1)


def _hidden(cells: Array) -> tuple[Array, Array, Array]:
    """Each cell's least, its most, and the group that its students are put in."""
    pool, present = len(cells), np.flatnonzero(cells.any(axis=(1, 2)))
    least, most = np.zeros((2, pool + 1, OUTCOMES, 2), int)
    into = np.full(least.shape, pool, np.int32)
    for outcome, flagged in np.ndindex(OUTCOMES, 2):
        column, at = hide(cells[present, outcome, flagged]), (present, outcome, flagged)
        least[at], most[at] = column.least, column.most
        into[at] = np.append(present, pool)[column.into]
    return least, most, into


def _regrouped(ledger: Ledger, kept: Array | None, attributes: dict[str, Attribute]) -> Ledger:
    regrouped = ledger.changed(selected=kept)
    regrouped.students = replace(regrouped.students, attributes=attributes)
    return regrouped
