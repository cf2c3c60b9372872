"""The library and the command beside Aequitas: `python benchmarks/audit.py PEER_PYTHON`."""

import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from measuring import COMMAND, ROOT, SIZES, output_of, peak_megabytes, roles, seconds, simulated

import ews_core as ews

ROUNDS = 7


def compare(path: Path, peer: list[object]) -> None:
    audit = ews.audit(path, outcome="dropout", at_risk=1, score="risk", groups=SIZES)
    audit.gaps()
    shares = iter(np.linspace(0.05, 0.6, 201).tolist())
    ours = seconds(lambda: audit.with_tiers(high_share=next(shares)).gaps(), 201)
    theirs = float(output_of([*peer, "--what-if"]))
    print(
        f"  new cut-offs: {ours * 1e3:.2f} ms, Aequitas {theirs * 1e3:.0f} ms, {theirs / ours:.0f}×"
    )

    command = [*COMMAND, "audit", path, *roles(), "--json"]
    commands = {"Aequitas": peer, "--json": command, "--json --full": [*command, "--full"]}
    memory = {name: peak_megabytes(words) for name, words in commands.items()}
    # Taking turns spreads any disturbance over all three.
    rounds = [[seconds(lambda w=w: output_of(w)) for w in commands.values()] for _ in range(ROUNDS)]
    times = dict(zip(commands, map(median, zip(*rounds, strict=True)), strict=True))
    for name, taken in times.items():
        print(f"  {name}: {taken:.2f} s, {memory[name]:.0f} MB, {times['Aequitas'] / taken:.2f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for students in (32_593, 1_000_000):
            print(f"{students:,} simulated students")
            file = Path(folder, "simulated.csv")
            simulated(students).write_csv(file)
            compare(file, [sys.argv[1], ROOT / "benchmarks/peers/aequitas_audit.py", file, *SIZES])
