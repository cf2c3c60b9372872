"""A remedy's figures, all from the engine's counts, beside those of the tiers as they are."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np

from ews_core.auditing import Audit
from ews_core.auditing.calibration import calibration
from ews_core.auditing.counts import Array, Tally, axis, divide, sums
from ews_core.auditing.gaps import Gap
from ews_core.auditing.intervals import discoveries, wilson
from ews_core.auditing.ledger import Ledger
from ews_core.auditing.metrics import RATES, TIER_METRICS
from ews_core.auditing.scenarios import Scenario
from ews_core.auditing.subgroups import MOST_INTERSECTIONS, SEPARATOR
from ews_core.auditing.tables import Row, rows_of
from ews_core.records.students import Scores
from ews_core.remedies.evidence import tally_of
from ews_core.remedies.rule import Rule, Table
from ews_core.wording import counted, percent

if TYPE_CHECKING:
    import pandas as pd

# A fall that costs an intersection fewer non-completers than this is not called a harm.
FEWEST_HARMED = 5


@dataclass(frozen=True)
class Opened:
    """A gap that a remedy widens, to where chance does not explain it."""

    attribute: str
    metric: str
    before: float
    after: float
    concern: bool

    def __str__(self) -> str:
        return (
            f"the {TIER_METRICS[self.metric].label.lower()} by {self.attribute} widens from "
            f"{self.before * 100:.1f} to {self.after * 100:.1f} points"
        )


@dataclass(frozen=True)
class Harmed:
    """An intersection whose reach falls, and ends clearly under everyone's."""

    attributes: tuple[str, str]
    groups: tuple[str, ...]
    at_risk: float
    before: float
    after: float
    concern: bool

    def __str__(self) -> str:
        return (
            f"reach for {SEPARATOR.join(self.groups)} ({' and '.join(self.attributes)}) falls from "
            f"{percent(self.before)} to {percent(self.after)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One remedy, or the tiers as they are. `audit` counts the judged students only."""

    name: str
    title: str
    audit: Audit
    scenario: Scenario
    # Where outcomes are not in yet: the chances that stand in for them.
    expected: Array | None
    measured: bool
    rule: Rule | None = None
    before: "Result | None" = None
    # The same students with the scores that the rule reads.
    scored: Audit | None = None
    _tallies: dict[tuple[str, ...], Tally] = field(default_factory=dict, init=False, repr=False)

    def __repr__(self) -> str:
        return self.sentence

    @property
    def uses_groups(self) -> bool:
        return bool(self.rule and self.rule.uses_groups)

    @property
    def has_reach(self) -> bool:
        return self.measured or self.expected is not None

    def tally(self, *attributes: str) -> Tally:
        """With an axis for each attribute; with none, one for the single group of everyone."""
        if attributes not in self._tallies:
            groups = [*map(self.audit.attribute, attributes)] or [self.audit.ledger.everyone]
            self._tallies[attributes] = tally_of(self.audit, *groups, chance=self.expected)
        return self._tallies[attributes]

    @cached_property
    def gaps(self) -> dict[str, dict[str, Gap]]:
        """By attribute, then metric."""
        metrics = TIER_METRICS if self.has_reach else ["spd"]
        found = {
            name: self.audit.tier_gaps(name, self.tally(name))
            for name in self.audit.students.attributes
        }
        return {name: {metric: gaps[metric] for metric in metrics} for name, gaps in found.items()}

    @cached_property
    def figures(self) -> Row:
        """Places, reach, false alarms, AUC and calibration, for all the judged students."""
        audit, everyone = self.audit, self.tally()
        high, medium, _ = audit.tier_counts().sum((1, 2)).tolist()
        rates = ("reached", "false_alarm") if self.has_reach else ()
        columns = {n: wilson(RATES[n].hits(everyone), RATES[n].among(everyone)) for n in rates}
        figures = {"high": high, "medium": medium, **rows_of(columns, [0])[0]}
        if self.measured:
            # A remedy ranks students in its own order, which is what its AUC is of.
            figures["auc"] = float((audit.counts() if self.rule else audit.score_counts()).auc[0])
            figures["calibration_error"] = self._calibration_error()
        if self.before:
            moves = self.moves(next(iter(self.gaps)))
            gain, lose = (sum(row[way] for row in moves) for way in ("gain", "lose"))
            figures |= {"extra_places": gain - lose, "gain": gain, "lose": lose}
        return figures

    def moves(self, attribute: str) -> list[Row]:
        """How many of each group gain a flag and lose one, with their reach before and after."""
        groups, before = self.audit.attribute(attribute), self.before or self
        moved = sums(
            axis(groups),
            (before.audit.is_flagged, 2),
            (self.audit.is_flagged, 2),
            where=self.audit.students.selected,
        )
        sizes = moved.sum((1, 2))
        columns = {
            "group": groups.labels,
            "n": sizes,
            "gain": moved[:, 0, 1],
            "lose": moved[:, 1, 0],
        }
        if self.has_reach:
            columns["reached_before"] = RATES["reached"].of(before.tally(attribute))
            columns["reached"] = RATES["reached"].of(self.tally(attribute))
        return rows_of(columns, np.flatnonzero(sizes))

    @cached_property
    def opened(self) -> list[Opened]:
        """Gaps that are surely there, and grow by a third of the tolerance or into a concern."""
        found, tolerance = [], self.audit.tolerances.rate
        for name, gaps in self.gaps.items() if self.before else ():
            for metric, gap in gaps.items():
                was = self.before.gaps[name][metric]  # type: ignore[union-attr]
                if gap.value is None or was.value is None or not gap.interval:
                    continue
                concern = gap.verdict == "concern"
                least = tolerance / (10 if concern and was.verdict != "concern" else 3)
                if gap.interval[0] > 0 and gap.value - was.value > least:
                    found.append(Opened(name, metric, was.value, gap.value, concern))
        return sorted(found, key=lambda each: (not each.concern, each.before - each.after))

    @cached_property
    def harmed(self) -> list[Harmed]:
        """Over all pairs of attributes, with false discoveries held at 5%."""
        from scipy.special import ndtr

        labels = {name: each.labels for name, each in self.audit.students.attributes.items()}
        sizes = {(a, b): len(labels[a]) * len(labels[b]) for a, b in combinations(labels, 2)}
        pairs = [pair for pair, size in sizes.items() if size <= MOST_INTERSECTIONS]
        if not (self.before and self.has_reach and pairs):
            return []
        names = [
            (pair, groups) for pair in pairs for groups in product(*map(labels.__getitem__, pair))
        ]
        was, now, size = (
            np.concatenate([getattr(result.tally(*pair), count).ravel() for pair in pairs])
            for result, count in ((self.before, "tp"), (self, "tp"), (self, "at_risk"))
        )
        overall, tolerances = self.figures["reached"], self.audit.tolerances
        before, after = divide(was, size), divide(now, size)
        error = np.sqrt(divide(overall * (1 - overall), size))
        p_values = ndtr(divide(after - overall, error))
        under = discoveries(np.where(size >= tolerances.min_group, p_values, np.nan))
        fall = np.minimum(before, overall) - after
        found = under & (fall > tolerances.rate / 2) & (was - now >= FEWEST_HARMED)
        return [
            Harmed(
                *names[at],
                float(size[at]),
                float(before[at]),
                float(after[at]),
                bool(fall[at] > tolerances.rate),
            )
            for at in sorted(np.flatnonzero(found), key=lambda at: -fall[at])
        ]

    @property
    def warnings(self) -> list[Opened | Harmed]:
        return sorted([*self.opened, *self.harmed], key=lambda warning: not warning.concern)

    @property
    def sentence(self) -> str:
        """What it does to places and reach, in students."""
        figures, before = self.figures, self.before or self
        extra = figures.get("extra_places", 0)
        places = counted(abs(extra), f"{'more' if extra > 0 else 'fewer'} place")
        text = (
            f"{self.title}: with {places if extra else 'the same places'}, "
            f"{figures.get('gain', 0):,} of {counted(self.tally().n.sum())} gain a flag and "
            f"{figures.get('lose', 0):,} lose one"
        )
        return f"{text}; {self.reach_against(before)}." if self.has_reach else f"{text}."

    def reach_against(self, other: "Result") -> str:
        more = round(float(self.tally().tp.sum() - other.tally().tp.sum()))
        who = counted(abs(more), f"{'more' if more > 0 else 'fewer'} non-completer")
        verb = "would be" if not self.measured else "is" if abs(more) == 1 else "are"
        return f"{who if more else 'as many non-completers'} {verb} reached"

    def rule_rows(self) -> Table:
        return self.rule.table(self.audit) if self.rule else []

    def rule_table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rule_rows())

    def _calibration_error(self) -> float | None:
        audit = self.audit
        chance = self.rule.chance(self.scored or audit) if self.rule else audit.probability
        if chance is None:
            return None
        ledger = Ledger(replace(audit.students, scores=Scores(chance, certain_at=1)))
        fit = calibration(ledger, ledger.everyone)
        return float(fit.error[0]) if fit else None
