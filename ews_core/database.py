"""A versioned SQLite file that any number of threads and programs may share."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from ews_core.errors import InputError, check_format


def append_only(table: str) -> list[str]:
    return [
        f"""CREATE TRIGGER no_{change.lower()} BEFORE {change} ON {table}
        BEGIN SELECT RAISE(ABORT, 'This table is append-only'); END"""
        for change in ("UPDATE", "DELETE")
    ]


class Database:
    """The file is made by the first write. `holds` names its content in messages."""

    def __init__(self, path: Path, holds: str, schema: Sequence[str], version: int) -> None:
        self.path, self._holds, self._schema, self._version = path, holds, schema, version

    def select(self, kind: Any, query: str, *values: object) -> list[Any]:
        """The rows of a query, each checked against a type."""
        with self._explained("read"):
            if not self.path.exists():
                return []
            with self._connect() as database:
                rows = database.execute(query, values).fetchall() if self._is_made(database) else []
            return [msgspec.convert(row, kind) for row in rows]

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Afterwards all of it is on the disk; after an error or a crash, none of it."""
        with self._explained("written, so nothing was recorded"):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Closing any handle on the file would drop the locks that other threads hold on it.
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with self._connect() as database:
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE")
                if not self._is_made(database):
                    for statement in (*self._schema, f"PRAGMA user_version = {self._version}"):
                        database.execute(statement)
                yield database
                database.execute("COMMIT")

    def copy_to(self, folder: Path) -> None:
        """A consistent copy, even while others write."""
        if self.path.exists():
            with self._explained(f'copied to "{folder}"'), self._connect() as database:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                (target := folder / self.path.name).touch(mode=0o600)
                with closing(sqlite3.connect(target)) as copy:
                    database.backup(copy)

    def _connect(self) -> "closing[sqlite3.Connection]":
        database = sqlite3.connect(self.path, timeout=20, isolation_level=None)
        database.execute("PRAGMA temp_store = MEMORY")
        return closing(database)

    def _is_made(self, database: sqlite3.Connection) -> bool:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        check_format(f'The file "{self.path}"', version, self._version)
        return version > 0

    @contextmanager
    def _explained(self, failed: str) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, msgspec.ValidationError) as error:
            is_damage = not isinstance(error, OSError | sqlite3.OperationalError)
            raise InputError(
                f'The {self._holds} in "{self.path}" cannot be {failed}: '
                + (
                    "the file is damaged. Restore it from a backup, or move it aside."
                    if is_damage
                    else f"{getattr(error, 'strerror', error)}. Check that the disk has room and "
                    "that the folder can be written to."
                )
            ) from None
