"""A whole audit in one file, to be opened later or elsewhere exactly as it was."""

from ews_core.saved.archive import Saved, from_bytes, to_bytes
from ews_core.saved.files import SUFFIX, load, save

__all__ = [
    "SUFFIX",
    "Saved",
    "from_bytes",
    "load",
    "save",
    "to_bytes",
]
