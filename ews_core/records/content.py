"""A file's bytes, which stay on disk until they are needed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ews_core.errors import InputError
from ews_core.records import limits

BLOCK = 1 << 20


class Content:
    """Polars reads a large file faster from its path than from a copy in memory."""

    def __init__(self, source: str | os.PathLike[str] | bytes, name: str) -> None:
        self.source: Path | bytes
        if isinstance(source, bytes):
            self.source, self.size = source, len(source)
        else:
            file = Path(source)
            with _opened(file) as opened:
                if file.is_file():
                    self.source, self.size = file.resolve(), file.stat().st_size
                else:
                    # A pipe can be read only once.
                    self.source = opened.read(limits.BYTES + 1)
                    self.size = len(self.source)
        limits.check_bytes(name, self.size)

    def part(self, start: int, length: int) -> bytes:
        if isinstance(self.source, bytes):
            return self.source[start : start + length]
        with _opened(self.source) as opened:
            opened.seek(start)
            return opened.read(length)

    def whole(self) -> bytes:
        return self.part(0, self.size)

    def blocks(self) -> Iterator[bytes]:
        return (self.part(start, BLOCK) for start in range(0, self.size, BLOCK))


@contextmanager
def _opened(file: Path) -> Iterator[BinaryIO]:
    try:
        with file.open("rb") as opened:
            yield opened
    except FileNotFoundError:
        raise InputError(f'There is no file "{file}". Check its name and folder.') from None
    except OSError as error:
        raise InputError(
            f'"{file}" cannot be opened: {error.strerror}. Name a file that you may read, and '
            "close it in Excel if it is open there."
        ) from None


def file_bytes(path: str | os.PathLike[str]) -> bytes:
    return Content(path, Path(path).name).whole()
