"""Whose students a visitor sees, and under what name they review."""

import streamlit as st

from ews_core.advising import Caseload
from ews_core.advising.reviews import LONGEST_NAME
from ews_core.errors import InputError
from pages.parts import access, mode, reviews, workspace
from pages.parts.workspace import Workspace


def caseload(work: Workspace) -> Caseload:
    return Caseload(work, reviews.current(work), advisors=access.visitor().caseload)


def ask_name(work: Workspace) -> None:
    if not mode.IS_SERVER:
        name = work.scratch.get("reviewer", "")
        st.text_input("Your name", name, max_chars=LONGEST_NAME, key="reviewer", width=170)


def reviewer(work: Workspace) -> str:
    """With no sign-in, the name is whatever the visitor last typed."""
    if mode.IS_SERVER:
        # A button drawn before a role was taken away, or the audit withdrawn, must do nothing.
        if workspace.current() is not work:
            raise InputError("The audit on show has changed. Find the student again.")
        return access.visitor().name
    work.scratch["reviewer"] = st.session_state.get("reviewer", work.scratch.get("reviewer", ""))
    return work.scratch["reviewer"]
