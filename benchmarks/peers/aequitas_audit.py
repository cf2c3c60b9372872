"""The peer, run by its own Python: FILE GROUP... does an audit, and with --what-if times one."""

import sys
import time
from statistics import median

import pandas as pd
from aequitas.bias import Bias
from aequitas.group import Group

path, *groups = (word for word in sys.argv[1:] if word != "--what-if")
records = pd.read_csv(path)


def flagged(share: float) -> pd.DataFrame:
    score = (records["risk"] >= records["risk"].quantile(1 - share)).astype(int)
    return records[groups].assign(score=score, label_value=records["dropout"])


if "--what-if" in sys.argv:
    times = []
    for share in (0.2, 0.22, 0.24, 0.26, 0.28, 0.3, 0.32):
        frame, start = flagged(share), time.perf_counter()
        Group().get_crosstabs(frame)
        times.append(time.perf_counter() - start)
    print(median(times))
else:
    frame = flagged(0.23)
    table, _ = Group().get_crosstabs(frame)
    print(Bias().get_disparity_major_group(table, original_df=frame).to_json())
