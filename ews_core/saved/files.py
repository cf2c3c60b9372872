"""Saved audits on the disk."""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ews_core.advising import Review
from ews_core.errors import InputError
from ews_core.records.content import file_bytes
from ews_core.saved.archive import Saved, from_bytes, to_bytes
from ews_core.study import Study

SUFFIX = ".ewsaudit"

Place = str | os.PathLike[str]


def is_saved(path: Place) -> bool:
    return Path(path).suffix.lower() == SUFFIX


def save(study: Study, path: Place, reviews: Iterable[Review] = ()) -> None:
    write_atomically(path, to_bytes(study, reviews))


def load(path: Place) -> Saved:
    return from_bytes(file_bytes(path), name=Path(path).name)


def write_atomically(path: Place, content: bytes) -> None:
    """Whatever happens, the path holds all of the content, or what it held before."""
    file = Path(path).resolve()
    # Beside the file, since only there is a rename atomic, and only there may the records go.
    partial = file.parent / f"{file.name}.{secrets.token_hex(4)}.partial"
    try:
        partial.touch(mode=0o600, exist_ok=False)
        with partial.open("wb") as opened:
            opened.write(content)
            opened.flush()
            os.fsync(opened.fileno())
        partial.replace(file)
    except OSError as error:
        raise InputError(
            f'"{path}" cannot be written: {error.strerror}. Any earlier copy is unchanged. Check '
            "that the folder exists and the disk has room, or save it elsewhere."
        ) from None
    finally:
        with suppress(OSError):
            partial.unlink()
    # So that the rename outlasts a power cut. Windows cannot open a folder, and need not.
    with suppress(OSError):
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
