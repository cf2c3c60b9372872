"""The one kind of error that users are meant to see."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the fix.

    It may quote a cell, so it is shown to that user as plain text and is never logged.
    """
