import dataclasses
import functools
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from ews_core import models
from ews_core.records import Records
from ews_core.samples.college import college
from ews_core.settings import Roles, Settings


@pytest.fixture(scope="session")
def train():
    """On one thread, which is quicker on small tables and beside other tests."""
    return functools.partial(models.train, threads=1)


@pytest.fixture(scope="session")
def intake():
    return college(students=6000)


@pytest.fixture(scope="session")
def replica(train, intake):
    return train(*intake)


@pytest.fixture(scope="session")
def edited():
    def edit(records, *columns, **named):
        return dataclasses.replace(records, table=records.table.with_columns(*columns, **named))

    return edit


def simulated_course(students=900):
    """Three years of a simulated course in which the keener complete. Days run from -7 to 59."""
    random = np.random.default_rng(0)
    ids = np.array([f"{number:05}" for number in range(students)])
    keen = random.normal(size=students)
    at_risk = keen + random.normal(0, 0.7, students) < -0.3
    leaves = at_risk & (random.random(students) < 0.4)
    table = pl.DataFrame(
        {
            "student": ids,
            "year": 2020 + np.arange(students) % 3,
            "gender": random.choice(["F", "M"], students),
            "withdrawal day": np.where(leaves, random.integers(1, 60, students), np.nan),
            "result": np.where(at_risk, "left", "stayed"),
        },
        nan_to_null=True,
    )
    who, day = np.nonzero(random.random((students, 67)) < 0.4 / (1 + np.exp(-1.5 * keen[:, None])))
    log = pl.DataFrame(
        {
            "student id": ids[who],
            "day": day - 7,
            "kind": random.choice(["quiz", "forum", "video"], len(who)),
            "clicks": random.integers(1, 9, len(who)),
        }
    )
    who, task = np.nonzero(random.random((students, 4)) < 1 / (1 + np.exp(-1.5 - keen[:, None])))
    work = pl.DataFrame(
        {
            "student id": ids[who],
            "assessment": task,
            "due": 12 + 13 * task,
            "submitted": 12 + 13 * task + random.integers(-4, 6, len(who)),
            "mark": np.round(65 + 8 * keen[who] + random.normal(0, 10, len(who))),
        }
    )
    roles = Roles(
        id="student", outcome="result", at_risk=("left",), groups=("gender",), cohort="year"
    )
    return SimpleNamespace(
        records=Records(table, "Simulated course", simulated=True),
        settings=Settings(roles=roles),
        log=log,
        work=work,
        activity=models.Activity.of(log, work),
    )


@pytest.fixture(scope="session")
def course():
    return simulated_course()


@pytest.fixture(scope="session")
def on_day_28(train, course):
    return train(course.records, course.settings, models.Recipe(day=28), activity=course.activity)
