"""The one kind of error that users are meant to see."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the fix.

    It may quote a cell, so it is shown to that user as plain text and is never logged.
    """


def check_format(what: str, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{what} is in format {found}, and this release reads up to format {newest}. Upgrade "
            "EWS Audit to open it."
        )
