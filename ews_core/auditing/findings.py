"""The few things to worry about, ranked, in sentences made from the figures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ews_core.auditing.allocation import Allocation, Period
from ews_core.auditing.cohorts import MEASURES, Reading
from ews_core.auditing.counts import Tally
from ews_core.auditing.gaps import VERDICT_LABELS, Gap
from ews_core.auditing.metrics import METRICS, RATES
from ews_core.auditing.stages import Estimate, Trace, trace
from ews_core.auditing.subgroups import Subgroup
from ews_core.wording import counted, listed, percent, points, roughly, share_of, times

MOST_FINDINGS = 7
# A stage is said to widen a gap only by this much or more, and beyond chance.
MATERIAL = 0.02
# Findings rank by students affected. One who needed help and got none counts for more than one
# helped needlessly, and that for more than a difference in flags, which may follow need.
WEIGHTS = {"eod": 4, "missed": 4, "spd": 0.25}

Origin = Literal[
    "outcomes", "outcomes and model", "outcomes and tiers", "model", "tiers", "model and tiers"
]
ORIGIN_LABELS: dict[Origin, str] = {
    "outcomes": "Mirrors outcomes",
    "outcomes and model": "Starts in outcomes, widened by the model",
    "outcomes and tiers": "Starts in outcomes, widened by the tiers",
    "model": "Added by the model",
    "tiers": "Added by the tiers",
    "model and tiers": "Added by model or tiers",
}


@dataclass(frozen=True)
class Finding:
    """`groups` lists, by attribute, the groups whose figures the text gives."""

    kind: Literal["gap", "subgroup", "cohort", "unjudged"]
    headline: str
    text: str
    attribute: str | None = None
    metric: str | None = None
    groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    students: float = 0
    origin: Origin | None = None


def overview(audit: Allocation) -> str:
    """The whole audit in one sentence."""
    everyone = audit.tally().pooled()
    if audit.has_tiers:
        return overview_of(everyone, audit.period)
    rate = float(RATES["non_completion"].of(everyone))
    known = f", and {percent(rate)} did not complete" if audit.has_outcomes else ""
    students = counted(int(everyone.n))
    return f"There are no scores or tiers to audit yet. The records hold {students}{known}."


def overview_of(everyone: Tally, period: Period) -> str:
    flagged, at_risk = int(everyone.n_flagged), int(everyone.at_risk)
    share = share_of(flagged, int(everyone.n))
    start = f"Flagging {counted(flagged / period.years)} {period.phrase} ({share})"
    if not at_risk:
        return f"{start}. Who is missed cannot be told until outcomes are known."
    return (
        f"{start} reaches {percent(int(everyone.tp) / at_risk)} of those who do not complete, and "
        f"misses {round(int(everyone.fn) / period.outcome_years):,}."
    )


def spread_sentence(audit: Allocation, attribute: str, measure: str | None = None) -> str:
    """How far apart the groups are in a rate, or else on the gap that matters most."""
    of_measure = [
        name for name, m in METRICS.items() if m.rate and m.rate is RATES.get(measure or "")
    ]
    wanted = (*of_measure, "eod", "spd")
    metric = next((name for name in wanted if name in audit.metrics), "outcome")
    gap, rate = audit.all_gaps(attribute)[metric], METRICS[metric].rate
    if gap.between is None or rate is None:
        return f"By {audit.title(attribute)}, fewer than two groups are large enough to compare."
    labels, rates = audit.attribute(attribute).labels, rate.of(audit.tally(attribute))
    high, low = (f"{percent(rates[labels.index(group)])} in “{group}”" for group in gap.between)
    return (
        f"The {METRICS[metric].meaning.lower()} runs from {low} to {high}. "
        f"Verdict: {VERDICT_LABELS[gap.verdict].lower()}."
    )


def gap_name(audit: Allocation, attribute: str, metric: str) -> str:
    return f"the {METRICS[metric].label.lower()} by {audit.title(attribute)}"


def findings(audit: Allocation, subgroups: list[Subgroup], cohorts: list[Reading]) -> list[Finding]:
    found = [*_gaps(audit), *_subgroups(audit, subgroups)]
    found.sort(key=lambda finding: -finding.students * WEIGHTS.get(finding.metric or "", 1))
    # Every attribute's worst finding comes before any attribute's second.
    seen: Counter[str | None] = Counter()
    turns = []
    for finding in found:
        turns.append(seen[finding.attribute])
        seen[finding.attribute] += 1
    ranked = [found[at] for at in sorted(range(len(found)), key=turns.__getitem__)]
    closing = [*_latest_change(audit, cohorts), *_unjudged(audit)]
    return ranked[: MOST_FINDINGS - len(closing)] + closing


def _gaps(audit: Allocation) -> Iterator[Finding]:
    for attribute in audit.students.attributes:
        for metric, gap in audit.all_gaps(attribute).items():
            if gap.concern_between is None or (metric == "outcome" and audit.has_tiers):
                continue
            describe = _ranking_gap if metric == "abroca" else _rate_gap
            yield describe(audit, attribute, metric, gap.concern_between)


def _rate_gap(audit: Allocation, attribute: str, metric: str, pair: tuple[str, str]) -> Finding:
    rate, labels = METRICS[metric].rate, audit.attribute(attribute).labels
    assert rate is not None
    compared = audit.compare(rate, audit.tally(attribute))
    upper, lower = at = labels.index(pair[0]), labels.index(pair[1])
    first, second = (f"“{label}”" for label in pair)
    high, low = percent(compared.rates[upper]), percent(compared.rates[lower])
    affected = compared.among[lower if metric == "eod" else upper]
    years = audit.period.years if metric == "spd" else audit.period.outcome_years
    students = float(compared.difference[at] * affected / years)
    extra = f"{roughly(students, 'more student')} {audit.period.phrase}"
    headline, text = {
        "eod": (
            f"non-completers in {second} are missed more often than in {first}",
            f"Flags reach {low} of them, against {high}. An equal rate would reach {extra}.",
        ),
        "fpr": (
            f"students in {first} who go on to complete are flagged more often than in {second}",
            f"{high} of them are flagged, against {low}: {extra} than at the lower rate.",
        ),
        "outcome": (
            f"students in {first} fail to complete more often than in {second}",
            f"{high} did not complete, against {low}: {extra} than at the lower rate.",
        ),
    }.get(
        metric,
        (
            f"students in {first} are flagged more often than in {second}"
            if metric == "spd"
            else f"{rate.label.lower()} is higher in {first} than in {second}",
            f"{high} against {low}: {extra} than at the lower rate.",
        ),
    )
    text += f" {_how_sure(compared.low[at], compared.high[at])}"
    followed = trace(audit, attribute, pair) if audit.has_tiers and audit.has_outcomes else None
    origin, story = _origin(followed, metric) if followed else (None, "")
    return Finding(
        "gap",
        f"{audit.title(attribute)}: {headline}",
        f"{text} {story}".strip(),
        attribute,
        metric,
        {attribute: pair},
        students,
        origin,
    )


def _how_sure(low: float, high: float) -> str:
    digits = 1 if high - low < 0.03 or low < 0.01 else 0
    return f"The true gap is very likely between {low * 100:.{digits}f} and {points(high, digits)}."


def _origin(followed: Trace, metric: str) -> tuple[Origin | None, str]:
    first, last = followed.steps[0], followed.steps[-1]

    def widens(change: Estimate | None) -> float:
        return change.value if change and change.is_clear and change.value >= MATERIAL else 0

    start, model, policy = widens(first.difference), widens(followed.model), widens(followed.policy)
    outcomes = (
        f"Their outcomes differ by {points(start)}"
        if start
        else "Their outcomes do not clearly explain it"
    )
    if followed.model is None and widens(last.added):
        added = points(last.added.value)
        return "model and tiers", f"{outcomes}; the model and the tiers add {added}."
    if model:
        tiers = f", and the tiers another {policy * 100:.0f}" if policy else ""
        origin: Origin = "model" if model >= policy else "model and tiers"
        origin = "outcomes and model" if start > model + policy else origin
        return origin, f"{outcomes}; the model adds {points(model)} of predicted risk{tiers}."
    if start and metric != "spd":
        return "outcomes and tiers", (
            f"Non-completion is {points(start)} higher in “{followed.between[0]}”, so its scores "
            "run higher and one cut-off catches more of its students."
        )
    if policy:
        origin = "outcomes and tiers" if start else "tiers"
        return origin, f"{outcomes}; cutting scores into tiers adds {points(policy)}."
    if not start:
        return None, "No one stage clearly accounts for it."
    if first.ratio and last.ratio and last.ratio.interval[0] > first.ratio.interval[1]:
        ratios = times(first.ratio.value), times(last.ratio.value)
        return "outcomes", f"{outcomes}, though {ratios[0]} there becomes {ratios[1]} in the flags."
    return "outcomes", f"{outcomes}, and the flags mirror that."


def _ranking_gap(audit: Allocation, attribute: str, metric: str, pair: tuple[str, str]) -> Finding:
    labels, counts = audit.attribute(attribute).labels, audit.score_counts(attribute)
    worse, better = at = tuple(sorted(map(labels.index, pair), key=lambda group: counts.auc[group]))
    areas = audit.abroca(attribute).pairs
    at_risk = float(audit.tally(attribute).at_risk[worse]) / audit.period.outcome_years
    return Finding(
        "gap",
        f"{audit.title(attribute)}: the score ranks “{labels[worse]}” differently from "
        f"“{labels[better]}”",
        f"It puts a non-completer above a completer {percent(counts.auc[worse])} of the time, "
        f"against {percent(counts.auc[better])}. That bears on "
        f"{roughly(at_risk, 'non-completer')} {audit.period.phrase}, comes from the model, and "
        "holds at any cut-off. " + _how_sure(areas.low[at], areas.high[at]),
        attribute,
        metric,
        {attribute: pair},
        float(areas.difference[at] * at_risk),
        "model",
    )


def _subgroups(audit: Allocation, subgroups: list[Subgroup]) -> Iterator[Finding]:
    harms = {"missed": ("non-completers", "missed"), "false_alarm": ("completers", "flagged")}
    for subgroup in subgroups:
        if len(subgroup.groups) > 1:
            who, harm = harms[subgroup.harm]
            groups = listed([f"“{group}”" for group in subgroup.groups.values()])
            titles = listed([audit.title(name) for name in subgroup.groups])
            low, high = subgroup.interval
            yield Finding(
                "subgroup",
                f"{titles}: {who} who are {groups} are {harm} more often than others",
                f"{percent(subgroup.rate)} of them are {harm} (very likely {percent(low)} to "
                f"{percent(high)}), against {percent(subgroup.others)} among everyone else: "
                f"{roughly(subgroup.students, 'more student')} {audit.period.phrase}.",
                metric=subgroup.harm,
                groups={attribute: (group,) for attribute, group in subgroup.groups.items()},
                students=subgroup.students,
            )


def _latest_change(audit: Allocation, cohorts: list[Reading]) -> Iterator[Finding]:
    order = audit.students.cohort.labels if audit.students.cohort else ()
    present = {reading.cohort for reading in cohorts}
    latest = next((cohort for cohort in reversed(order) if cohort in present), None)
    changed = [reading for reading in cohorts if reading.changed and reading.cohort == latest]
    if changed:
        names = [
            MEASURES[reading.measure]
            + (f" by {audit.title(reading.attribute)}" if reading.attribute else "")
            for reading in changed
        ]
        yield Finding(
            "cohort",
            f"The latest cohort, {latest}, differs from those before",
            f"These moved by more than chance: {listed(names, most=4)}.",
            changed[0].attribute,
            changed[0].measure,
        )


def _unjudged(audit: Allocation) -> Iterator[Finding]:
    needed: dict[str, float] = {}
    small = []
    size = int(audit.tally().n.sum())
    for attribute in audit.students.attributes:
        gaps = audit.all_gaps(attribute)
        left_out = dict.fromkeys(
            group
            for metric, gap in gaps.items()
            for group in gap.left_out
            if audit.has_outcomes or metric == "spd"
        )
        small += [f"“{group}” ({audit.title(attribute)})" for group in left_out]
        for metric, gap in gaps.items():
            if gap.verdict == "inconclusive" and (metric == "outcome") != audit.has_tiers:
                tolerance = audit.tolerances.abroca if metric == "abroca" else audit.tolerances.rate
                name = gap_name(audit, attribute, metric)
                needed[name] = size * _growth_needed(gap, tolerance)
    sentences = []
    if needed:
        nearest = min(needed, key=needed.__getitem__)
        sentences.append(f"The records cannot settle {listed(list(needed), most=3)}.")
        sentences.append(
            f"If the figures held, {roughly(needed[nearest])}, against {size:,} "
            f"now, would settle {nearest if len(needed) > 1 else 'it'}."
        )
    if small:
        sentences.append(
            f"Too small for at least one gap: {listed(small, most=4)}. A group needs "
            f"{audit.tolerances.min_group} students in a rate before it is judged."
        )
    if sentences:
        yield Finding("unjudged", "What could not be judged", " ".join(sentences))


def _growth_needed(gap: Gap, tolerance: float) -> float:
    """How many times the students it takes for the interval to give a verdict."""
    assert gap.value is not None and gap.interval is not None
    room = gap.value if gap.value > tolerance else max(tolerance - gap.value, tolerance / 100)
    return max(((gap.interval[1] - gap.value) / room) ** 2, 1.2)
