"""Simulated inputs and clocks that the benchmarks share."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import psutil
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).parents[1]
SIZES = {"gender": 2, "region": 13, "deprivation": 10, "age_band": 3, "disability": 2}
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
COMMAND = [sys.executable, "-m", "ews_core.cli"]
# Without compiled bytecode, either side would look twice as slow.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


def simulated(students: int, sizes: dict[str, int] = SIZES, digits: int = 6) -> pl.DataFrame:
    random = np.random.default_rng(students)
    codes = {name: random.integers(0, size, students) for name, size in sizes.items()}
    lean = sum(random.normal(0, 0.2, size)[codes[name]] for name, size in sizes.items())
    risk = 1 / (1 + np.exp(-random.normal(-0.8, 1.5, students) - lean))
    return pl.DataFrame(
        {
            "id": "S" + pl.int_range(students, eager=True).cast(pl.String).str.zfill(8),
            "dropout": (random.random(students) < risk).astype(np.int8),
            "risk": risk.round(digits),
            **{
                name: pl.Series([f"{name} {at + 1}" for at in range(sizes[name])]).gather(chosen)
                for name, chosen in codes.items()
            },
        }
    )


def roles(groups: Sequence[str] = tuple(SIZES)) -> list[str]:
    named = ["--id", "id", "--outcome", "dropout", "--at-risk", "1", "--score", "risk"]
    return named + [word for group in groups for word in ("--group", group)]


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def output_of(command: Sequence[object]) -> bytes:
    words = list(map(str, command))
    return subprocess.run(words, capture_output=True, check=True, cwd=ROOT, env=ENVIRONMENT).stdout


def peak_megabytes(command: Sequence[object]) -> float:
    """From a run of its own, since watching slows it. That run also compiles its bytecode."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(list(map(str, command)), cwd=ROOT, env=ENVIRONMENT, **quiet)
    with watching(process.pid, every=0.002) as peak:
        if process.wait():
            raise RuntimeError(f"Failed: {command}")
    return peak()


@contextmanager
def watching(pid: int, every: float = 0.02) -> Iterator[Callable[[], float]]:
    """Gives a function that tells the most megabytes that a process has held so far."""
    process, seen, done = psutil.Process(pid), [0], threading.Event()

    def watch() -> None:
        while not done.wait(every):
            with suppress(psutil.Error):
                seen[0] = max(seen[0], process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: seen[0] / 1e6
    finally:
        done.set()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def dashboard(
    script: Path = ROOT / "app.py", port: int | None = None, **environment: str
) -> Iterator[tuple[str, int]]:
    """A Streamlit server on loopback: its address and process id."""
    port = port or free_port()
    command = [sys.executable, "-m", "streamlit", "run", str(script), f"--server.port={port}"]
    process = subprocess.Popen(
        [*command, "--server.headless=true"],
        cwd=ROOT,
        env=ENVIRONMENT | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(3000):
            with suppress(OSError), urllib.request.urlopen(f"{url}/_stcore/health"):
                break
            time.sleep(0.02)
        yield url, process.pid
    finally:
        process.kill()
        process.wait()


@contextmanager
def chromium() -> Iterator[Browser]:
    path = os.environ.get("EWS_CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[LOOPBACK_ONLY])


def visit(browser: Browser, url: str) -> Page:
    page = browser.new_page(base_url=url, viewport={"width": 1280, "height": 720})
    page.set_default_timeout(300_000)
    return page
