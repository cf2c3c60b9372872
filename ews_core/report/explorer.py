"""Everything the Tiers screen can show, for each stop of a handle, so the browser only looks up."""

from typing import Any

import numpy as np

from ews_core.auditing import handles
from ews_core.auditing.allocation import Allocation
from ews_core.auditing.counts import Array, Tally, divide
from ews_core.auditing.findings import overview_of
from ews_core.auditing.gaps import VERDICT_LABELS, VERDICTS, RatePairs
from ews_core.auditing.metrics import RATES, TIER_METRICS
from ews_core.auditing.scenarios import change_of, lead_metric
from ews_core.report.style import TIER_COLOURS, VERDICT_MARKS, group_colours

BARS = 60
GROUP_RATES = ("flagged", "reached", "false_alarm")


def explorer_table(
    audit: Allocation, baseline: Allocation, unit: handles.Unit, focus: str | None
) -> dict[str, Any]:
    """Lists run over the stops. Rates are in percent, to the one decimal that is shown."""
    stops, period = handles.stops(audit, unit), audit.period
    tallies = {name: _tallies(audit, name, stops) for name in audit.students.attributes}
    compared = {name: _compare(audit, tally) for name, tally in tallies.items()}
    tally = tallies[focus] if focus else _tallies(audit, None, stops)
    everyone = tally.pooled()
    x, histogram = _picture(audit, stops, unit)
    return {
        "unit": unit,
        "units": handles.units(audit),
        "flagged": audit.tiers.flagged,
        "focus": focus,
        "high": stops.high,
        "medium": stops.medium,
        "period": period.phrase,
        "years": period.years,
        "deployed": audit.basis == "deployed",
        "hasOutcomes": audit.has_outcomes,
        "tolerance": round(audit.tolerances.rate * 100, 6),
        "tierColours": TIER_COLOURS,
        "verdicts": [
            {"name": v, "label": VERDICT_LABELS[v], "mark": VERDICT_MARKS[v]} for v in VERDICTS
        ],
        "metrics": [
            {"name": name, "label": m.label, "acronym": m.acronym, "meaning": m.meaning}
            for name, m in TIER_METRICS.items()
        ],
        "histogram": histogram,
        "stops": {
            "value": stops.values.tolist(),
            "x": _rounded(x, 4),
            "places": stops.places.tolist(),
            "share": _percent(stops.places / audit.ranking.size),
            "missed": _rounded(everyone.fn / period.years, 0),
            "overview": [
                overview_of(audit, flagged, reached)
                for flagged, reached in zip(
                    everyone.n_flagged.tolist(), everyone.tp.tolist(), strict=True
                )
            ],
            "change": _changes(audit, baseline, focus, tally, compared[focus]) if focus else None,
        },
        "attributes": [
            {"name": name, "gaps": {m: _gap(p, name == focus) for m, p in by_metric.items()}}
            for name, by_metric in compared.items()
        ],
        "groups": _groups(audit, baseline, focus, tally),
    }


def _tallies(audit: Allocation, attribute: str | None, stops: handles.Stops) -> Tally:
    tally = handles.movable(audit).counts(attribute).above(stops.places)
    # Deployed tiers need not follow the score, so the present stops are counted as they are.
    present = [stops.high, stops.medium]
    tally.flagged[present] = audit.counts(attribute).above(stops.places[present]).flagged
    return tally


def _compare(audit: Allocation, tally: Tally) -> dict[str, RatePairs]:
    return {name: audit.compare(m.rate, tally) for name, m in TIER_METRICS.items() if m.rate}


def _gap(pairs: RatePairs, detailed: bool) -> dict[str, Any]:
    headline = {"value": _percent(pairs.value), "verdict": pairs.verdict.tolist()}
    if not detailed:
        return headline
    concern = pairs.verdict == VERDICTS.index("concern")
    return headline | {
        "low": _percent(pairs.lower),
        "high": _percent(pairs.upper),
        "ratio": _rounded(pairs.ratio, 4),
        "widest": np.transpose(pairs.widest).tolist(),
        "named": np.where(concern, pairs.concerning, pairs.widest).T.tolist(),
    }


