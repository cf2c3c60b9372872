"""Realinho et al.'s 4,424 students of a Portuguese polytechnic, with labels for their codes."""

import polars as pl

from ews_core.errors import InputError
from ews_core.records import Records, read
from ews_core.samples.sources import SOURCES, Archive, find
from ews_core.settings import Roles, Settings

_YES_OR_NO = (
    "Displaced",
    "Educational special needs",
    "Debtor",
    "Tuition fees up to date",
    "Scholarship holder",
    "International",
)
# The publisher gives these on the data set's page, and not in its zip.
LABELS = {
    "Marital status": {
        1: "Single",
        2: "Married",
        3: "Widower",
        4: "Divorced",
        5: "Facto union",
        6: "Legally separated",
    },
    "Course": {
        33: "Biofuel Production Technologies",
        171: "Animation and Multimedia Design",
        8014: "Social Service (evening attendance)",
        9003: "Agronomy",
        9070: "Communication Design",
        9085: "Veterinary Nursing",
        9119: "Informatics Engineering",
        9130: "Equinculture",
        9147: "Management",
        9238: "Social Service",
        9254: "Tourism",
        9500: "Nursing",
        9556: "Oral Hygiene",
        9670: "Advertising and Marketing Management",
        9773: "Journalism and Communication",
        9853: "Basic Education",
        9991: "Management (evening attendance)",
    },
    "Daytime/evening attendance": {1: "Daytime", 0: "Evening"},
    "Nacionality": {
        1: "Portuguese",
        2: "German",
        6: "Spanish",
        11: "Italian",
        13: "Dutch",
        14: "English",
        17: "Lithuanian",
        21: "Angolan",
        22: "Cape Verdean",
        24: "Guinean",
        25: "Mozambican",
        26: "Santomean",
        32: "Turkish",
        41: "Brazilian",
        62: "Romanian",
        100: "Moldova (Republic of)",
        101: "Mexican",
        103: "Ukrainian",
        105: "Russian",
        108: "Cuban",
        109: "Colombian",
    },
    "Gender": {1: "Male", 0: "Female"},
    **{name: {0: "No", 1: "Yes"} for name in _YES_OR_NO},
}
# Categories too, though written as numbers. Their codes are spelt out so that no model ranks them.
CODED = (
    "Application mode",
    "Previous qualification",
    "Mother's qualification",
    "Father's qualification",
    "Mother's occupation",
    "Father's occupation",
)

SETTINGS = Settings(
    roles=Roles(
        id="id",
        outcome="Target",
        at_risk=("Dropout",),
        completed=("Graduate",),
        unknown=("Enrolled",),
        groups=(
            "Gender",
            "Age at enrollment",
            "Scholarship holder",
            "International",
            "Educational special needs",
        ),
        programme="Course",
    )
)


def load(archive: Archive | None = None) -> tuple[Records, Settings]:
    """The published table, with each student's row number as their id."""
    source = SOURCES["uci"]
    text = read(find("uci", "data", archive), name="data.csv").table.cast(pl.String)
    try:
        table = text.select(pl.int_range(1, pl.len() + 1).cast(pl.String).alias("id"), pl.all())
        table = table.with_columns(
            pl.exclude("id", "Target", *LABELS, *CODED).cast(pl.Float64),
            *(
                pl.col(name).replace({str(code): label for code, label in labels.items()})
                for name, labels in LABELS.items()
            ),
            *(pl.format("Code {}", name).alias(name) for name in CODED),
        )
    except pl.exceptions.PolarsError:
        raise InputError(
            f"That data.csv is not the {source.title} as published. Get it from {source.url}."
        ) from None
    return Records(table, source.title, credit=source.credit, sample="uci"), SETTINGS
