"""Keeps the dashboard on this computer, and tells one browser from another."""

import secrets
import sys
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.formparsers import MultiPartParser
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

COOKIE = "ews_audit_browser"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
HEADERS = {
    # Whatever a page holds, the browser asks no other host for anything.
    "Content-Security-Policy": "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'; "
    "frame-ancestors 'none'; form-action 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def keep_uploads_off_disk() -> None:
    # Starlette would pass any upload over 1 MB through a temporary file.
    MultiPartParser.spool_max_size = sys.maxsize


def refuse_open_address() -> None:
    if st.get_option("server.address") not in LOOPBACK:
        raise SystemExit(
            "EWS Audit holds student records, so it listens on this computer only. Leave the "
            "address at 127.0.0.1."
        )


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        if not _is_local(request):
            refusal = PlainTextResponse("Open EWS Audit at http://localhost.", 403)
            return await (refusal if scope["type"] == "http" else WebSocketClose())(
                scope, receive, send
            )

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                if COOKIE not in request.cookies and "text/html" in headers.get("content-type", ""):
                    token = secrets.token_urlsafe(32)
                    headers.append(
                        "Set-Cookie", f"{COOKIE}={token}; Path=/; HttpOnly; SameSite=Lax"
                    )
            await send(message)

        return await self.app(scope, receive, send_guarded)


def _is_local(request: HTTPConnection) -> bool:
    """A foreign Host is DNS rebinding; a foreign Origin is another site's page."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    return request.url.hostname in LOOPBACK and (origin is None or urlsplit(origin).netloc == host)
