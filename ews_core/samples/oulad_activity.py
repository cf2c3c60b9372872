"""OULAD's clicks and assessments, in the form that any institution's log takes."""

import polars as pl

from ews_core.models import Activity, ActivityColumns, Recipe
from ews_core.samples.oulad import ENROLMENT_ID, table
from ews_core.samples.sources import Archive

# A presentation's length names the presentation, and says nothing of the student.
RECIPE = Recipe(day=70, person="id_student", exclude=("module_presentation_length",))
COLUMNS = ActivityColumns(
    student="id",
    when="date",
    kind="activity_type",
    count="sum_click",
    author="id",
    assessment="id_assessment",
    submitted="date_submitted",
    due="date",
    mark="score",
    weight="weight",
    joined="date_registration",
    left="date_unregistration",
)


def activity(archive: Archive | None = None) -> Activity:
    sites = table("vle", archive=archive)
    kinds = sites["activity_type"].cast(pl.Enum(sites["activity_type"].unique().sort()))
    log = table("studentVle", lazy=True, archive=archive).select(
        ENROLMENT_ID,
        "date",
        "sum_click",
        activity_type=pl.col("id_site").replace_strict(sites["id_site"], kinds, default=None),
    )
    assessments = table("studentAssessment", archive=archive).join(
        table("assessments", archive=archive), on="id_assessment"
    )
    return Activity(log, assessments.with_columns(ENROLMENT_ID), COLUMNS)
