"""`ews-audit audit`."""

from typing import Annotated

import msgspec
import typer

from ews_core.auditing import Audit
from ews_core.cli.options import with_records
from ews_core.records import Records, Students
from ews_core.settings import Settings


@with_records
def audit(
    records: Records,
    settings: Settings,
    students: Students,
    json: Annotated[bool, typer.Option("--json", help="Exact figures, nothing hidden.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Add findings, subgroups, cohorts.")] = False,
) -> None:
    """Who is flagged, who is missed, and whether the gaps are more than chance."""
    result = Audit.of(students, settings)
    if json:
        figures = {"simulated": records.simulated, **result.to_dict(full=full)}
        typer.echo(msgspec.json.format(msgspec.json.encode(figures)))
    else:
        from ews_core.cli.terminal import print_audit

        print_audit(result, records, full=full)
