"""A cut-off for each group of one attribute: at the same capacity, or by adding places."""

from functools import partial

import numpy as np

from ews_core.auditing.allocation import Allocation
from ews_core.auditing.counts import Array
from ews_core.auditing.intervals import wilson
from ews_core.auditing.metrics import RATES
from ews_core.errors import InputError
from ews_core.records.students import HIGH, LOW, MEDIUM
from ews_core.remedies.evidence import Evidence, Remedy, Sweep
from ews_core.remedies.rule import (
    Rule,
    Table,
    as_score,
    by_group,
    level,
    level_at,
    looked_up,
    signed,
)

TARGETS = np.linspace(0, 1, 2001)


class GroupCutoffs(Rule, frozen=True, kw_only=True, tag="group_cutoffs"):
    attribute: str
    # Added to the level of each group's students, which lowers that group's cut-offs as much.
    shifts: dict[str, float]

    @property
    def groups(self) -> dict[str, dict[str, float]]:
        return {self.attribute: self.shifts}

    def priority(self, audit: Allocation) -> Array:
        return level(audit) + looked_up(audit.attribute(self.attribute), self.shifts)

    def describe(self) -> str:
        return (
            f"Each group of {self.attribute} has its own cut-offs. In another cohort they keep "
            "their distances and move together until the places are filled."
        )

    def lines(self, audit: Allocation) -> list[float]:
        """The priorities at which High and Medium start."""
        counted = True if audit.students.selected is None else audit.students.selected
        priority = self.priority(audit)
        return [
            float(priority.min(where=counted & (audit.tier <= tier), initial=np.inf))
            for tier in (HIGH, MEDIUM)
        ]

    def table(self, audit: Allocation) -> Table:
        high, medium = self.lines(audit)
        added = "Added to risk" if audit.probability is None else "Added to log-odds"
        # Under several quotas, each population or cohort has other cut-offs.
        lines = {} if self.origin.quota_per else {"High Risk": high, "Medium Risk": medium}
        return [
            {"Group": group, added: signed(shift, ".5g")}
            | {tier: as_score(audit, line - shift) for tier, line in lines.items()}
            for group, shift in self.shifts.items()
        ]


class LevellingUp(GroupCutoffs, frozen=True, kw_only=True, tag="levelling_up"):
    sets_places = True

    def tier(self, audit: Allocation) -> Array:
        priority, tier = self.priority(audit), np.full(len(audit.students), LOW, np.int8)
        for name, places in ((MEDIUM, audit.upper_places), (HIGH, audit.high_places)):
            if places:
                tier[(priority > level(audit)) & (priority >= level_at(audit, [places]))] = name
        return np.minimum(tier, audit.tier)

    def describe(self) -> str:
        return (
            "Everyone keeps the place they have. Cut-offs are lowered for the groups of "
            f"{self.attribute} that are reached less, until they match the best-reached group."
        )


def nearest_steps(sweep: Sweep, rate: str, targets: Array) -> Array:
    """The steps, on the axes (target, group), at which each group's rate is nearest each target.

    Of steps that give the same rate, it takes the one nearest to today's cut-off.
    """
    steps = []
    for rates in np.nan_to_num(RATES[rate].of(sweep.tally)).T:
        above = np.searchsorted(rates, targets).clip(1, len(rates) - 1)
        lower, higher = rates[above - 1], rates[above]
        nearest = np.where(targets - lower <= higher - targets, lower, higher)
        first, last = np.searchsorted(rates, nearest), np.searchsorted(rates, nearest, "right") - 1
        steps.append(np.clip(sweep.now, first, last))
    return np.array(steps).T


def equalise(sweep: Sweep, rate: str, fewest: int) -> GroupCutoffs:
    """The cut-offs that give all groups one rate and flag as many students as today."""
    steps = np.where(large(sweep, rate, fewest), nearest_steps(sweep, rate, TARGETS), sweep.now)
    flagged = sweep.at(steps).n_flagged.sum(-1)
    best = np.abs(flagged - sweep.tally.n_flagged[sweep.now].sum()).argmin()
    return GroupCutoffs(attribute=sweep.attribute.name, shifts=_shifts(sweep, steps[best]))


def large(sweep: Sweep, rate: str, fewest: int) -> Array:
    """The groups that can have their own cut-off. The others keep the common one."""
    found = RATES[rate].among(sweep.tally) >= fewest
    if found.sum() < 2:
        who = {"reached": "non-completers", "false_alarm": "completers"}.get(rate, "students")
        raise InputError(
            f"It needs two groups of {sweep.attribute.name} with {fewest} {who} each to learn "
            "from. Merge groups, or add a cohort."
        )
    return found


def _shifts(sweep: Sweep, steps: Array) -> dict[str, float]:
    digits = 3 - int(np.floor(np.log10(np.ptp(sweep.levels) or 1)))
    shifts = np.round(sweep.levels[sweep.now] - sweep.levels[steps], digits + 4)
    # Rounded up, so that the students at a lowered cut-off do get over the line.
    return by_group(sweep.attribute, np.ceil(shifts * 10.0**digits - 1e-6) / 10.0**digits, digits)


def _equal(rate: str, evidence: Evidence) -> Rule:
    return equalise(evidence.sweep(outcomes=rate != "flagged"), rate, evidence.fewest)


def _level_up(evidence: Evidence) -> Rule:
    sweep = evidence.sweep()
    own = large(sweep, "reached", evidence.fewest)
    reach, surely, _ = wilson(sweep.tally.tp[sweep.now], sweep.tally.at_risk)
    # The best by its lower bound, so that a small group's luck does not set the bill.
    best = reach[np.where(own, surely, -1).argmax()]
    steps = np.where(own, nearest_steps(sweep, "reached", np.array([best]))[0], sweep.now)
    shifts = _shifts(sweep, np.maximum(steps, sweep.now))
    return LevellingUp(attribute=sweep.attribute.name, shifts=shifts)


REMEDIES = [
    Remedy("equal_reach", "Equal reach by {attribute}", partial(_equal, "reached"), 30),
    Remedy(
        "equal_false_alarms",
        "Equal false alarms by {attribute}",
        partial(_equal, "false_alarm"),
        31,
    ),
    Remedy("equal_flagging", "Equal flagging by {attribute}", partial(_equal, "flagged"), 32),
    Remedy("levelling_up", "Levelling up by {attribute}", _level_up, 60),
]
