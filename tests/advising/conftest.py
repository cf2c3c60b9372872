import polars as pl
import pytest

from ews_core.advising import Caseload
from ews_core.records import from_frame
from ews_core.settings import Roles, Settings, Tiers
from ews_core.study import Study


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("EWS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def study_of():
    """A study of columns that are named for their roles. `group` is the attribute."""

    def made(columns, tiers=None, **roles):
        names = ("id", "score", "tier", "cohort", "programme", "advisor", "outcome")
        given = {name: name for name in names if name in columns}
        if "outcome" in columns:
            given |= {"at_risk": ("left",), "completed": ("stayed",)}
        given |= {"groups": ("group",) * ("group" in columns), "trust_direction": True} | roles
        settings = Settings(roles=Roles(**given), tiers=tiers or Tiers())
        return Study(from_frame(pl.DataFrame(columns)), settings)

    return made


@pytest.fixture
def ten(study_of):
    """Students 00 to 09, from the riskiest down: three High, three Medium and four Low."""
    columns = {
        "id": [f"{n:02}" for n in range(10)],
        "score": [0.9 - n / 10 for n in range(10)],
        "advisor": ["North", "South"] * 5,
        "programme": ["Art"] * 5 + ["Law"] * 5,
        "group": ["a", "a", "b", "b", "a", "a", "b", "b", "a", "a"],
    }
    return study_of(columns, Tiers(high_places=3, medium_places=3))


@pytest.fixture(scope="session")
def reviewed():
    """The reviews that come of steps such as (student, "contact") and (student, "low")."""

    def made(study, *steps):
        reviews = []
        for student, step in steps:
            kind, tier = ("override", step) if step in ("high", "medium", "low") else (step, None)
            caseload = Caseload(study, reviews)
            reviews.append(caseload.review(student, kind, reviewer="N", tier=tier, note="Why"))
        return reviews

    return made
