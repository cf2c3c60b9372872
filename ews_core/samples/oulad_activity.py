"""OULAD's clicks and assessments, in the form that any institution's log takes."""

import polars as pl

from ews_core.models import Activity, ActivityColumns, Recipe
from ews_core.records.cells import own_categories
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
    course = ["code_module", "code_presentation"]
    courses = table("courses", archive=archive).with_row_index("course")
    sites = table("vle", archive=archive).join(courses, course)
    enrolments = table("studentInfo", archive=archive).join(courses, course)
    # Each site belongs to one course, so no text need be read from ten million clicks.
    sites = sites.select("id_site", "course", pl.col("activity_type").cast(own_categories()))
    enrolments = enrolments.select("course", "id_student", ENROLMENT_ID.cast(own_categories()))
    log = (
        table("studentVle", lazy=True, archive=archive)
        .join(sites.lazy(), "id_site", "left", maintain_order="left")
        .join(enrolments.lazy(), ["course", "id_student"], "left", maintain_order="left")
        .select("id", "date", "activity_type", "sum_click")
    )
    assessments = table("studentAssessment", archive=archive).join(
        table("assessments", archive=archive), on="id_assessment"
    )
    return Activity(log, assessments.with_columns(ENROLMENT_ID), COLUMNS)
