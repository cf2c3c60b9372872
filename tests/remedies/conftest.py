import numpy as np
import pandas as pd
import pytest

import ews_core as ews
from ews_core.settings import Roles, Settings


def simulate(size=8000, seed=0, lean=1.0, bias=0.0):
    """Simulated students whose score is their true chance, unless `bias` inflates men's."""
    random = np.random.default_rng(seed)
    man, older = random.random(size) < 0.5, random.random(size) < 0.3
    mode = random.choice(["Campus", "Online", "Evening"], size, p=[0.6, 0.25, 0.15])
    grade = random.normal(0, 1.4, size)
    log_odds = -0.9 + grade + lean * (0.6 * man - 0.5 * older + 0.3 * (mode == "Online"))
    return pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(size)],
            "left": np.where(random.random(size) < 1 / (1 + np.exp(-log_odds)), "Yes", "No"),
            "risk": 1 / (1 + np.exp(-log_odds - bias * man)),
            "gender": np.where(man, "Man", "Woman"),
            "age": np.where(older, "Older", "Younger"),
            "mode": mode,
            "year": random.choice([2021, 2022, 2023], size),
            "grade": (-grade + 0.5 * man).round(2),
        }
    )


GROUPS = ("gender", "age", "mode")
SETTINGS = Settings(
    roles=Roles(
        id="id", outcome="left", at_risk=("Yes",), completed=("No",), score="risk", groups=GROUPS
    )
)


@pytest.fixture(scope="session")
def simulated():
    return simulate


@pytest.fixture(scope="session")
def settings():
    return SETTINGS


@pytest.fixture(scope="session")
def audited():
    return lambda frame, **roles: ews.audit(frame, settings=SETTINGS, **roles)


@pytest.fixture(scope="session")
def frame():
    return simulate(30_000)


@pytest.fixture(scope="session")
def compared(frame, audited):
    from ews_core.remedies import compare

    return compare(audited(frame, cohort="year"), attribute="gender", settings=SETTINGS)
