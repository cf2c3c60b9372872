"""The scenarios and remedies considered, and what advisors did, all in rounded counts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from ews_core import remedies
from ews_core.advising import Review, review_stage
from ews_core.advising.stage import HEADINGS
from ews_core.auditing.allocation import Allocation
from ews_core.auditing.counts import Tally, divide
from ews_core.auditing.handles import position, tiers_at
from ews_core.auditing.intervals import SEED
from ews_core.auditing.metrics import RATES, TIER_METRICS, Rate
from ews_core.auditing.scenarios import Scenario, describe
from ews_core.errors import InputError
from ews_core.remedies.recommending import NONE
from ews_core.remedies.rule import UNLAWFUL
from ews_core.report import marks
from ews_core.report.disclosure import SMALL, Protected, grid, protect, rounded_tally
from ews_core.report.disclosure.grid import FEWEST_IN_A_RATE, RoundedPairs, coarse, usable
from ews_core.report.disclosure.protected import POOL
from ews_core.report.disclosure.rules import HIDDEN
from ews_core.report.document.blocks import Block, Cell, Chart, Table, Text
from ews_core.report.style import PALETTE, figure
from ews_core.study import Study
from ews_core.wording import percent, times

MOST_COLUMNS = 5
UNPINNED = "As reported"
# Fitting every remedy to a million students would take ten times as long as the rest of a report.
SAMPLE = 100_000
ROUNDED = (
    "Counts here are rounded to 10 and rates are worked out from them, so they can differ by a few "
    "points from the rest of the report. Gaps leave out groups with fewer than "
    f"{FEWEST_IN_A_RATE} students in the rate, or with many in hidden cells; a gap with "
    "no two groups left is not listed."
)


def options(study: Study, audit: Protected) -> Iterator[Block]:
    if not audit.has_tiers:
        yield Text("The records hold no scores or tiers, so there was nothing to vary.")
        return
    yield Text(ROUNDED, "note")
    if audit.has_outcomes and audit.students.scores:
        yield from _curve(audit)
    yield Text("Scenarios", "heading")
    yield from _scenarios(study, audit)
    yield Text("Remedies", "heading")
    yield from _remedies(study, audit)


def _scenarios(study: Study, audit: Protected) -> Iterator[Block]:
    audits = study.side_by_side(UNPINNED)
    if len(audits) == 1:
        yield Text("No other cut-offs were pinned for comparison.")
        return
    pinned = (name for name, each in study.scenarios.items() if each == study.scenario)
    yield Text(f"The rest of this report describes the scenario “{next(pinned, UNPINNED)}”.")
    if any(each.is_partial for each in (study.scenario, *study.scenarios.values())):
        yield Text("All are counted on the students whom the remedy was not fitted to.", "note")
    yield from _side_by_side("Scenarios", audit, audits)


def _curve(audit: Protected) -> Iterator[Block]:
    stops = grid(audit)
    everyone = stops.tallies[None].pooled()
    if min(everyone.at_risk, everyone.completed) < FEWEST_IN_A_RATE:
        return
    share = {"tickformat": ".0%", "range": [0, 1]}
    chart = figure(340, xaxis={"title": "Share of students flagged", **share}, yaxis=share)
    for at, name in enumerate(("reached", "false_alarm")):
        rate = RATES[name]
        chart.add_trace(marks.line(stops.shares, rate.of(everyone), rate.label, PALETTE[at], at))
    yield Chart("What flagging more or fewer students would do", [chart])


def _remedies(study: Study, audit: Protected) -> Iterator[Block]:
    if study.policy:
        uses = f" {UNLAWFUL}" * study.policy.uses_groups
        yield Text(f"This report is of the tiers under the remedy “{study.policy.name}”.{uses}")
    key = ("report remedies", study.audit.tiers, audit.tolerances, audit.rule, bool(study.replica))
    # Fitting takes most of a report's time, and all three formats want the same.
    yield from study.audit.ledger.keep(key, lambda: list(_compared(study, audit)))


def _sample(study: Study) -> Study:
    """A seeded draw of the students, under the same tiers with no remedy."""
    audit = study.audit_of(Scenario(study.settings_without_remedy.tiers))
    tiers = audit.tiers
    if (tiers.high_places, tiers.medium_places) != (None, None):
        tiers = tiers_at(audit, "share", *position(audit, "share"))
    drawn = np.random.default_rng(SEED).choice(np.asarray(audit.students.rows), SAMPLE, False)
    others = pl.repeat(True, len(study.records), eager=True).scatter(np.sort(drawn), False)
    return Study(study.records.without(others, "not drawn"), replace(study.settings, tiers=tiers))


def _compared(study: Study, audit: Protected) -> Iterator[Block]:
    try:
        if len(audit.students) > 2 * SAMPLE:
            study = _sample(study)
            audit = protect(study.audit)
            yield Text(
                f"Remedies are compared on {SAMPLE:,} students drawn at random, and the counts "
                "are of those. The Remedies page compares them on everyone."
            )
        compared = remedies.compare_study(study)
    except InputError:
        yield Text("None could be compared: remedies need scores, groups and enough outcomes.")
        return
    best = compared.recommendation.name
    yield Text(
        "Each is judged on students whose outcomes it never saw, so even the tiers as they are "
        "may have other figures here. "
        + (f"“{compared[best].title}” does best." if best else f"{NONE}.")
    )
    results = compared.with_baseline
    audits = {each.title + " *" * each.uses_groups: each.audit for each in results}
    if any(each.uses_groups for each in results):
        yield Text(f"* {UNLAWFUL}", "note")
    yield from _side_by_side("Remedies", audit, audits)


def _side_by_side(
    title: str, audit: Protected, audits: Mapping[str, Allocation]
) -> Iterator[Table]:
    columns = {name: _figures(audit, audit.alike(each)) for name, each in audits.items()}
    figures = list(dict.fromkeys(name for column in columns.values() for name in column))
    figures = [row for row in figures if any(c.get(row) != HIDDEN for c in columns.values())]
    for names in np.array_split(np.array(list(columns), object), -(-len(columns) // MOST_COLUMNS)):
        rows = [
            [Cell(row), *(Cell(columns[name].get(row, "–")) for name in names)] for row in figures
        ]
        yield Table(
            f"{title}: rounded figures; gaps in points, with their ratio", ["Figure", *names], rows
        )


def _figures(audit: Protected, other: Allocation) -> dict[str, str]:
    everyone, period = rounded_tally(other, None, other.flagged_places).pooled(), other.period
    figures = {"Tiers": describe(other)}
    figures[f"Flagged {period.phrase}"] = _count(coarse(everyone.n_flagged // period.years))
    if other.has_outcomes:
        missed = coarse(everyone.fn // period.outcome_years)
        figures[f"Non-completers missed {period.phrase}"] = _count(missed)
        for rate in (RATES["reached"], RATES["false_alarm"]):
            figures[rate.label] = _share(rate.hits(everyone), rate.among(everyone))
    for name in audit.students.attributes:
        tally = rounded_tally(other, name, other.flagged_places)
        for key, metric in TIER_METRICS.items():
            if metric.rate and key in other.metrics:
                row = f"{audit.title(name)}: {metric.label.lower()}"
                figures[row] = _gap(audit, name, metric.rate, tally)
    return figures


def _gap(audit: Protected, attribute: str, rate: Rate, tally: Tally) -> str:
    tolerances = replace(audit.tolerances, min_group=FEWEST_IN_A_RATE)
    pairs = RoundedPairs(rate, tally, usable(audit, attribute), tolerances)
    if np.isnan(pairs.value):
        return HIDDEN
    ratio = "" if np.isnan(pairs.ratio) else f" ({times(float(pairs.ratio))})"
    return f"{pairs.value * 100:.0f}{ratio}"


def _count(rounded: np.ndarray) -> str:
    return f"{int(rounded):,}" if rounded else f"<{SMALL}"


def _share(hits: np.ndarray, among: np.ndarray) -> str:
    told = among >= FEWEST_IN_A_RATE and 0 < hits < among
    return percent(float(divide(hits, among))) if told else HIDDEN


def advising(study: Study, audit: Protected, reviews: Sequence[Review]) -> Iterator[Block]:
    everyone = review_stage(study, reviews, None)
    if everyone is None:
        return
    yield Text("The last stage: what advisors did", "heading")
    yield Text(f"Contacts and overrides among students {everyone.scope}, rounded to 10.")
    shown = ("raised", "lowered", "due", "due_contacted")
    attributes: dict[str, Any] = audit.students.attributes or {"Everyone": None}
    for name, attribute in attributes.items():
        # The stage counts by whatever groups it is handed, here the pooled ones.
        stage = attribute and review_stage(study, reviews, attribute)
        rows = []
        for row in [*(stage.rows if stage else ()), *everyone.rows]:
            counts = {count: coarse(row[count]) for count in shown}
            share = _share(counts["due_contacted"], counts["due"])
            if row["group"] != POOL:
                rows.append([*map(Cell, (row["group"], *map(_count, counts.values()), share))])
        head = ["Group", *(HEADINGS[count] for count in shown), "Share contacted"]
        yield Table(f"{audit.title(name)}: overrides and contacts", head, rows)
