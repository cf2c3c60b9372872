"""The Open University Learning Analytics Dataset: its seven tables, and its enrolments."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from ews_core.errors import InputError
from ews_core.records import Records
from ews_core.samples.sources import SOURCES, Archive, find
from ews_core.settings import Grouping, Roles, Settings

_TEXT, _WHOLE = pl.String, pl.Int32
_COURSE = {"code_module": _TEXT, "code_presentation": _TEXT}
_ENROLMENT = {**_COURSE, "id_student": _WHOLE}
TABLES: dict[str, dict[str, Any]] = {
    "assessments": {
        **_COURSE,
        "id_assessment": _WHOLE,
        "assessment_type": _TEXT,
        "date": _WHOLE,
        "weight": pl.Float64,
    },
    "courses": {**_COURSE, "module_presentation_length": _WHOLE},
    "studentAssessment": {
        **dict.fromkeys(("id_assessment", "id_student", "date_submitted", "is_banked"), _WHOLE),
        "score": pl.Float64,
    },
    "studentInfo": {
        **_ENROLMENT,
        **dict.fromkeys(("gender", "region", "highest_education", "imd_band", "age_band"), _TEXT),
        **dict.fromkeys(("num_of_prev_attempts", "studied_credits"), _WHOLE),
        **dict.fromkeys(("disability", "final_result"), _TEXT),
    },
    "studentRegistration": {
        **_ENROLMENT,
        **dict.fromkeys(("date_registration", "date_unregistration"), _WHOLE),
    },
    "studentVle": {**_ENROLMENT, **dict.fromkeys(("id_site", "date", "sum_click"), _WHOLE)},
    "vle": {
        "id_site": _WHOLE,
        **_COURSE,
        "activity_type": _TEXT,
        **dict.fromkeys(("week_from", "week_to"), _WHOLE),
    },
}

# An expression for the enrolment's id, in any table that has the module, presentation and student.
ENROLMENT_ID = pl.concat_str(list(_ENROLMENT), separator="_").alias("id")

SETTINGS = Settings(
    roles=Roles(
        id="id",
        outcome="final_result",
        at_risk=("Fail", "Withdrawn"),
        completed=("Pass", "Distinction"),
        groups=("gender", "region", "imd_band", "age_band", "disability"),
        cohort="code_presentation",
        programme="code_module",
    ),
    groupings={
        "gender": Grouping(rename={"F": "Female", "M": "Male"}),
        "imd_band": Grouping(rename={"10-20": "10-20%"}),
        "age_band": Grouping(rename={"55<=": "55 and over"}),
        "disability": Grouping(rename={"N": "No disability", "Y": "Disability"}),
    },
)


def scan(name: str, *, archive: Archive | None = None) -> pl.LazyFrame:
    """One of `TABLES`, with the same types from every copy, and null for what is missing."""
    file, types = find("oulad", name, archive), TABLES[name]
    if isinstance(file, Path) and file.suffix == ".parquet":
        found = pl.scan_parquet(file, glob=False)
    else:
        found = pl.scan_csv(
            file, infer_schema=False, schema_overrides=types, null_values=["", "?"], glob=False
        )
    typed = found.select(pl.col(column).cast(kind) for column, kind in types.items())
    _as_published(name, typed.collect_schema)
    return typed


def table(name: str, *, archive: Archive | None = None) -> pl.DataFrame:
    return _as_published(name, scan(name, archive=archive).collect)


def _as_published(name: str, read: Callable[[], Any]) -> Any:
    try:
        return read()
    except pl.exceptions.PolarsError:
        raise InputError(
            f"The table {name} is not as the Open University published it. Get it again from "
            f"{SOURCES['oulad'].url}."
        ) from None


def load(archive: Archive | None = None) -> tuple[Records, Settings]:
    """One row for each enrolment, with its registration dates and its presentation's length."""
    enrolments = table("studentInfo", archive=archive).select(ENROLMENT_ID, pl.all())
    for name, on in (("studentRegistration", _ENROLMENT), ("courses", _COURSE)):
        enrolments = enrolments.join(
            table(name, archive=archive), on=list(on), how="left", maintain_order="left"
        )
    source = SOURCES["oulad"]
    records = Records(
        enrolments, source.title, credit=source.credit, sample="oulad", archive=archive
    )
    return records, SETTINGS
