"""A whole audit in one file, to be opened later or elsewhere exactly as it was."""

from ews_core.saved.archive import Saved, from_bytes, to_bytes
from ews_core.saved.files import SUFFIX, is_saved, load, save, write_atomically

__all__ = [
    "SUFFIX",
    "Saved",
    "from_bytes",
    "is_saved",
    "load",
    "save",
    "to_bytes",
    "write_atomically",
]
