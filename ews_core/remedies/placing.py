"""From a rule to a scenario, with the same number of places unless the rule sets its own."""

import numpy as np

from ews_core.auditing import Audit
from ews_core.auditing.allocation import Allocation
from ews_core.auditing.counts import Array, Ranking
from ews_core.auditing.scenarios import Policy, Scenario
from ews_core.records.students import HIGH, MEDIUM
from ews_core.remedies.rule import Rule
from ews_core.settings import Tiers


def scenario_of(
    rule: Rule, audit: Allocation, judged: Array | None = None, scored: Allocation | None = None
) -> Scenario:
    """The `judged` students share among them exactly the places that they hold in `audit`.

    `scored` is the same students with the scores that the rule reads, if those are other ones.
    """
    priority = rule.priority(scored or audit)
    if not rule.sets_places:
        high, upper = audit.high_places, audit.upper_places
        priority = _in_same_places(priority, audit, judged)
    else:
        tier = rule.tier(audit)
        high, upper = int((tier == HIGH).sum()), int((tier <= MEDIUM).sum())
        priority = -(tier.astype(float) * len(tier) + Ranking(priority).rank)
    tiers = Tiers(high_places=high, medium_places=upper - high, flagged=audit.tiers.flagged)
    shares = audit.asked_shares
    if not rule.sets_places and shares["high"] is not None and shares["medium"] is not None:
        asked = np.cumsum([shares["high"], shares["medium"]]) * len(priority)
        # Tiers as the user gave them carry over to other records, where they can be kept.
        tiers = audit.tiers if (np.abs(asked - [high, upper]) < 0.5).all() else tiers
    policy = Policy(rule.origin.title, priority, rule.uses_groups, judged, rule.to_toml())
    return Scenario(tiers, policy)


def audit_of(scenario: Scenario, audit: Audit) -> Audit:
    assert scenario.policy is not None
    placed = audit.with_priority(scenario.policy.priority, scenario.tiers)
    return placed if scenario.policy.judged_on is None else placed.among(scenario.policy.judged_on)


def _in_same_places(priority: Array, audit: Allocation, judged: Array | None) -> Array:
    """Students swap positions in the queue only within their part, so no part gains a place."""
    students = audit.students
    parts = np.zeros(len(students), np.int64)
    if audit.basis in ("population", "cohort"):
        parts += getattr(students, audit.basis).codes
    if judged is not None:
        parts = 2 * parts + judged
    if not parts.any():
        return priority
    queue = np.argsort(audit.ranking.rank * (parts.max() + 1) + parts)
    in_queue, swapped = parts[queue], np.empty(len(students))
    for part in np.unique(parts):
        positions = np.flatnonzero(in_queue == part)
        members = queue[positions]
        ranking = Ranking(priority[members])
        # Students who tie share the middle one of their positions, and so a tier.
        tied = np.bincount(ranking.rank)[ranking.rank]
        swapped[members] = -positions[ranking.rank + tied // 2]
    return swapped
