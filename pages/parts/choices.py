"""Choices that several pages offer."""

from collections.abc import Sequence
from functools import partial
from operator import setitem

import streamlit as st

from ews_core.auditing import Audit
from pages.parts.fields import kept
from pages.parts.navigation import needs
from pages.parts.workspace import Workspace


def attribute(work: Workspace) -> str | None:
    """The attribute in focus, the same on every page."""
    names = list(work.audit.students.attributes)
    if not names:
        needs("Choose at least one sensitive attribute to compare groups.", "data")
        return None
    focus = kept("attribute", work.attribute, partial(setattr, work, "focus"))
    return st.selectbox("Attribute", names, format_func=work.audit.title, width=220, **focus)


def population(audit: Audit) -> Audit:
    """The audit of everyone, or of one population with the cut-offs where they are."""
    known = audit.students.population
    if known is None:
        return audit
    present = [label for label, n in zip(known.labels, audit.tally(known).n, strict=True) if n]
    chosen = st.selectbox("Population", present, index=None, placeholder="Everyone", width=170)
    return audit if chosen is None else audit.within(chosen)


def section(work: Workspace, page: str, names: Sequence[str]) -> str:
    """Tabs of which only the open one is computed. Another page can open one through `scratch`."""
    key = f"{page}_section"
    chosen = work.scratch[key] if work.scratch.get(key) in names else names[0]
    open_one = kept(key, chosen, partial(setitem, work.scratch, key))
    st.segmented_control("Section", names, required=True, label_visibility="collapsed", **open_one)
    return chosen


def note_box(
    work: Workspace, name: str, label: str, *, line: bool = False, hint: str | None = None
) -> None:
    """Text that people type for the report. It is kept even if the next click hides the box."""
    widget = partial(st.text_input, max_chars=120) if line else partial(st.text_area, height=68)
    text = kept(f"note_{name}", work.notes.get(name, ""), partial(setitem, work.notes, name))
    widget(label, placeholder=hint, **text)