def _changes(
    audit: Allocation,
    baseline: Allocation,
    focus: str,
    tally: Tally,
    compared: dict[str, RatePairs],
) -> list[str | None]:
    metric, labels = lead_metric(audit), audit.attribute(focus).labels
    before, gap_before = baseline.tally(focus), baseline.tier_gaps(focus)[metric].value
    return [
        None
        if np.array_equal(flagged, before.flagged)
        else change_of(before, Tally(flagged, tally.total), labels, audit.period, gap_before, gap)
        for flagged, gap in zip(tally.flagged, compared[metric].value.tolist(), strict=True)
    ]


def _groups(
    audit: Allocation, baseline: Allocation, focus: str | None, tally: Tally
) -> dict[str, Any]:
    attribute, above = audit.attribute(focus), tally.n_flagged
    before = baseline.tally(focus).n_flagged
    return {
        "labels": attribute.labels,
        "colours": list(group_colours(attribute).values()),
        "n": tally.n.tolist(),
        "share": _percent(divide(tally.n, tally.n.sum())),
        "riskShare": _percent(divide(tally.at_risk, tally.at_risk.sum())),
        "composition": _percent(divide(above, above.sum(-1, keepdims=True))),
        "moved": _rounded((above - before) / audit.period.years, 0),
        "rates": [
            {
                "name": name,
                "label": RATES[name].label,
                "value": _percent(RATES[name].of(tally)),
                "small": (RATES[name].among(tally) < audit.tolerances.min_group).tolist(),
            }
            for name in GROUP_RATES
        ],
    }


def _picture(
    audit: Allocation, stops: handles.Stops, unit: handles.Unit
) -> tuple[Array, dict[str, Any]]:
    """Each stop's place along the histogram, from 0 to 1 with risk rising, and the histogram."""
    moving, scores = handles.movable(audit), audit.students.scores
    ranking = moving.ranking
    levels = ranking.even_places(20 * BARS)
    if scores is None or moving.basis != "score":
        # No one score fills the tiers, so students stand in the order that does.
        edges = levels if len(levels) <= BARS else ranking.even_places(BARS)
        x, edge_x = (1 - places / ranking.size for places in (stops.places, edges))
        ticks = [(1 - share, f"{share:.0%}") for share in (0.75, 0.5, 0.25)]
        title = "Students in order of priority"
    elif len(levels) <= BARS // 2:
        edges, edge_x = levels, np.linspace(1, 0, len(levels))
        x = np.interp(stops.places, edges, edge_x)
        middles = (edge_x[1:] + edge_x[:-1]) / 2
        values = scores.sign * ranking.lowest_risk(edges[1:])
        every = 1 + len(values) // 13
        ticks = [(at, f"{value:.3g}") for at, value in zip(middles, values, strict=True)][::every]
        title = "Score"
    else:
        # A few far-out scores must not squeeze everyone else into one bar.
        ends = ranking.lowest_risk([levels[-2], levels[1]])
        low, high = sorted([0, scores.sign * scores.certain_at]) if scores.certain_at else ends
        edge_x = np.linspace(1, 0, BARS + 1)
        edges = ranking.places_at(low + edge_x * (high - low))
        edges[[0, -1]] = 0, ranking.size
        risk = scores.sign * stops.values if unit == "score" else ranking.lowest_risk(stops.places)
        x = np.clip((np.nan_to_num(risk, nan=high) - low) / (high - low), 0, 1)
        ticks = [
            (at, f"{scores.sign * (low + at * (high - low)) + 0.0:.3g}")
            for at in np.linspace(0, 1, 6)
        ]
        title = "Score"
    counts = np.diff(moving.counts().above(edges).flagged[:, 0], axis=0)
    density = counts / -np.diff(edge_x)[:, None]
    totals = density.sum(-1, keepdims=True)
    # Scores often pile up at one end, which would flatten the part where the cut-offs lie.
    piled = bool(totals.max() > 5 * np.median(totals[totals > 0]))
    if piled:
        density = density / np.sqrt(np.maximum(totals, 1e-12))
    return x, {
        "title": title,
        "piled": piled,
        "edges": _rounded(edge_x, 4),
        "heights": _rounded(density / density.sum(-1).max(), 4),
        "ticks": [(float(at), label) for at, label in ticks],
    }


def _percent(shares: Array) -> list[Any]:
    return _rounded(shares * 100, 1)


def _rounded(values: Array, digits: int) -> list[Any]:
    return np.where(np.isnan(values), np.array(None), np.round(values, digits) + 0.0).tolist()
