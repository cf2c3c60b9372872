"""How each sample is trained on unless the user says otherwise."""

from ews_core.models import Activity, Recipe
from ews_core.records import Records
from ews_core.samples import oulad_activity

# Results come a semester after intake, and the fee columns may be recorded later too.
_UCI_AFTER_INTAKE = ("Curricular units", "Debtor", "Tuition fees up to date")


def recipe_for(records: Records) -> Recipe:
    if records.sample == "uci":
        later = (name for name in records.table.columns if name.startswith(_UCI_AFTER_INTAKE))
        return Recipe(exclude=tuple(later))
    return oulad_activity.RECIPE if records.sample == "oulad" else Recipe()


def activity_for(records: Records) -> Activity | None:
    return oulad_activity.activity(archive=records.archive) if records.sample == "oulad" else None
