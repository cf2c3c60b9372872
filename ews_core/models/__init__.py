"""From records to scores. XGBoost and JAX load only when they are used."""

from ews_core.models.activity import Activity, ActivityColumns
from ews_core.models.card import Card
from ews_core.models.model import Model
from ews_core.models.reasons import Reason
from ews_core.models.recipe import Recipe
from ews_core.models.replica import Replica
from ews_core.models.training import compare_days, train

__all__ = [
    "Activity",
    "ActivityColumns",
    "Card",
    "Model",
    "Reason",
    "Recipe",
    "Replica",
    "compare_days",
    "train",
]
