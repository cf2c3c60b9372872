"""Saving the whole audit as one file, and opening one."""

import re
import secrets
from collections.abc import Callable
from datetime import date

import streamlit as st

from ews_core import saved
from ews_core.auditing.scenarios import describe
from ews_core.wording import counted
from pages.parts import reviews
from pages.parts.errors import explained
from pages.parts.navigation import page
from pages.parts.text import note, say
from pages.parts.workspace import Workspace

_PRESS = """<script>(function press(tries) {
  const button = document.querySelector(".st-key-%s button");
  if (button) button.click(); else if (tries) setTimeout(press, 50, tries - 1);
})(200)</script>"""


def download(
    label: str, make: Callable[[], bytes], file_name: str, *, key: str, disabled: bool = False
) -> None:
    """One click makes the file and downloads it.

    A deferred `st.download_button` would miss a note typed just before the click, and could not
    say why it failed. This makes the file in the run that follows the click.
    """
    if st.button(label, key=key, disabled=disabled):
        with explained():
            with st.spinner("Making the file"):
                content = make()
            ready = f"ready_{secrets.token_hex(4)}"
            st.download_button(
                "Download again", content, file_name, key=ready, on_click="ignore", type="tertiary"
            )
            st.html(_PRESS % ready, unsafe_allow_javascript=True, width="content")


def show(work: Workspace) -> None:
    st.subheader("Save or open an audit", anchor=False)
    left, right = st.columns(2, gap="large")
    with left:
        say(
            "One file holds the records, settings, scenarios, remedy, replica, notes and reviews, "
            "and opens on another computer exactly as it is now."
        )
        stem = re.sub(r"\.\w{2,8}$|[^\w -]", "", work.records.name)[:60].strip() or "Audit"
        with st.container(horizontal=True, vertical_alignment="center"):
            download(
                "Save this audit",
                lambda: saved.to_bytes(work, reviews.current(work), focus=work.focus),
                f"{stem} {date.today()}{saved.SUFFIX}",
                key="save_audit",
            )
        note(
            "The records in it are simulated."
            if work.records.simulated
            else "It holds personal data and is not encrypted. Keep it where you keep the "
            "records, and circulate the report instead."
        )
    with right:
        open_box(work)


def open_box(work: Workspace) -> None:
    upload = st.file_uploader("Open a saved audit", type=saved.SUFFIX, key="saved_audit")
    waiting = work.scratch.pop("waiting_audit", None)
    if upload is None:
        return
    with explained():
        if waiting is None or waiting[0] != upload.file_id:
            waiting = upload.file_id, saved.from_bytes(upload.getvalue(), name=upload.name)
        work.scratch["waiting_audit"], opened = waiting, waiting[1]
        say(_summary(opened))
        note("It takes the place of the audit on show. Save that first if you want to keep it.")
        if st.button("Open this audit", type="primary"):
            work.scratch.clear()
            work.copy_from(opened.study).focus = opened.focus
            reviews.carry(work, opened.reviews)
            # Boxes on this page still hold the last audit's notes, and would write them back.
            st.switch_page(page("findings"))


def _summary(opened: saved.Saved) -> str:
    study = opened.study
    parts = [
        counted(
            len(study.audit.students), "simulated student" if study.records.simulated else "student"
        ),
        describe(study.audit),
        counted(len(study.scenarios), "scenario"),
        *([f"remedy: {study.policy.name}"] if study.policy else []),
        *(["a replica"] if study.replica else []),
        counted(len(opened.reviews), "review"),
    ]
    when = f"{opened.saved_at.astimezone():%d %B %Y at %H:%M}".lstrip("0")
    return f"{study.records.name}, saved on {when}: {'; '.join(parts)}."
