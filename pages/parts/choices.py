"""Choices that several pages offer."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from ews_core.auditing import Audit
from pages.parts.navigation import needs
from pages.parts.workspace import Workspace


def attribute(work: Workspace) -> str | None:
    """The attribute in focus, the same on every page."""
    names = list(work.audit.students.attributes)
    if not names:
        needs("Choose at least one sensitive attribute to compare groups.", "data")
        return None

    def remember() -> None:
        work.focus = st.session_state["attribute"]

    st.session_state["attribute"] = work.attribute
    return st.selectbox("Attribute", names, key="attribute", on_change=remember, width=240)


def population(audit: Audit) -> Audit:
    """The audit of everyone, or of one population with the cut-offs where they are."""
    known = audit.students.population
    if known is None:
        return audit
    present = [label for label, n in zip(known.labels, audit.tally(known).n, strict=True) if n]
    chosen = st.selectbox("Population", present, index=None, placeholder="Everyone", width=220)
    return audit if chosen is None else audit.within(chosen)


def section(work: Workspace, page: str, names: Sequence[str]) -> str:
    """Tabs of which only the open one is computed. Another page can open one through `scratch`."""
    key = f"{page}_section"

    def remember() -> None:
        work.scratch[key] = st.session_state[key]

    st.session_state[key] = work.scratch[key] if work.scratch.get(key) in names else names[0]
    st.segmented_control(
        "Section", names, key=key, on_change=remember, required=True, label_visibility="collapsed"
    )
    return st.session_state[key]


def note_box(
    work: Workspace, name: str, label: str, *, line: bool = False, hint: str | None = None
) -> None:
    """Text that people type for the report. It is kept even if the next click hides the box."""
    key = f"note_{name}"

    def remember() -> None:
        work.notes[name] = st.session_state[key]

    st.session_state[key] = work.notes.get(name, "")
    widget = partial(st.text_input, max_chars=120) if line else partial(st.text_area, height=68)
    widget(label, key=key, on_change=remember, placeholder=hint)
