"""Each report's time and size, by the number of students: `python benchmarks/reports.py`."""

import time

from measuring import SIZES, simulated

from ews_core.records import from_frame
from ews_core.report import KINDS, write_report
from ews_core.settings import Roles, Settings
from ews_core.study import Study

ROLES = Roles(id="id", outcome="dropout", at_risk=("1",), score="risk", groups=tuple(SIZES))


def study(students: int) -> Study:
    return Study(from_frame(simulated(students)), Settings(roles=ROLES))


if __name__ == "__main__":
    # Loads the libraries and the fonts.
    write_report(study(2_000), "pdf")
    smallest: dict[str, int] = {}
    for students in (10_000, 100_000, 1_000_000):
        print(f"{students:,} simulated students")
        audited = study(students)
        # The first report also audits the students and fits the remedies.
        for name, kind in (("first (html)", "html"), *zip(KINDS, KINDS, strict=True)):
            clock, processor = time.perf_counter(), time.process_time()
            size = len(write_report(audited, kind))
            clock, processor = time.perf_counter() - clock, time.process_time() - processor
            print(
                f"  {name}: {clock:.1f} s ({processor:.1f} s of processor), {size / 1e3:.0f} kB, "
                f"{size / smallest.setdefault(kind, size):.2f}× that of 10,000"
            )
