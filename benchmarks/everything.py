"""Each feature through each interface, at each size: `python benchmarks/everything.py [PART]...`

Parts are command, library, dashboard, awkward and growth. All the records are simulated.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl
import psutil
from dragging import upload
from measuring import (
    COMMAND,
    chromium,
    dashboard,
    output_of,
    peak_megabytes,
    roles,
    seconds,
    simulated,
    visit,
)
from playwright.sync_api import Page

import ews_core as ews
from ews_core import saved
from ews_core.advising import Caseload
from ews_core.samples.college import college

SIZES = (5_000, 100_000, 1_000_000)
# What each page has drawn once it has answered.
PAGES = {
    "Tiers": ".explorer[data-settled=true]",
    "Findings": "text=See the chart",
    "Stages": ".js-plotly-plot .point",
    "Groups": "text=Every figure, with its interval",
    "Remedies": "text=Tiers as they are",
    "Students": "text=Page for the student",
    "Report": "text=Save or open an audit",
}


def say(what: str, students: int, taken: float, megabytes: float | None = None) -> None:
    print(
        f"{what:<44}{students:>10,}{taken:>9.2f} s" + (f"{megabytes:>7.0f} MB" if megabytes else "")
    )


def college_file(folder: Path, students: int) -> list[object]:
    records, settings = college(seed=1, students=students)
    records.table.write_csv(folder / "college.csv")
    (folder / "settings.toml").write_text(settings.to_toml(), "utf-8")
    return [folder / "college.csv", "--settings", folder / "settings.toml"]


def time_command(what: str, students: int, *words: object, repeats: int = 1) -> None:
    megabytes = peak_megabytes([*COMMAND, *words])
    say(what, students, seconds(lambda: output_of([*COMMAND, *words]), repeats), megabytes)


def command(folder: Path) -> None:
    for students in SIZES:
        file = college_file(folder, students)
        time_command("audit --json", students, "audit", *file, "--json", repeats=3)
        time_command("audit --json --full", students, "audit", *file, "--json", "--full")
        time_command("audit --report", students, "audit", *file, "--report", folder / "a.pdf")
        time_command("remedies", students, "remedies", *file, "--json")
        time_command("train", students, "train", *file, "--out", folder / "model")
        time_command(
            "score", students, "score", folder / "model", file[0], "--out", folder / "s.csv"
        )


def library(folder: Path) -> None:
    for students in (3000, *SIZES):
        records, settings = college(seed=1, students=students)
        study = ews.Study(records, settings)
        jobs: dict[str, Callable[[], object]] = {
            "audit, gaps": lambda r=records, s=settings: ews.audit(r, settings=s).gaps(),
            "findings": study.audit.findings,
            "gaps at new cut-offs": lambda s=study: s.audit.with_tiers(high_share=0.3).gaps(),
            "remedies": lambda s=study: ews.compare(s.audit),
            "report": lambda s=study: ews.write_report(s, "pdf"),
            "caseload": lambda s=study: Caseload(s).find(),
            "save and open": lambda s=study: saved.from_bytes(saved.to_bytes(s)),
            "train": lambda r=records, s=settings: ews.train(r, s),
        }
        study.audit.gaps()
        for what, job in jobs.items():
            taken = seconds(job)
            # The first size only loads the libraries.
            if students in SIZES:
                say(f"library: {what}", students, taken)


def go_to(page: Page, name: str) -> float:
    start = time.perf_counter()
    page.get_by_role("link", name=name, exact=True).click()
    page.locator(PAGES[name]).first.wait_for()
    taken = time.perf_counter() - start
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_timeout(300)
    return taken


def time_pages(file: Path, students: int, label: str = "") -> None:
    with chromium() as browser:
        start = time.perf_counter()
        with dashboard() as (url, pid):
            page = visit(browser, url)
            page.goto("/")
            page.get_by_text("What these gaps mean").wait_for()
            say("dashboard: first figures after the command", 102_353, time.perf_counter() - start)
            for name in PAGES:
                go_to(page, name)
            say(
                f"dashboard{label}: upload to findings",
                students,
                seconds(lambda: upload(page, file)),
            )
            for name in PAGES:
                go_to(page, name)
            go_to(page, "Tiers")

            def retype() -> None:
                page.locator("#typed-high").fill("31")
                page.keyboard.press("Enter")
                page.wait_for_selector(PAGES["Tiers"])

            say(f"dashboard{label}: a typed cut-off", students, seconds(retype))
            for name in list(PAGES)[1:]:
                taken, memory = go_to(page, name), psutil.Process(pid).memory_info().rss / 1e6
                say(f"dashboard{label}: {name}, after that", students, taken, memory)


def in_dashboard(folder: Path) -> None:
    for students in SIZES:
        time_pages(college_file(folder, students)[0], students)  # type: ignore[arg-type]


def awkward(folder: Path) -> None:
    """Sixty more columns, attributes of 40 and 100 groups, and only eleven scores."""
    sizes, file = (
        {"gender": 3, "region": 40, "ethnicity": 100, "disability": 2},
        folder / "wide.csv",
    )
    for students in SIZES[1:]:
        filler = {f"note {at}": pl.col("risk") * at + pl.int_range(pl.len()) for at in range(60)}
        simulated(students, sizes, digits=1).with_columns(**filler).write_csv(
            file, float_precision=1
        )
        words = [file, *roles(list(sizes)), "--json"]
        time_command("awkward: audit --json", students, "audit", *words)
        time_command("awkward: audit --json --full", students, "audit", *words, "--full")
        if students == SIZES[1]:
            time_pages(file, students, ", awkward")


def growth(folder: Path) -> None:
    for students in (500_000, 5_000_000):
        simulated(students).write_csv(file := folder / "large.csv")
        words = ["audit", file, *roles()]
        time_command("audit --json", students, *words, "--json", repeats=3)
        time_command("audit --json --full", students, *words, "--json", "--full")
    time_command("audit --report", students, *words, "--report", folder / "a.pdf")
    time_pages(file, students)


if __name__ == "__main__":
    parts = {
        part.__name__.removeprefix("in_"): part
        for part in (command, library, in_dashboard, awkward, growth)
    }
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[chosen](Path(scratch))
