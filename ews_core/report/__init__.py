"""Charts, disclosure control, and the committee's report as HTML, PDF or a workbook."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, get_args

from ews_core.errors import InputError

if TYPE_CHECKING:
    from ews_core.study import Study

Kind = Literal["html", "pdf", "xlsx"]
RuleName = Literal["standard", "uk"]
KINDS: tuple[Kind, ...] = get_args(Kind)


def write_report(
    study: "Study", kind: Kind, *, rule: RuleName = "standard", reviews: Sequence[Any] | None = None
) -> bytes:
    """The report of a study's present scenario. It holds no id, no row and no count under 10."""
    if kind not in KINDS:
        raise InputError(f'A report cannot be written as "{kind}". Choose html, pdf or xlsx.')
    # Imported here, because the audit command reads this package and has no time for Plotly.
    from ews_core.report.document.content import compose

    writer = import_module(f"ews_core.report.document.as_{kind}")
    return writer.write(compose(study, rule=rule, reviews=reviews))
