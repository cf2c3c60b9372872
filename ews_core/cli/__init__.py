"""The `ews-audit` command."""

import io
import sys

import typer

from ews_core.cli import audit, dashboard, remedies, server, train
from ews_core.errors import InputError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.callback(invoke_without_command=True)(dashboard.dashboard)
for command in (
    audit.audit,
    train.train,
    train.score,
    remedies.remedies,
    server.log,
    server.backup,
):
    app.command()(command)


def main() -> None:
    # Into a file or a pipe, Windows would write a code page that has no ▲ and few people's names.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        app(prog_name="ews-audit")
    except InputError as error:
        typer.echo(str(error), err=True)
        sys.exit(2)
