"""Reading records beside pandas: `python benchmarks/reading.py`. The inputs are simulated."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import xlsxwriter
from measuring import COMMAND, SIZES, output_of, peak_megabytes, roles, seconds, simulated

from ews_core.records import prepare, read
from ews_core.settings import Roles, Settings

SETTINGS = Settings(
    roles=Roles(id="id", outcome="dropout", at_risk=("1",), score="risk", groups=tuple(SIZES))
)


def compare(title: str, file: Path, peer: str, repeats: int) -> None:
    """Ours includes every check of `prepare`; pandas only reads."""
    ours = seconds(lambda: prepare(read(file), SETTINGS), repeats)
    theirs = seconds(lambda: getattr(pd, peer)(file), repeats)
    print(f"{title}: {ours:.2f} s, pandas.{peer} {theirs:.2f} s, {theirs / ours:.1f}×", flush=True)


def text_files(folder: Path) -> None:
    file = folder / "simulated.csv"
    simulated(1_000_000).write_csv(file)
    compare("CSV, 1,000,000 rows", file, "read_csv", 5)
    simulated(5_000_000).write_csv(file)
    command = [*COMMAND, "audit", file, *roles(), "--json"]
    memory = peak_megabytes(command)
    print(
        f"The command, 5,000,000 rows: {seconds(lambda: output_of(command)):.1f} s, {memory:.0f} MB"
    )


def workbook(folder: Path) -> None:
    table, random = simulated(100_000), np.random.default_rng(0)
    more = {f"measure {n}": random.normal(60, 15, len(table)).round(1) for n in range(42)}
    table, file = table.hstack(pl.DataFrame(more)), folder / "simulated.xlsx"
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([table.columns, *table.iter_rows()]):
            sheet.write_row(number, 0, row)
    compare("Workbook, 100,000 rows by 50 columns", file, "read_excel", 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in (text_files, workbook):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(Path(folder))
