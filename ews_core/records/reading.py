from pathlib import Path
import polars as pl
from ews_core.records.table import Records, column_names, is_simulated
from ews_core.settings import Reading


def read(source, reading=Reading(), *, name=None, columns=None):
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    head = content[:2000]
    table = pl.read_csv(
        content, infer_schema=False, separator=";" if head.count(b";") > head.count(b",") else ","
    )
    table.columns = column_names(table.columns)
    return Records(
        table,
        name or ("the upload" if isinstance(source, bytes) else Path(source).name),
        simulated=is_simulated(table),
    )


def file_bytes(path):
    return Path(path).read_bytes()
