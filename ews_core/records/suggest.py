"""Roles that a table's names and values point to, for the user to confirm."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import polars as pl
from msgspec.structs import replace

from ews_core.errors import InputError
from ews_core.records import limits
from ews_core.records.attributes import holds_birth_dates
from ews_core.records.cells import as_numbers, holds_dates, holds_numbers
from ews_core.records.groups import as_attribute, is_age, mostly_numbers
from ews_core.records.meanings import (
    STILL_OPEN,
    is_blank,
    outcome_codes,
    plain_tier,
    runs_backwards,
)
from ews_core.records.order import cohort_starts
from ews_core.records.spelling import key, words
from ews_core.records.students import AT_RISK, COMPLETED, HIGH, LOW, MEDIUM, UNKNOWN
from ews_core.records.table import Records
from ews_core.settings import Roles

# For each role, patterns for the words of a column's name, the surest first.
_ID = (
    r"^(student|learner|person|enrol+ment)? ?(id|key|number|no|num|ref)$|^id student$",
    r"\b(emplid|pidm|husid|spriden id|matric\w*|studentid|sid|uid)\b|^student$",
    r"\b(id|key)\b",
)
_OUTCOME = (
    r"\b(outcome|final result|y true|target|label|actual)\b",
    r"\b(result|completed|completion|graduated|retained|persisted|drop ?out|dropped|withdr\w+)\b",
    r"^y$|^(\w+ )?(?<!marital )(?<!residency )(?<!fee )(?<!visa )status$|\b(passed|failed|left)\b",
)
_SCORE = (
    r"\b(risk|success|retention|persistence|ews|model|vendor|dropout) (score|prob\w*|index)\b",
    r"\b(proba?|probability|likelihood|propensity)\b|^(score|risk|s|p)$",
    r"\b(risk|predicted|prediction|pred|decile)\b",
)
_TIER = (
    r"\btier\b|\b(risk|alert|concern|support) (level|band|category|group|rating|label)\b",
    r"\b(risk|rag|alert|flagged)\b|^((ews|warning|model|vendor) )?flag$",
)
_COHORT = (
    r"\bcohort\b",
    r"\b(intake|presentation|(entry|start|admit) (year|term|date))\b",
    r"\b(term|semester|year)\b",
)
_POPULATION = (r"\bpopulation\b",)
_PROGRAMME = (r"^program(me)?( name| code)?$", r"\b(program|programme|major|course|module)\b")
_ADVISOR = (r"\b(advis[oe]r|tutor|counsell?or|coach)\b",)
_SENSITIVE = re.compile(
    r"\b(gender|sex|sexe|genre|race|ethnic\w*|disab\w+|special needs|first gen\w*|firstgen|pell"
    r"|imd|deprivation|polar\d?|ses|income|residency|region|indigenous|international|veteran"
    r"|nationality|citizenship|funding|scholarship|religion|marital|care leaver|language|urm)\b"
)
_RISK = re.compile(r"\b(risk|predict\w*|outcome)\b")
_GOOD = re.compile(r"complet|graduat|pass|distinction|merit|retain|retention|persist|succe|award")
_BAD = re.compile(
    r"drop|withdr|fail|\bleft\b|dismiss|transfer|attrit|risk|discontinu|stop|chang|incomplet"
    r"|unsucce|\b(not|non|no|didn t)\b|^dnf$"
)
_COLOURS = {"red": HIGH, "amber": MEDIUM, "yellow": MEDIUM, "orange": MEDIUM, "green": LOW}
_LETTERS = {"h": HIGH, "m": MEDIUM, "l": LOW}
_YES, _NO = ("1", "yes", "y", "true", "t"), ("0", "no", "n", "false", "f")


def suggest_roles(records: Records) -> Roles:
    """A first guess at the roles. It is there to be shown and confirmed, never to be assumed."""
    some = records.table.gather_every(max(1, len(records) // 5000))
    free = {
        column.name: column
        for column in some.iter_columns()
        if not column.dtype.is_nested() and column.dtype not in (pl.Binary, pl.Duration, pl.Object)
    }

    def take(patterns: Sequence[str], fits: Callable[[pl.Series], bool]) -> str | None:
        for pattern in patterns:
            for name, column in free.items():
                if re.search(pattern, words(name)) and fits(column):
                    del free[name]
                    return name
        return None

    def few(most: int) -> Callable[[pl.Series], bool]:
        return lambda column: 0 < column.drop_nulls().n_unique() <= most

    advisor = take(_ADVISOR, few(limits.LISTED_GROUPS))
    identifier = take(_ID, lambda column: column.n_unique() > 0.5 * len(column))
    score = take(_SCORE, lambda c: _may_judge(c) and mostly_numbers(c) and c.n_unique() > 3)
    outcome = take(_OUTCOME, lambda column: _may_judge(column) and few(30)(column))
    tier = take(_TIER, lambda column: _may_judge(column) and few(12)(column))
    cohort = take(_COHORT, _tells_time)
    population = take(_POPULATION, few(20))
    programme = take(_PROGRAMME, few(limits.LISTED_GROUPS))
    groups = [name for name, column in free.items() if _is_sensitive(column)]
    if not any(map(is_age, groups)):
        groups += [name for name, column in free.items() if holds_birth_dates(column)][:1]
    if not groups:
        first = list(free.values())[:50]
        groups = [c.name for c in first if few(20)(c) and not holds_numbers(c)][:5]
    roles = Roles(
        id=identifier,
        outcome=outcome,
        score=score,
        tier=tier,
        groups=tuple(groups[:8]),
        cohort=cohort,
        population=population,
        programme=programme,
        advisor=advisor,
    )
    return suggest_meanings(records, roles)


def _may_judge(column: pl.Series) -> bool:
    """A deprivation decile is no score, a disability status no outcome, an income tier no tier."""
    return not _SENSITIVE.search(words(column.name)) or bool(_RISK.search(words(column.name)))


def _tells_time(column: pl.Series) -> bool:
    if holds_dates(column):
        return True
    if not 0 < column.drop_nulls().n_unique() <= 200:
        return False
    labels = [label for label in as_attribute(column).labels if not is_blank(label)]
    return "cohort" in words(column.name) or bool(cohort_starts(labels))


def _is_sensitive(column: pl.Series) -> bool:
    count = column.drop_nulls().n_unique()
    named = _SENSITIVE.search(words(column.name)) is not None
    return count > 1 and (is_age(column.name) or (named and count <= 60))


def suggest_meanings(records: Records, roles: Roles) -> Roles:
    """The roles with a guess at what their outcome values, tier labels and score mean.

    A value that gives no hint is left unnamed, for the user to place.
    """
    outcomes: dict[int | None, list[str]] = {}
    for label in values_of(records, roles.outcome):
        outcomes.setdefault(_outcome_meaning(roles.outcome or "", label), []).append(label)
    tiers: dict[int | None, list[str]] = {}
    hints = _COLOURS | _LETTERS
    labels = values_of(records, roles.tier)
    if all(key(label) in _YES + _NO for label in labels):
        hints = dict.fromkeys(_YES, HIGH) | dict.fromkeys(_NO, LOW)
    for label in labels:
        tiers.setdefault(hints.get(key(label), plain_tier(label)), []).append(label)
    name = words(roles.score or "")
    roles = replace(
        roles,
        at_risk=tuple(outcomes.get(AT_RISK, ())),
        completed=tuple(outcomes.get(COMPLETED, ())),
        unknown=tuple(outcomes.get(UNKNOWN, ())),
        high_tier=tuple(tiers.get(HIGH, ())),
        medium_tier=tuple(tiers.get(MEDIUM, ())),
        low_tier=tuple(tiers.get(LOW, ())),
        score_means="success" if _GOOD.search(name) and not _BAD.search(name) else "risk",
        score_scale=None,
    )
    if roles.score is None:
        return roles
    # What cannot be read is left for `prepare` to explain.
    with suppress(InputError):
        scores = as_numbers(records.column(roles.score)).to_numpy()
        scored = np.isfinite(scores)
        chances = re.search(r"prob|chance|likelihood|percent\b|pct|%", name)
        if (
            chances
            and scored.any()
            and scores[scored].min() >= 0
            and 1 < scores[scored].max() <= 100
        ):
            roles = replace(roles, score_scale="percent")
        # Outcomes of 0 and 1 could themselves be the wrong way round, so they settle nothing.
        if roles.outcome and roles.at_risk and key(roles.at_risk[0]) not in _YES + _NO:
            outcome = outcome_codes(as_attribute(records.column(roles.outcome)), roles)
            if runs_backwards(scores[scored], outcome[scored]) is not None:
                roles = replace(roles, score_means="success")
    return roles


def values_of(records: Records, name: str | None) -> list[str]:
    """The values of an outcome or tier column that need a meaning."""
    if name is None:
        return []
    labels = as_attribute(records.column(name), most=limits.GROUPS).labels
    return [label for label in labels if not is_blank(label)]


def _outcome_meaning(column: str, label: str) -> int | None:
    if key(label) in _YES + _NO:
        yes_is_good = bool(_GOOD.search(words(column)) and not _BAD.search(words(column)))
        return COMPLETED if (key(label) in _YES) == yes_is_good else AT_RISK
    for pattern, meaning in ((STILL_OPEN, UNKNOWN), (_BAD, AT_RISK), (_GOOD, COMPLETED)):
        if pattern.search(words(label)):
            return meaning
    return None
