"""The saved form of a model: a zip of JSON, plain arrays and Parquet. Opening it runs no code."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from ews_core.errors import InputError
from ews_core.records import limits

FORMAT_VERSION = 1
_MANIFEST = "ews-model.json"


def pack(files: Mapping[str, bytes | NDArray]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {_MANIFEST: b'{"version": %d}' % FORMAT_VERSION, **files}.items():
            if not isinstance(content, bytes):
                np.save(array := io.BytesIO(), content, allow_pickle=False)
                name, content = f"{name}.npy", array.getvalue()
            # A bare ZipInfo has a fixed date, so the same model is always the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


class Archive:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.read, self.names = archive.read, archive.namelist()

    def arrays(self, folder: str) -> dict[str, NDArray]:
        return {
            name[len(folder) + 1 : -4]: np.load(io.BytesIO(self.read(name)), allow_pickle=False)
            for name in self.names
            if name.startswith(f"{folder}/") and name.endswith(".npy")
        }


@contextmanager
def unpack(content: bytes) -> Iterator[Archive]:
    """Whatever goes wrong in reading the archive inside this block is reported as damage."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            limits.check_bytes("the model", size, unpacked=True)
            version = msgspec.json.decode(archive.read(_MANIFEST), type=dict[str, int])["version"]
            if version != FORMAT_VERSION:
                raise InputError(
                    f"This model is in format {version}, and this release reads format "
                    f"{FORMAT_VERSION}. Upgrade EWS Audit to open it."
                )
            yield Archive(archive)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        ValueError,
        EOFError,
        RuntimeError,
        msgspec.DecodeError,
        pl.exceptions.PolarsError,
    ):
        raise InputError(
            "This is not a saved model, or it is damaged. Use another copy, or train it again."
        ) from None
