"""What could we do instead, and what would it cost?"""

import streamlit as st

from ews_core.auditing.metrics import TIER_METRICS
from ews_core.remedies import Comparison
from ews_core.remedies.comparison import MARGINS
from ews_core.report import remedy_tables as tables
from ews_core.report.remedy_charts import comparison_chart, frontier_chart
from pages.parts import choices, remedy_bench, remedy_choice, workspace
from pages.parts.charts import draw
from pages.parts.navigation import needs
from pages.parts.remedy_bench import Bench
from pages.parts.remedy_choice import grid
from pages.parts.text import answer, note, say


def show() -> None:
    work = workspace.current()
    if work.audit.students.scores is None:
        needs("Remedies need a score. Name a score column, or train a replica.", "data", "model")
        return
    if not work.audit.students.attributes:
        needs("Choose at least one sensitive attribute to compare groups.", "data")
        return
    bench = remedy_bench.of(work)
    opening = st.container(gap="xsmall")
    with st.container(horizontal=True):
        metric = bench.controls()
    with opening:
        comparison = bench.compared()
        answer(comparison.recommendation.sentence)
        metric = metric if comparison.baseline.has_reach else "spd"
        gap = TIER_METRICS[metric].label
        gap = gap if metric == "spd" else tables.heading(comparison, gap)
        note(" ".join([*comparison.recommendation.caveats, comparison.terms]))
        draw(comparison_chart(comparison, metric), f"Each remedy's {gap.lower()} by attribute")
        note(f"{gap} in points, with 95% intervals; dotted lines are the tolerance. {tables.KEY}")
    sections = {
        "Choose a remedy": lambda: remedy_choice.show(work, bench, comparison),
        "All figures": lambda: _figures(comparison, metric, gap),
        "Reach against parity": lambda: _frontier(bench, comparison),
        "Retrain the model": bench.retraining,
        "Apply to a new cohort": lambda: remedy_choice.new_cohort(work),
    }
    sections[choices.section(work, "remedies", list(sections))]()


def _figures(comparison: Comparison, metric: str, gap: str) -> None:
    table = tables.overall(comparison) | tables.gaps(comparison, metric)
    grid(table, "Every remedy's figures", pinned="Remedy")
    note(
        f"{gap} in points, with 95% intervals. AUC is of the order in which a remedy fills the "
        "places. Calibration changes only where a remedy gives students new chances."
    )
    for reason in dict.fromkeys(comparison.unavailable.values()):
        names = [name for name, why in comparison.unavailable.items() if why == reason]
        note(f"Not tried ({', '.join(names).replace('_', ' ')}): {reason}")


def _frontier(bench: Bench, comparison: Comparison) -> None:
    if "frontier" not in comparison.results:
        return needs(comparison.unavailable["frontier"], "data")
    bench.widget(
        st.select_slider,
        "How far may a group's reach stray from everyone's?",
        "margin",
        options=MARGINS,
        format_func=lambda margin: f"±{margin * 100:g} points",
        width=560,
    )
    say(comparison["frontier"].sentence)
    draw(frontier_chart(comparison), "Each attribute's reach gap against overall reach")
    return note(
        "Each point is the rule expected to reach the most non-completers within its margin. The "
        "large marks are your point, which is in the list of remedies above."
    )
