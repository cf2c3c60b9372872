"""Who a visitor is, and what they may reach. Pages, downloads and routes all ask here."""

import hashlib
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from ews_core.campus.server_file import Role
from pages.parts import mode

COOKIE = "ews_audit_browser"
_SIGN_IN_COOKIE = "_streamlit_user"

_AUDIT = (
    "findings",
    "data",
    "model",
    "tiers",
    "stages",
    "groups",
    "remedies",
    "students",
    "report",
)
COMMITTEE_PAGES = ("briefing", "explore")
PAGES = (*_AUDIT, "publish", *COMMITTEE_PAGES)
_PAGES_OF: dict[Role, tuple[str, ...]] = {
    "analyst": PAGES if mode.IS_SERVER else _AUDIT,
    "advisor": ("students",),
    "committee": COMMITTEE_PAGES,
}
# Opening one of these is entered in the log.
PERSONAL_PAGES = ("data", "students")

# The claims that Streamlit verified, by the cookie they came in: routes have only the cookie.
_claims: dict[str, Mapping[str, Any]] = {}


@dataclass(frozen=True)
class Visitor:
    """`key` is what their work is kept under. Nobody has a `name` until they sign in."""

    key: str = ""
    name: str = ""
    roles: frozenset[Role] = frozenset()
    # The advisors whose students they see. None is all.
    caseload: tuple[str, ...] | None = ()

    @property
    def is_analyst(self) -> bool:
        return "analyst" in self.roles

    @property
    def may_upload(self) -> bool:
        return self.is_analyst and not mode.IS_DEMO

    @property
    def pages(self) -> list[str]:
        return [page for page in PAGES if any(page in _PAGES_OF[role] for role in self.roles)]


def visitor() -> Visitor:
    """The visitor for whom this script is running."""
    if not mode.IS_SERVER:
        # A browser that refuses cookies keeps its work for as long as the tab stays connected.
        return _at_browser(st.context.cookies.get(COOKIE) or _tab())
    claims = st.user.to_dict()
    found = _signed_in(claims)
    if found.roles and (cookie := _sign_in_cookie(st.context.cookies)):
        _claims[cookie] = claims
    return found


def visitor_with(cookies: Mapping[str, str]) -> Visitor:
    """The visitor behind a request to a route."""
    if not mode.IS_SERVER:
        return _at_browser(cookies.get(COOKIE, ""))
    return _signed_in(_claims.get(_sign_in_cookie(cookies), {}))


def allows(visitor: Visitor, path: str) -> bool:
    """Whether a route is open to a visitor. A download's route also checks whose file it is."""
    if "/_stcore/upload_file/" in path:
        return visitor.may_upload
    if path.startswith("/media/"):
        # Streamlit gives these to anyone with the address, so only the logo goes this way.
        return path.endswith(".svg") or not mode.IS_SERVER
    return not path.startswith(("/_stcore/metrics", "/_stcore/agent"))


def log(action: str, what: str, *, once: bool = False) -> None:
    """Call it before showing student-level data: if the log cannot be written, this raises."""
    if not mode.IS_SERVER:
        return
    # `once` is once an hour in a tab, so that a rerun adds no line and a later look does.
    entry = action, what, int(time.time() // 3600)
    entered = st.session_state.setdefault("logged", set())
    if not (once and entry in entered):
        mode.shelf().store.log(visitor().name, action, what)
        entered.add(entry)


def sign_out() -> None:
    _claims.pop(_sign_in_cookie(st.context.cookies), None)
    st.logout()


def forget_lapsed() -> None:
    for cookie, claims in list(_claims.items()):
        if not _signed_in(claims).roles:
            _claims.pop(cookie, None)


def _at_browser(token: str) -> Visitor:
    return Visitor(token, roles=frozenset(["analyst"]), caseload=None)


def _tab() -> str:
    return st.session_state.setdefault(COOKIE, secrets.token_urlsafe(32))


def _signed_in(claims: Mapping[str, Any]) -> Visitor:
    server = mode.server()
    # Streamlit's cookie lasts 30 days, which is too long to trust the groups in it.
    is_fresh = time.time() - float(claims.get("iat") or 0) < 3600 * server.sign_in_hours
    if not (claims.get("is_logged_in") and claims.get("sub") and is_fresh):
        return Visitor()
    address, roles = server.address_of(claims), server.roles_of(claims)
    identity, name = address or claims["sub"], claims.get("name")
    return Visitor(
        key=f"{claims['sub']} {'analyst' in roles}",
        name=f"{str(name)[:80]} ({identity})" if name else identity,
        roles=roles,
        caseload=None if "analyst" in roles else server.caseload_of(address),
    )


def _sign_in_cookie(cookies: Mapping[str, str]) -> str:
    """A digest of it, with the numbered parts that a long one is cut into."""
    parts = sorted(
        (name, value)
        for name, value in cookies.items()
        if name.startswith(_SIGN_IN_COOKIE) and "tokens" not in name
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest() if parts else ""
