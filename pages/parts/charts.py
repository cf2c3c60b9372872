"""Charts and tables as every page draws them."""

from typing import TYPE_CHECKING, Any

import streamlit as st

from ews_core.report.columns import as_text

if TYPE_CHECKING:
    import plotly.graph_objects as go


def draw(figure: "go.Figure", alt: str, *, key: str | None = None) -> None:
    config = {"displayModeBar": False, "showSendToCloud": False}
    st.plotly_chart(figure, config=config, alt=alt, key=key)


def table(rows: list[dict[str, Any]], columns: list[str], alt: str) -> None:
    """Those of the columns that the rows have, headed and written as in `report/columns.py`."""
    st.dataframe(
        as_text(rows, columns),
        hide_index=True,
        alt=alt,
        height="content" if len(rows) <= 16 else 600,
    )
