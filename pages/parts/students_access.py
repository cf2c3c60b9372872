"""Whose students a visitor sees, who the visitor is, and every way that student data leaves.

The Students page gets all three from here and from nowhere else.
"""

import streamlit as st

from ews_core.advising import Caseload, explanation, export
from ews_core.advising.exports import Format
from ews_core.advising.reviews import LONGEST_NAME
from ews_core.auditing.counts import Array
from pages.parts import reviews
from pages.parts.workspace import Workspace


def caseload(work: Workspace) -> Caseload:
    """On their own computer, the visitor sees every advisor's students."""
    return Caseload(work, reviews.current(work), advisors=None)


def ask_name(work: Workspace) -> None:
    name = work.scratch.get("reviewer", "")
    st.text_input("Your name", name, max_chars=LONGEST_NAME, key="reviewer", width=170)


def reviewer(work: Workspace) -> str:
    """With no sign-in, the name is whatever the visitor last typed."""
    work.scratch["reviewer"] = st.session_state.get("reviewer", work.scratch.get("reviewer", ""))
    return work.scratch["reviewer"]


def exported_list(caseload: Caseload, students: Array, format: Format) -> bytes:
    return export(caseload.table(students), format, simulated=caseload.study.records.simulated)


def exported_explanation(caseload: Caseload, student: int) -> str:
    return explanation(caseload, student)
