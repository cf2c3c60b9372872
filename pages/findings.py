"""What should we worry about?"""

import streamlit as st

from ews_core.auditing.findings import ORIGIN_LABELS, Finding, overview
from ews_core.report.scorecard import scorecard
from pages.parts import workspace
from pages.parts.navigation import needs, page
from pages.parts.text import answer, note, plain, say
from pages.parts.workspace import Workspace


def show() -> None:
    work = workspace.current()
    audit = work.audit
    answer(overview(audit))
    if not audit.has_tiers:
        needs("Name a score or tier column, or train a replica to audit.", "data", "model")
    if not (audit.students.attributes and audit.metrics):
        needs("Choose a sensitive attribute, and a score or an outcome, to compare groups.", "data")
        return
    st.html(scorecard(audit))
    note(
        "The largest gap between two groups, in points, with its 95% interval. A concern is over "
        f"the tolerance ({audit.tolerances.rate * 100:g} points; {audit.tolerances.abroca * 100:g} "
        "for ranking) and more than chance."
    )
    with st.spinner("Searching the subgroups"):
        found = audit.findings()
    gaps = [gap for name in audit.students.attributes for gap in audit.all_gaps(name).values()]
    if all(gap.value is None for gap in gaps):
        needs("No attribute has two groups large enough to compare, so nothing was judged.", "data")
    elif all(finding.kind == "unjudged" for finding in found):
        st.success("No gap is both over its tolerance and more than chance at these cut-offs.")
    for number, finding in enumerate(found, 1):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xxsmall"):
                origin = f" :gray-badge[{ORIGIN_LABELS[finding.origin]}]" if finding.origin else ""
                st.markdown(f"**{number}\\. {plain(finding.headline)}**{origin}")
                say(finding.text)
            if st.button("See the chart", key=f"finding_{number}"):
                _open_evidence(work, finding)
    if work.records.simulated:
        st.page_link(page("data"), label="These students are simulated. Audit your own records")


def _open_evidence(work: Workspace, finding: Finding) -> None:
    work.focus = finding.attribute or work.focus
    if finding.kind == "gap" and finding.metric in ("spd", "outcome"):
        st.switch_page(page("stages"))
    sections = {"subgroup": "Intersections", "cohort": "Cohorts"}
    section = "Pairs" if finding.metric == "abroca" else sections.get(finding.kind, "Each group")
    work.scratch["groups_section"] = section
    work.scratch["measure"] = {"eod": "reached", "fpr": "false_alarm"}.get(finding.metric or "")
    work.scratch["intersection"] = list(finding.groups) if finding.kind == "subgroup" else None
    st.switch_page(page("groups"))
