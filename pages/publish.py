"""What can advisors and the committee see, and who has looked?"""

import streamlit as st

from ews_core.campus.store import Publication
from ews_core.wording import counted, day
from pages.parts import access, mode, reviews, saving, visits, workspace
from pages.parts.charts import table
from pages.parts.errors import explained
from pages.parts.navigation import page
from pages.parts.text import answer, note, plain
from pages.parts.workspace import Workspace

LOG_LINES = 200


def show() -> None:
    work, store = workspace.current(), mode.shelf().store
    opening = st.container()
    with (
        st.form("publish", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        title = st.text_input("Title", work.notes.get("title") or work.records.name, max_chars=120)
        if st.form_submit_button("Publish the audit on show", type="primary"):
            with explained(), st.spinner("Publishing"):
                who, known = access.visitor().name, reviews.current(work)
                published = mode.shelf().get(store.publish(work, title, who, known))
                # Made now, so that the committee's first visitor does not wait for them.
                published.briefing.document()
                published.briefing.sweep()
                st.toast(plain(f"Published “{published.publication.title}”."))
    note(
        "Publishing keeps a copy, records included, on this server. Advisors see their own "
        "students in it; the committee sees only what the report holds."
        + (
            " These records name no advisor, so advisors would see nobody."
            * (not work.settings.roles.advisor)
        )
    )
    for publication in store.publications():
        _row(work, publication)
    with opening:
        answer(f"{counted(len(store.publications()), 'audit')} published on this server.")
    with st.expander("Publish a saved audit"):
        note("Open it first, so that you see what others will.")
        saving.open_box(work)
    with st.expander("Who opened or exported student-level data"):
        rows = [
            {"When (UTC)": f"{e.at:%Y-%m-%d %H:%M}", "Who": e.who, "Did": e.action, "What": e.what}
            for e in store.entries(LOG_LINES)
        ]
        table(rows, ["When (UTC)", "Who", "Did", "What"], "The access log")
        note(f"The latest {LOG_LINES} lines. The command ews-audit log gives them all.")


def _row(work: Workspace, publication: Publication) -> None:
    shelf = mode.shelf()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{plain(publication.title)}**")
            note(f"{day(publication.at)}, by {publication.who}")
        if st.button("See it as the committee", f"preview_{publication.id}"):
            visits.choose(publication.id)
            st.switch_page(page("briefing"))
        with st.popover("Open"):
            st.write("It takes the place of the audit on show.")
            if st.button("Open it", f"open_{publication.id}", type="primary"):
                access.log("opened a published audit", publication.title)
                saving.put_on_show(work, shelf.get(publication).opened())
        with st.popover("Withdraw"):
            st.write("Erases this copy from the server. Its reviews and the log stay.")
            if st.button("Withdraw it", f"withdraw_{publication.id}", type="primary"):
                shelf.store.withdraw(publication, access.visitor().name)
                shelf.expire(before=0)
                st.rerun()
