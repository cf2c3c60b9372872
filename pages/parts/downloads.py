"""Every file that leaves the dashboard. Only the visitor who asked for one can fetch it."""

import re
import secrets
from collections.abc import Callable
from datetime import date
from functools import partial
from urllib.parse import quote

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ews_core.report import KINDS, Kind
from pages.parts import access, visits
from pages.parts.errors import explained

_LINK = """<a id="%(token)s" href="download/%(token)s" download>Download again</a>
<script>document.getElementById("%(token)s").click()</script>"""


def download(
    label: str,
    make: Callable[[], bytes],
    file_name: str,
    *,
    key: str,
    disabled: bool = False,
    primary: bool = False,
) -> None:
    """One click makes the file, enters it in the log and downloads it.

    `st.download_button` would give its file to anyone with the address, miss a note typed just
    before the click, and not say why it failed.
    """
    if st.button(label, key=key, disabled=disabled, type="primary" if primary else "secondary"):
        with explained():
            with st.spinner("Making the file"):
                content = make()
            access.log("downloaded", file_name)
            token = secrets.token_hex(16)
            visits.current().download = token, file_name, content
            st.html(_LINK % {"token": token}, unsafe_allow_javascript=True, width="content")


def report_downloads(make: Callable[[Kind], bytes], stem: str) -> None:
    for kind, name in KINDS.items():
        download(f"Download the {name}", partial(make, kind), f"{stem}.{kind}", key=f"as_{kind}")


def dated(text: str, otherwise: str) -> str:
    """The start of a file's name that every system accepts."""
    stem = re.sub(r"[^\w -]", "", text)[:60].strip() or otherwise
    return f"{stem} {date.today()}"


async def _fetch(request: Request) -> Response:
    visit = visits.of(access.visitor_with(request.cookies))
    token, name, content = (visit and visit.download) or ("", "", b"")
    if not secrets.compare_digest(token.encode(), request.path_params["token"].encode()):
        return PlainTextResponse("This download is not yours, or has expired.", 403)
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}",
        "Cache-Control": "no-store",
    }
    return Response(content, headers=headers, media_type="application/octet-stream")


ROUTE = Route("/download/{token}", _fetch)
