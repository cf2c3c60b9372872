"""Training beside plain scripts: `python benchmarks/training.py [oulad] [tenfold] [paper]`.

It needs EWS_DATA_DIR, and 5 GB of temporary space for the tenfold log. Every time is that of
whole processes, from CSV files to the audit of held-out scores.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import polars as pl
from measuring import COMMAND, ENVIRONMENT, ROOT, output_of, peak_megabytes

from ews_core.models.boosted import GRID
from ews_core.samples import oulad
from ews_core.samples.college import college

Command = list[object]


def run(*commands: Command) -> tuple[float, float]:
    """Seconds for them all, and the AUC that the last one prints."""
    start = time.perf_counter()
    printed = [output_of(command) for command in commands]
    return time.perf_counter() - start, json.loads(printed[-1])["auc"]


def race(train: Command, out: Path, peer: Command, rounds: int) -> None:
    ours = (train, [*COMMAND, "audit", out, "--json"])
    # Taking turns spreads any disturbance over both.
    results = [(run(*ours), run(peer)) for _ in range(rounds)]
    times = [median(taken for taken, _ in side) for side in zip(*results, strict=True)]
    for name, taken, (_, auc) in zip(("ours", "peer"), times, results[0], strict=True):
        print(f"  {name}: {taken:.1f} s, AUC {auc:.4f}")
    print(f"  {times[1] / times[0]:.2f}× faster")


def oulad_as_csv(folder: Path, copies: int) -> Command:
    """Writes the tables with each student `copies` times over, and gives the command to train."""
    (folder / "oulad").mkdir()
    for name, columns in oulad.TABLES.items():
        table = oulad.scan(name)
        with (folder / "oulad" / f"{name}.csv").open("wb") as file:
            for copy in range(copies if "id_student" in columns else 1):
                again = pl.selectors.matches("id_student") + copy * 10_000_000
                table.with_columns(again).collect().write_csv(
                    file, include_header=copy == 0, quote_style="always"
                )
    ENVIRONMENT["EWS_DATA_DIR"] = str(folder)
    return [*COMMAND, "train", "sample:oulad", "--out", folder / "model"]


def clicks(folder: Path) -> None:
    print("OULAD's 10.7 million clicks, beside pandas and XGBoost")
    train = oulad_as_csv(folder, 1)
    peer: Command = [sys.executable, ROOT / "benchmarks/peers/pandas_oulad.py", folder / "oulad"]
    print(f"  memory: ours {peak_megabytes(train):.0f} MB, peer {peak_megabytes(peer):.0f} MB")
    race(train, folder / "model", peer, rounds=3)


def tenfold(folder: Path) -> None:
    print("Ten times that log: 107 million clicks of 325,930 enrolments")
    train = oulad_as_csv(folder, 10)
    start = time.perf_counter()
    print(f"  {peak_megabytes(train):.0f} MB, {time.perf_counter() - start:.0f} s")


def paper(folder: Path) -> None:
    print("The first paper's recipe on the simulated college, beside GridSearchCV")
    records, settings = college()
    file, roles = folder / "college.csv", folder / "college.toml"
    records.table.write_csv(file)
    roles.write_text(settings.to_toml(), encoding="utf-8")
    train = [*COMMAND, "train", file, "--settings", roles, "--paper", "--out", folder / "model"]
    peer = [sys.executable, ROOT / "benchmarks/peers/grid_search.py", file, json.dumps(GRID)]
    race(train, folder / "model", peer, rounds=1)


if __name__ == "__main__":
    parts = {"oulad": clicks, "tenfold": tenfold, "paper": paper}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
