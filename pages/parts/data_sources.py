"""Ways to bring records in: files, a sample, or last term's settings."""

from contextlib import suppress

import streamlit as st

from ews_core import samples
from ews_core.errors import InputError
from ews_core.records.template import GUIDE, GUIDE_HEADINGS, column_guide, template
from ews_core.samples import sources
from ews_core.saved import SUFFIX
from ews_core.settings import Settings
from ews_core.wording import quoted
from pages.parts import mode, saving
from pages.parts.data_draft import Draft, File
from pages.parts.downloads import download
from pages.parts.fields import attempt
from pages.parts.text import note
from pages.parts.uploads import uploader
from pages.parts.workspace import Workspace

DRAFT = "data_draft"


def upload(work: Workspace) -> None:
    uploader(
        "Upload your records: CSV, Excel, Parquet, SPSS, SAS or Stata",
        lambda files: take(work, files),
        accept_multiple_files=True,
        help="Choose several files to join them by id, and last term's settings file to reuse it. "
        "A saved audit opens here too. Records stay in memory and go nowhere else.",
    )


def take(work: Workspace, contents: dict[str, bytes]) -> None:
    """Start a draft from whatever was dropped: records, settings, SAS labels or a sample."""

    def remove(extension: str) -> dict[str, bytes]:
        names = [name for name in contents if name.lower().endswith(extension)]
        return {name: contents.pop(name) for name in names}

    saving.receive(work, remove(SUFFIX))
    saved = next(map(Settings.from_toml, remove(".toml").values()), None)
    catalogue = next(iter(remove(".sas7bcat").values()), None)
    for name, archive in remove(".zip").items():
        _take_archive(work, name, archive)
    pending = pending_draft(work)
    if not contents:
        if saved is not None:
            draft = pending or edit(work)
            draft.use_saved(saved)
        return
    if saved is None and pending and pending.origin == "saved":
        saved = pending.settings
    files = [File(name, content, catalogue) for name, content in contents.items()]
    fresh = Settings(tolerances=work.settings.tolerances)
    draft = work.scratch[DRAFT] = Draft(files, saved or fresh, "saved" if saved else "suggested")
    if work.records.sample is None:
        draft.reuse(work.settings_without_remedy)


def pending_draft(work: Workspace) -> Draft | None:
    draft: Draft | None = work.scratch.get(DRAFT)
    if draft and draft.origin == "current":
        if draft.files[0].records is not work.records:
            del work.scratch[DRAFT]
            return None
        draft.follow(work.settings.tiers)
    return draft


def edit(work: Workspace) -> Draft:
    """A draft of the records on show, to change their roles or join another file to them."""
    files = [File(work.records.name, records=work.records)]
    draft = work.scratch[DRAFT] = Draft(files, work.settings, "current")
    return draft


def _take_archive(work: Workspace, name: str, archive: bytes) -> None:
    for sample in sources.SOURCES:
        with suppress(InputError):
            return _take_sample(work, sample, archive)
    raise InputError(
        f"{quoted(name)} is not the zip of a public sample. Unzip it, and upload the records in it."
    )


def _take_sample(work: Workspace, name: str, archive: bytes | None = None) -> None:
    records, settings = samples.load(name, archive=archive)
    work.scratch[DRAFT] = Draft([File(records.name, records=records)], settings, "sample")


def sample_menu(work: Workspace) -> None:
    with st.popover("Try a sample"):
        st.button("Simulated college", on_click=attempt, args=(_take_sample, work, "college"))
        note("102,353 made-up students with a made-up score.")
        for name, source in sources.SOURCES.items():
            if sources.is_at_hand(name):
                st.button(source.title, on_click=attempt, args=(_take_sample, work, name))
            elif mode.IS_DEMO:
                continue
            elif st.button(f"Download the {source.title}"):
                attempt(_download, work, name)
                st.rerun()
            note(source.credit)
        if not (mode.IS_DEMO or all(map(sources.is_at_hand, sources.SOURCES))):
            note(
                "A download comes from the UCI Machine Learning Repository, and sends it nothing "
                "of yours. If you have the publisher's zip already, upload it instead."
            )


def _download(work: Workspace, name: str) -> None:
    bar = st.progress(0.0, "Connecting")

    def show(done: int, total: int | None) -> None:
        bar.progress(done / total if total else 0.0, f"{done / 1e6:.1f} MB so far")

    _take_sample(work, name, sources.download(name, progress=show))


def guide_menu() -> None:
    with st.popover("Which columns do I need?"):
        st.write("One row for each student. Your columns may have any names, in any order.")
        rows = [dict(zip(GUIDE_HEADINGS[:3], row, strict=False)) for row in GUIDE]
        st.table(rows, border="horizontal")
        with st.container(horizontal=True):
            download("Blank template", template, "ews-audit-template.csv", key="template")
            download("Column guide", column_guide, "ews-audit-columns.csv", key="guide")
