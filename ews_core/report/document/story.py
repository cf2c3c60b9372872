"""The audit's own sentences, kept where they rest on counts that can be told."""

from dataclasses import replace

import numpy as np

from ews_core.auditing.allocation import Allocation
from ews_core.auditing.cohorts import by_cohort
from ews_core.auditing.findings import Finding, findings, gap_name, overview
from ews_core.auditing.metrics import METRICS, RATES
from ews_core.auditing.stages import Trace, trace
from ews_core.auditing.subgroups import Subgroup, search
from ews_core.records.students import AT_RISK, COMPLETED, Attribute
from ews_core.report.disclosure import SMALL, Protected
from ews_core.report.disclosure.rules import HIDDEN, none_small
from ews_core.report.document.figures import NEARLY, count_of, rate_of
from ews_core.wording import listed, points, roughly


def opening_sentence(audit: Protected) -> str:
    if audit.bounded().exact.all() and audit.all_whole(None) and audit.rule.step == 1:
        return overview(audit)
    (students,) = count_of(audit, lambda tally: tally.n, None)
    if students == HIDDEN:
        return "These records hold too few students for any figure to be given."
    if not audit.has_tiers:
        return f"There are no scores or tiers to audit yet. The records hold {students} students."
    (flagged,) = count_of(audit, lambda tally: tally.n_flagged, None)
    (missed,) = count_of(audit, lambda tally: tally.fn, None)
    text = f"Of {students} students, {'few' if flagged == HIDDEN else flagged} are flagged."
    if audit.rates(RATES["reached"]).shown[0]:
        reached = rate_of(audit, RATES["reached"], None)[0].text
        text += f" That reaches {reached} of those who do not complete, and misses {missed}."
    return text


def told_findings(audit: Protected) -> list[Finding]:
    """Ranked as on screen. What could not be judged has a section of its own."""
    subgroups = [subgroup for subgroup in search(audit) if _can_tell(audit, subgroup)]
    # A change between cohorts might be that of a group which has lost students to the pool.
    intact = all(map(audit.all_whole, [None, *audit.students.attributes]))
    found = findings(audit, subgroups, by_cohort(audit) if intact else [])
    return [_retold(audit, finding) for finding in found if finding.kind != "unjudged"]


def untold(exact: Allocation, audit: Protected) -> str | None:
    """For the analyst alone: the concerns that hiding keeps out of the report."""
    lost = [
        gap_name(exact, name, metric)
        for name in exact.students.attributes
        for metric, gap in exact.all_gaps(name).items()
        if gap.verdict == "concern" and audit.all_gaps(name)[metric].verdict != "concern"
    ]
    return (
        f"Hiding counts under {SMALL} keeps a concern out of the report: {listed(lost)}. Tell the "
        "committee yourself."
        if lost
        else None
    )


def _can_tell(audit: Protected, subgroup: Subgroup) -> bool:
    """Whether its groups are whole, and no part that they cut each other into is small."""
    sides = []
    for name, label in subgroup.groups.items():
        attribute = audit.attribute(name)
        group = attribute.labels.index(label)
        if not audit.whole(name)[group]:
            return False
        sides.append(Attribute(name, ("", label), (attribute.codes == group).astype(np.int8)))
    tally, outcome = audit.cross_tally(*sides), AT_RISK if subgroup.harm == "missed" else COMPLETED
    parts = np.stack([tally.flagged, tally.total - tally.flagged])[..., outcome]
    return subgroup.among >= audit.rule.base and none_small(parts.ravel())


def _retold(audit: Protected, finding: Finding) -> Finding:
    name, metric = finding.attribute, finding.metric
    if finding.kind != "gap" or not (name and metric and (rate := METRICS[metric].rate)):
        return finding
    labels = audit.attribute(name).labels
    pair = np.array([labels.index(label) for label in finding.groups[name]])
    rates = audit.rates(rate, name)
    exact = audit.whole(name)[pair].all() and rates.exact[pair].all()
    if exact:
        return finding
    high, low = (rate_of(audit, rate, name)[group].text for group in pair)
    sure = rates.exact[pair].all()
    gap = rates.lowest[pair[0]] - rates.highest[pair[1]]
    size = points(gap) if sure else f"at least {points(np.floor(gap * 100) / 100)}"
    text = (
        f"{rate.label}: {high} in “{labels[pair[0]]}”, against {low} in “{labels[pair[1]]}”. "
        f"The gap is more than chance. As measured it is {size}, or "
        f"{roughly(finding.students)} {audit.period.phrase}{'' if sure else ' at the least'}."
    )
    return replace(finding, text=text, origin=None)


def told_trace(audit: Protected, attribute: str) -> tuple[str, Trace] | None:
    """The headline pair's, or else that of the widest pair of groups that are nearly whole."""
    labels, whole = audit.attribute(attribute).labels, audit.whole(attribute)
    between = None
    if not audit.all_whole(attribute):
        groups = np.flatnonzero(audit.whole(attribute, within=NEARLY))
        rate = RATES["flagged" if audit.has_tiers else "non_completion"]
        groups = groups[np.argsort(rate.of(audit.tally(attribute))[groups], kind="stable")]
        if len(groups) < 2:
            return None
        between = labels[groups[-1]], labels[groups[0]]
    followed = trace(audit, attribute, between)
    if followed is None or len(followed.steps) < 2:
        return None
    pair = np.array([labels.index(label) for label in followed.between])
    sentence = followed.sentence
    if not whole[pair].all():
        sentence += " Small cells are pooled, so these figures are approximate."
    if audit.probability is not None and not _apart(audit, attribute, pair):
        steps = tuple(step for step in followed.steps if step.stage != "flag")
        followed = replace(followed, steps=steps)
    return sentence, followed


def _apart(audit: Protected, attribute: str, pair: np.ndarray) -> bool:
    """Whether the cut at 0.5 leaves no small cell beside that of the flag."""
    places = {0, audit.flagged_places, audit.ranking.size}
    above = [audit.counts(attribute).above(each).flagged for each in sorted(places)]
    if audit.probability is not None:
        likely = audit.score_counts(attribute).above(int((audit.probability >= 0.5).sum()))
        above.append(likely.flagged)
    outcomes = slice(2) if audit.has_outcomes else slice(None)
    running = np.array(above)[..., outcomes].sum(-1).T
    return audit.can_split(pair, np.diff(np.sort(running)))
