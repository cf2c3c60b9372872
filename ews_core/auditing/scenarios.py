"""Named choices of tiers, and what changes between two of them, in students."""

from dataclasses import dataclass

import numpy as np

from ews_core.auditing.allocation import Allocation, Period
from ews_core.auditing.counts import Array, Tally
from ews_core.settings import Tiers
from ews_core.wording import counted, listed, points, share_of, signed


@dataclass(frozen=True, eq=False)
class Policy:
    """Another order in which to fill the tiers, such as a remedy's: highest priority first."""

    name: str
    priority: Array
    uses_groups: bool = False
    # The students whose outcomes it was not fitted to, where that is not everyone.
    judged_on: Array | None = None
    # The rule behind it as text, to be saved or applied to another cohort.
    rule: str | None = None


@dataclass(frozen=True)
class Scenario:
    tiers: Tiers
    policy: Policy | None = None


def describe(audit: Allocation) -> str:
    """The tiers in a few words."""
    if not audit.has_tiers:
        return "No tiers"
    size = audit.ranking.size
    medium = audit.upper_places - audit.high_places
    text = f"{share_of(audit.high_places, size)} High, {share_of(medium, size)} Medium"
    if audit.basis == "deployed":
        text += ", as deployed"
    if audit.basis in ("population", "cohort"):
        text += f" in each {audit.basis}"
    return text + ("; both are flagged" if audit.tiers.flagged == "medium" else "")


def change(before: Allocation, after: Allocation, attribute: str) -> str:
    metric = "eod" if after.has_outcomes else "spd"
    return change_of(
        before.tally(attribute),
        after.tally(attribute),
        after.attribute(attribute).labels,
        after.period,
        *(audit.tier_gaps(attribute)[metric].value for audit in (before, after)),
    )


def change_of(
    before: Tally,
    after: Tally,
    labels: tuple[str, ...],
    period: Period,
    gap_before: float | None,
    gap_after: float | None,
) -> str:
    """Who gains or loses a flag, how many non-completers that reaches, and what the gap does."""
    if np.array_equal(before.flagged, after.flagged):
        return "The same number of each group is flagged."

    def shown(count: Array) -> int:
        # Rounded before subtracting, so that the change agrees with the totals on screen.
        return round(count.sum() / period.years)

    moved = np.round((after.n_flagged - before.n_flagged) / period.years)
    total = shown(after.n_flagged) - shown(before.n_flagged)
    most = [at for at in np.argsort(-np.abs(moved), kind="stable") if moved[at]]
    who = listed([f"“{labels[at]}” ({signed(moved[at])})" for at in most[:2]])
    text = f"{_more(total)} flagged {period.phrase}"
    text += f", {'mostly ' if len(most) > 2 else ''}in {who}." if who else "."
    if after.at_risk.any():
        text += f" {_more(shown(after.fn) - shown(before.fn), 'non-completer')} missed."
    if gap_before is None or gap_after is None or np.isnan(gap_before + gap_after):
        return text
    name = "reach" if after.at_risk.any() else "flagging"
    was, now = f"{gap_before * 100:.1f}", points(gap_after, 1)
    if now.startswith(f"{was} "):
        return f"{text} The {name} gap stays at {now}."
    verb = "narrows" if gap_after < gap_before else "widens"
    return f"{text} The {name} gap {verb} from {was} to {now}."


def _more(count: int, noun: str = "student") -> str:
    if count == 0:
        return f"As many {noun}s"
    return counted(abs(count), f"{'more' if count > 0 else 'fewer'} {noun}")
