"""The list of pages, and the line above each that says whose records are on show."""

from importlib import import_module
from pathlib import Path

import streamlit as st

from ews_core.auditing.scenarios import describe
from pages.parts import workspace
from pages.parts.errors import explained
from pages.parts.text import plain

ASSETS = Path(__file__).parents[2] / "assets"
PAGES = ("findings", "data", "model", "tiers", "stages", "groups", "remedies", "students", "report")


def page(name: str) -> st.Page:
    """For `st.page_link` and `st.switch_page`."""

    def run() -> None:
        # Imported on first visit: the Model page's libraries must not delay the first chart.
        import_module(f"pages.{name}").show()

    return st.Page(run, title=name.title(), url_path=name, default=name == PAGES[0])


def show() -> None:
    st.set_page_config(page_icon=ASSETS / "logo.svg", layout="wide")
    st.logo(ASSETS / "logo.svg")
    chosen = st.navigation([page(name) for name in PAGES], position="top")
    st.set_page_config(page_title=f"{chosen.title} · EWS Audit")
    # Drawn after the page, which may change what it says, but placed above it.
    above = st.container(horizontal=True, vertical_alignment="center")
    try:
        with explained():
            chosen.run()
    finally:
        with above:
            _context()


def needs(sentence: str, *names: str) -> None:
    """Says what a page lacks, and links to where it can be added."""
    st.info(plain(sentence))
    for name in names:
        st.page_link(page(name), label=f"Go to the {name.title()} page")


def _context() -> None:
    work = workspace.current()
    parts = [work.records.name, f"{int(work.audit.tally().n.sum()):,} students"]
    parts += [f"{name}: {', '.join(values)}" for name, values in work.settings.only.items()]
    parts += [describe(work.audit), *([f"remedy: {work.policy.name}"] if work.policy else [])]
    badge = ":orange-badge[Simulated data] " if work.records.simulated else ""
    st.markdown(f"{badge}:small[{plain(' · '.join(parts))}]", width="stretch")
    with st.popover("Clear my data", type="tertiary"):
        st.write("Removes your records, scenarios and notes from memory. Saved files stay.")
        st.button("Clear everything", type="primary", on_click=workspace.clear)
