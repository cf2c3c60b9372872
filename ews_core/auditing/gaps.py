"""From differences between pairs of groups to one headline gap with its verdict."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from ews_core.auditing.counts import Array, divide
from ews_core.auditing.intervals import critical_value, range_by_chance, wilson
from ews_core.settings import Tolerances

Verdict = Literal["concern", "inconclusive", "within", "not_estimable"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
VERDICT_LABELS: dict[Verdict, str] = {
    "concern": "Concern",
    "inconclusive": "Inconclusive",
    "within": "Within tolerance",
    "not_estimable": "Not estimable",
}


@dataclass(frozen=True)
class Gap:
    """The largest difference between two groups. Zero means that all groups fare alike.

    `between` names the widest pair, the higher first, and `concern_between` the pair that the
    verdict rests on. `chance` is the gap that groups of these sizes stay under 95% of the time
    with no real difference. `left_out` groups were too small to judge.
    """

    value: float | None = None
    between: tuple[str, str] | None = None
    interval: tuple[float, float] | None = None
    ratio: float | None = None
    chance: float | None = None
    verdict: Verdict = "not_estimable"
    concern_between: tuple[str, str] | None = None
    left_out: tuple[str, ...] = ()

    @property
    def named_pair(self) -> tuple[str, str] | None:
        return self.concern_between or self.between


class Pairs:
    """Differences between groups with simultaneous bounds, on the axes (..., group, group).

    Leading axes, such as a sweep of cut-offs, carry through to every headline figure.
    """

    def __init__(
        self, difference: Array, low: Array, high: Array, judged: Array, tolerance: float
    ) -> None:
        self.difference, self.low, self.high, self.judged = difference, low, high, judged
        self.groups = groups = judged.shape[-1]
        counts = judged[..., :, None] & judged[..., None, :] & ~np.eye(groups, dtype=bool)
        flat = (*difference.shape[:-2], groups * groups)
        gaps, lows, highs = (
            np.where(counts, figures, -np.inf).reshape(flat) for figures in (difference, low, high)
        )
        # 0.4 − 0.3 is a hair over 0.1 in floating point, and must not count as over.
        concerning = np.where((gaps > tolerance + 1e-12) & (lows > 0), gaps, -np.inf)
        estimable = judged.sum(-1) > 1
        self.value = np.where(estimable, gaps.max(-1), np.nan)
        self.lower = np.where(estimable, np.maximum(lows.max(-1), 0), np.nan)
        self.upper = np.where(estimable, highs.max(-1), np.nan)
        self.widest = np.divmod(gaps.argmax(-1), groups)
        self.concerning = np.divmod(concerning.argmax(-1), groups)
        self.verdict = np.where(
            estimable,
            np.where(
                concerning.max(-1) > 0,
                VERDICTS.index("concern"),
                np.where(
                    self.upper < tolerance, VERDICTS.index("within"), VERDICTS.index("inconclusive")
                ),
            ),
            VERDICTS.index("not_estimable"),
        )

    def headline(
        self,
        labels: tuple[str, ...],
        present: Array,
        chance: float,
        ratio: float = math.nan,
        at: tuple[int, ...] = (),
    ) -> Gap:
        def named(pair: tuple[Array, Array]) -> tuple[str, str]:
            return labels[pair[0][at]], labels[pair[1][at]]

        verdict = VERDICTS[self.verdict[at]]
        left_out = tuple(labels[group] for group in np.flatnonzero(present & ~self.judged[at]))
        if verdict == "not_estimable":
            return Gap(left_out=left_out)
        return Gap(
            value=float(self.value[at]),
            between=named(self.widest),
            interval=(float(self.lower[at]), float(self.upper[at])),
            ratio=None if math.isnan(ratio) else float(ratio),
            chance=chance,
            verdict=verdict,
            concern_between=named(self.concerning) if verdict == "concern" else None,
            left_out=left_out,
        )


class RatePairs(Pairs):
    """Differences in a rate: Wilson bounds combined as Newcombe does, at Tukey's critical value."""

    def __init__(self, hits: Array, among: Array, tolerances: Tolerances) -> None:
        self.hits, self.among = hits, among
        judged = among >= tolerances.min_group
        groups = judged.sum(-1, keepdims=True)
        z = np.reshape([critical_value(int(count)) for count in groups.flat], groups.shape)
        self.rates, low, high = wilson(hits, among, z)
        difference = self.rates[..., :, None] - self.rates[..., None, :]
        down = np.sqrt(
            (self.rates - low)[..., :, None] ** 2 + (high - self.rates)[..., None, :] ** 2
        )
        up = np.swapaxes(down, -1, -2)
        super().__init__(difference, difference - down, difference + up, judged, tolerances.rate)

    @cached_property
    def ratio(self) -> Array:
        """The highest judged rate over the lowest."""
        highest = np.where(self.judged, self.rates, -np.inf).max(-1)
        lowest = np.where(self.judged, self.rates, np.inf).min(-1)
        return divide(highest, np.where(np.isnan(self.value), 0, lowest))

    def gap(self, labels: tuple[str, ...], present: Array, at: tuple[int, ...] = ()) -> Gap:
        judged = self.judged[at]
        sizes, chance = self.among[at][judged], math.nan
        if len(sizes) > 1:
            pooled = self.hits[at][judged].sum() / sizes.sum()
            spread = math.sqrt(max(pooled * (1 - pooled), 0))
            chance = spread * range_by_chance(tuple(sorted(sizes.tolist())))
        return self.headline(labels, present, chance, self.ratio[at], at)
