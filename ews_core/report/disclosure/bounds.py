"""Rates and gaps of counts that are known only to lie in a range."""

from dataclasses import dataclass, replace

import numpy as np

from ews_core.auditing.counts import Array, Tally, divide
from ews_core.auditing.gaps import Gap, Pairs, RatePairs
from ews_core.auditing.intervals import Z, critical_value, wilson
from ews_core.auditing.metrics import Rate
from ews_core.report.disclosure.rules import Rule
from ews_core.settings import Tolerances

# A rate that hidden cells leave more open than this is not given.
WIDEST = 0.25


@dataclass(frozen=True, eq=False)
class Bounded(Tally):
    """A tally after small cells were pooled. The true cells lie from `least` to `most`."""

    least: Tally
    most: Tally

    @property
    def exact(self) -> Array:
        """The groups whose students are all their own and all there, whatever their outcomes."""
        return self.least.n == self.most.n


class RateRange:
    """Each group's rate at its lowest and at its highest."""

    def __init__(self, rate: Rate, tally: Bounded, rule: Rule) -> None:
        ends = (tally.least, tally.most)
        hits = np.array([rate.hits(end) for end in ends])
        self.fewest, self.most = among = np.array([rate.among(end) for end in ends])
        # The rate is lowest with the fewest hits and the most others, and highest the other way.
        self.hits, self.among = hits, hits + (among - hits)[::-1]
        self.lowest, self.highest = divide(self.hits, self.among)
        self.exact = self.fewest == self.most
        self.shown = (self.fewest >= rule.base) & (self.highest - self.lowest <= WIDEST)

    def interval(self, z: float = Z) -> tuple[Array, Array]:
        """Wide enough for whatever the hidden cells hold."""
        _, low, high = wilson(self.hits, self.among, z)
        return low[0], high[1]


class LeastPairs(RatePairs):
    """The least that each pair can differ by. A concern here is one on the exact counts too."""

    def __init__(self, rates: RateRange, tolerances: Tolerances) -> None:
        judgeable = rates.most >= tolerances.min_group
        judged = rates.shown & (rates.fewest >= tolerances.min_group)
        self.rates, self.among = (rates.lowest + rates.highest) / 2, rates.fewest
        low, high = rates.interval(critical_value(int(judgeable.sum())))
        least = rates.lowest[:, None] - rates.highest
        lower = least - np.hypot((rates.lowest - low)[:, None], high - rates.highest)
        Pairs.__init__(self, least, lower, -lower.T, judged, tolerances.rate)
        # Unknown if a group that the exact audit may judge is left out here.
        self.at_most: float | None = None
        if (judged == judgeable).all():
            both = np.outer(judged, judged) & ~np.eye(len(judged), dtype=bool)
            self.at_most = float(np.max(-least, where=both, initial=0))

    def gap(self, labels: tuple[str, ...], present: Array, at: tuple[int, ...] = ()) -> Gap:
        gap = self.headline(labels, present, np.nan)
        gap = replace(gap, value=gap.value and max(gap.value, 0.0), chance=None)
        return in_part(gap) if self.at_most is None else gap


def in_part(gap: Gap) -> Gap:
    """A gap among only some groups can raise a concern, but cannot clear the attribute."""
    return replace(gap, verdict="inconclusive") if gap.verdict == "within" else gap
