"""Bands, names, order and the reference group of each attribute."""

from typing import Any

import streamlit as st

from ews_core.records import editing, holds_numbers
from ews_core.records.attributes import grouping_of
from ews_core.report.record_charts import size_chart
from ews_core.settings import Settings
from pages.parts import choices
from pages.parts.charts import draw
from pages.parts.fields import attempt, bound, pick, pick_many
from pages.parts.workspace import Workspace


def show_groups(work: Workspace) -> None:
    controls, picture = st.columns(2, gap="large")
    with controls:
        with (first_row := st.container(horizontal=True)):
            name = choices.attribute(work)
        if name is None:
            return
        students = work.audit.students
        groups, grouping = students.attributes[name], grouping_of(work.settings, name)
        bands = students.check.bands.get(name, ()) if students.check else ()

        def use(settings: Settings) -> None:
            work.use(work.records, settings)

        def change(**changes: Any) -> None:
            use(editing.regrouped(work.settings, name, **changes))

        bound(
            first_row.text_input,
            "Shown as",
            work.audit.title(name),
            lambda title: use(editing.retitled(work.settings, name, title)),
            key=name,
            max_chars=60,
        )
        if bands or holds_numbers(work.records.column(name)):
            bound(
                st.text_input,
                "Bands start at",
                ", ".join(f"{start:.12g}" for start in bands),
                lambda text: use(editing.banded(work.settings, name, text)),
                key=name,
                placeholder="No bands: each number is a group",
                help="19, 21, 26 gives 18 and under, 19–20, 21–25, and 26 and over.",
            )
        with (
            st.form(f"rename {name}", clear_on_submit=True, border=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            st.multiselect("Rename or merge", groups.labels, key="merged", placeholder="Groups")
            st.text_input("New name", key="merged_name", width=170)

            def rename() -> None:
                chosen, new = st.session_state["merged"], st.session_state["merged_name"]
                use(editing.renamed(work.settings, name, chosen, new))

            st.form_submit_button("Apply", on_click=attempt, args=(rename,))
        with st.container(horizontal=True):
            pick_many(
                "Show first, in this order",
                [label for label in grouping.order if label in groups.labels],
                lambda order: change(order=order),
                groups.labels,
                "Natural order",
                key=name,
            )
            pick(
                "Reference group",
                groups.reference,
                lambda reference: change(reference=reference),
                groups.labels,
                key=name,
            )
        st.button(
            "Restore the original groups",
            disabled=grouping == editing.original(grouping),
            on_click=lambda: attempt(use, editing.restored(work.settings, name)),
        )
    with picture:
        draw(size_chart(groups), "The number of students in each group")
