"""The dashboard's entry: `streamlit run app.py`, or `ews-audit`."""

import streamlit as st
from starlette.middleware import Middleware

from pages.parts import errors, guard, navigation

errors.keep_values_out_of_logs()
guard.keep_uploads_off_disk()
guard.refuse_open_address()


def main() -> None:
    navigation.show()


# With a callable, even a cold deep link goes through `main`.
app = st.App(main, middleware=[Middleware(guard.Guard)], on_script_error=errors.apologise)
