"""Tables and charts of a protected audit, with ranges wherever a hidden cell leaves a doubt."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ews_core.auditing.counts import Array, Tally
from ews_core.auditing.gaps import Gap
from ews_core.auditing.metrics import METRICS, RATES, Rate
from ews_core.records.students import TIER_NAMES, UNKNOWN
from ews_core.report.columns import COLUMNS, cell
from ews_core.report.disclosure import Protected
from ews_core.report.disclosure.rules import HIDDEN
from ews_core.report.document.blocks import Cell, Chart, Table
from ews_core.report.group_charts import measure_chart
from ews_core.report.style import VERDICT_COLOURS
from ews_core.wording import MISSING

# A group with no more than this share of its students in doubt is still worth a figure.
NEARLY = 0.03


def heading(column: str) -> str:
    return COLUMNS[column][0]


def write(column: str, value: object) -> str:
    return COLUMNS[column][1](value)


def count_of(audit: Protected, count: Callable[[Tally], Array], attribute: str | None) -> list[str]:
    tally = audit.bounded(attribute)
    return list(map(audit.rule.count, count(tally.least).tolist(), count(tally.most).tolist()))


def rate_of(audit: Protected, rate: Rate, attribute: str | None) -> list[Cell]:
    rates, share = audit.rates(rate, attribute), audit.rule.share
    low, high = rates.interval()
    return [
        Cell(share(rates.lowest[at], rates.highest[at]), f"{share(low[at])} to {share(high[at])}")
        if shown
        else Cell(HIDDEN if rates.most[at] else MISSING)
        for at, shown in enumerate(rates.shown)
    ]


def counts_table(audit: Protected, attribute: str | None) -> Table:
    counts: dict[str, Callable[[Tally], Array]] = {heading("n"): lambda tally: tally.n}
    if audit.has_tiers:
        counts["Flagged"] = lambda tally: tally.n_flagged
    if audit.has_outcomes:
        for name in ("tp", "fn", "fp", "tn") if audit.has_tiers else ("at_risk", "completed"):
            counts[heading(name)] = getattr(Tally, name).fget
        if audit.bounded().most.total[0, UNKNOWN]:
            counts["No outcome yet"] = lambda tally: tally.total[:, UNKNOWN]
    return _by_group(
        audit,
        attribute,
        "Students",
        lambda name: {head: [*map(Cell, count_of(audit, of, name))] for head, of in counts.items()},
    )


def rates_table(audit: Protected, attribute: str | None) -> Table:
    names = ["non_completion"] * audit.has_outcomes + ["flagged"] * audit.has_tiers
    names += ["reached", "false_alarm"] * (len(names) == 2)

    def columns(name: str | None) -> dict[str, list[Cell]]:
        found = {RATES[rate].label: rate_of(audit, RATES[rate], name) for rate in names}
        return found | ({heading("auc"): _auc(audit, name)} if "abroca" in audit.metrics else {})

    return _by_group(audit, attribute, "Rates, with 95% intervals", columns)


def _auc(audit: Protected, attribute: str | None) -> list[Cell]:
    aucs, ranked = audit.score_counts(attribute).auc.tolist(), audit.ranked(attribute)
    return [
        Cell(cell({"auc": auc}, "auc") if shown else HIDDEN)
        for auc, shown in zip(aucs, ranked, strict=True)
    ]


def _by_group(
    audit: Protected,
    attribute: str | None,
    caption: str,
    columns: Callable[[str | None], dict[str, list[Cell]]],
) -> Table:
    """A row for each group that has anything to show, then one for everyone."""
    everyone = columns(None)
    rows = [[Cell("Everyone"), *(cells[0] for cells in everyone.values())]]
    if attribute is not None:
        labels, groups = audit.attribute(attribute).labels, columns(attribute).values()
        shown = np.flatnonzero(audit.bounded(attribute).least.n)
        rows[:0] = [[Cell(labels[at]), *(cells[at] for cells in groups)] for at in shown]
        caption = f"{audit.title(attribute)}: {caption.lower()}"
    return Table(caption, [heading("group"), *everyone], rows)


def tiers_table(audit: Protected, attribute: str) -> Table | None:
    cells = audit.tier_counts(attribute)
    parts = sizes = cells.sum(-1).T
    if audit.tiers.flagged == "medium":
        # A stage trace tells how many with an outcome are in High, and so how many without.
        parts = np.hstack([sizes - cells[..., UNKNOWN].T, cells[..., UNKNOWN].T])
    groups = np.flatnonzero(audit.bounded(attribute).exact & sizes.any(1))
    if not (audit.has_tiers and len(groups) and audit.can_split(groups, parts)):
        return None
    labels = audit.attribute(attribute).labels
    rows = [[Cell(labels[at]), *(Cell(audit.rule.count(n)) for n in sizes[at])] for at in groups]
    head = [heading(name) for name in ("group", *TIER_NAMES)]
    return Table(f"{audit.title(attribute)}: students in each tier", head, rows)


def gaps_table(audit: Protected, attribute: str) -> Table:
    rows = []
    for metric in audit.metrics:
        gap, most = audit.all_gaps(attribute)[metric], audit.at_most(attribute, metric)
        verdict = _verdict(gap, most)
        if gap.named_pair != gap.between:
            verdict = replace(verdict, text=f"{verdict.text}: {write('between', gap.named_pair)}")
        rows.append(
            [
                Cell(METRICS[metric].label),
                Cell(write("between", gap.between) if gap.between else MISSING),
                verdict,
                _size(gap, most),
                Cell(write("ratio", gap.ratio) if gap.ratio else MISSING),
                Cell(write("chance", gap.chance) if gap.chance and most is not None else MISSING),
            ]
        )
    head = [heading(name) for name in ("metric", "between", "verdict", "value", "ratio", "chance")]
    return Table(f"{audit.title(attribute)}: the largest gaps", head, rows, labels=3)


def scorecard_table(audit: Protected) -> Table:
    rows = []
    for attribute in audit.students.attributes:
        rows.append([Cell(audit.title(attribute))])
        for metric in audit.metrics:
            gap, most = audit.all_gaps(attribute)[metric], audit.at_most(attribute, metric)
            verdict, size = _verdict(gap, most), _size(gap, most)
            text = size.text if gap.value is None else f"{verdict.text[0]} {size.text}"
            rows[-1].append(Cell(text, size.interval, verdict.colour))
    head = [heading("attribute"), *(METRICS[metric].label for metric in audit.metrics)]
    return Table("The largest gap between two groups, in points, with its 95% interval", head, rows)


def _verdict(gap: Gap, most: float | None) -> Cell:
    text = write("verdict", gap.verdict)
    if most != (gap.value or 0) and gap.verdict in ("inconclusive", "not_estimable"):
        text = "? Partly hidden"
    return Cell(text, colour=VERDICT_COLOURS[gap.verdict])


def _size(gap: Gap, most: float | None) -> Cell:
    if gap.value is None or gap.interval is None:
        return Cell(HIDDEN if most is None else MISSING)
    value, low, high = (write("value", figure) for figure in (gap.value, *gap.interval))
    if most is None:
        return Cell(f"≥ {value}", f"{low} or more")
    return Cell("–".join(dict.fromkeys([value, write("value", most)])), f"{low} to {high}")


def rate_chart(audit: Protected, attribute: str, measure: str, *, most: int) -> Chart | None:
    """Of too many groups, those at the two ends."""
    rates, groups = audit.rates(RATES[measure], attribute), audit.attribute(attribute)
    middle, intervals = (rates.lowest + rates.highest) / 2, np.transpose(rates.interval()).tolist()
    shown = np.flatnonzero(rates.shown)
    if len(shown) < 2:
        return None
    meaning = next(m.meaning for m in METRICS.values() if m.rate is RATES[measure])
    caption = f"{meaning}, by {audit.title(attribute)}, with 95% intervals"
    if not rates.exact[shown].all():
        caption += " (a figure is a range where a small count is hidden)"
    if len(shown) > most:
        ranked = shown[np.argsort(middle[shown], kind="stable")]
        shown = np.sort([*ranked[: most // 2], *ranked[-most // 2 :]])
        caption += f": the {most // 2} highest and the {most // 2} lowest"
    rows = [
        {"group": groups.labels[at], measure: middle[at], f"{measure}_interval": intervals[at]}
        for at in shown
    ]
    chart = measure_chart(rows, groups, measure)
    chart.update_traces(
        mode="markers+text",
        text=[audit.rule.share(rates.lowest[at], rates.highest[at]) for at in shown],
        textposition="middle right",
    )
    reach = 1.2 * max(intervals[at][1] for at in shown)
    chart.update_layout(height=190 + 28 * len(rows), xaxis_range=[0, min(reach, 1.19)])
    return Chart(caption, [chart])
