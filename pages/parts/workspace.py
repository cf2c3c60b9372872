"""Each browser's work, held in memory so that a refresh or a dropped connection loses nothing."""

import secrets
import threading
import time
from functools import cache
from typing import Any

import streamlit as st

from ews_core import samples
from ews_core.study import Study
from pages.parts.guard import COOKIE

IDLE_SECONDS = 8 * 60 * 60

_lock = threading.Lock()
_workspaces: dict[str, "Workspace"] = {}


class Workspace(Study):
    def __init__(self) -> None:
        self.copy_from(_opening_study())
        # The attribute in focus, which every page shares.
        self.focus: str | None = None
        # Pages' own state, such as an upload that is not yet confirmed.
        self.scratch: dict[str, Any] = {}
        self.last_seen = time.monotonic()

    @property
    def attribute(self) -> str | None:
        names = self.audit.students.attributes
        return self.focus if self.focus in names else next(iter(names), None)


def current() -> Workspace:
    with _lock:
        browser = _browser()
        if browser not in _workspaces:
            _workspaces[browser] = Workspace()
        workspace = _workspaces[browser]
        workspace.last_seen = time.monotonic()
        return workspace


def clear() -> None:
    with _lock:
        _workspaces.pop(_browser(), None)
    st.session_state.clear()


def expire(now: float) -> None:
    with _lock:
        for browser, workspace in list(_workspaces.items()):
            if now - workspace.last_seen > IDLE_SECONDS:
                del _workspaces[browser]


def _browser() -> str:
    # A browser that refuses cookies keeps its work for as long as the tab stays connected.
    cookie = st.context.cookies.get(COOKIE)
    return cookie or st.session_state.setdefault(COOKIE, secrets.token_urlsafe(32))


@cache
def _opening_study() -> Study:
    return Study(*samples.load("college"))


def _expire_forever() -> None:
    while True:
        time.sleep(60)
        expire(time.monotonic())


threading.Thread(target=_expire_forever, name="expiry", daemon=True).start()
