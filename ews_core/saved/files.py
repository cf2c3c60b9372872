"""Saved audits on the disk."""

import os
from collections.abc import Iterable
from pathlib import Path

from ews_core.advising import Review
from ews_core.records.content import file_bytes
from ews_core.records.writing import write_atomically
from ews_core.saved.archive import Saved, from_bytes, to_bytes
from ews_core.study import Study

SUFFIX = ".ewsaudit"

Place = str | os.PathLike[str]


def save(study: Study, path: Place, reviews: Iterable[Review] = ()) -> None:
    write_atomically(path, to_bytes(study, reviews))


def load(path: Place) -> Saved:
    return from_bytes(file_bytes(path), name=Path(path).name)
