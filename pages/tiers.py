"""What happens to each group if we move the cut-offs?"""

import streamlit as st

from ews_core.auditing.scenarios import change
from ews_core.report.scenario_table import scenario_rows
from pages.parts import explorer, workspace
from pages.parts.charts import grid
from pages.parts.navigation import needs
from pages.parts.text import plain, say
from pages.parts.workspace import Workspace


def show() -> None:
    work = workspace.current()
    if not work.audit.has_tiers:
        needs("Tiers need a score. Name a score column, or train a replica.", "data", "model")
        return
    explorer.show(work)
    _scenarios(work)


def _scenarios(work: Workspace) -> None:
    st.subheader("Scenarios", anchor=False)
    with st.form("pin", clear_on_submit=True, border=False):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        name = row.text_input("Name for these cut-offs", max_chars=60, width=320).strip()
        if row.form_submit_button("Pin", type="primary"):
            work.pin(name)
    baseline = work.scenarios[work.baseline]
    for number, (name, scenario) in enumerate(work.scenarios.items()):
        with st.container(horizontal=True, vertical_alignment="center", key=f"scenario_{number}"):
            with st.container(gap=None):
                st.markdown(f"**{plain(name)}**")
                if name == work.baseline:
                    say("Changes are told against this one.")
                elif work.attribute:
                    before = work.audit_of(baseline, beside=scenario)
                    say(change(before, work.audit_of(scenario, beside=baseline), work.attribute))
            st.button("Return to it", f"return_{number}", on_click=work.show, args=[scenario])
            others = name != work.baseline
            if st.button("Compare against it", f"against_{number}", disabled=not others):
                work.baseline = name
                st.rerun()
            if st.button("Unpin", f"unpin_{number}", disabled=not others):
                del work.scenarios[name]
                st.rerun()
    grid(scenario_rows(work), "Pinned scenarios side by side")
