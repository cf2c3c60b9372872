"""What advisors see and record. Nothing here alters the model's own figures."""

from ews_core.advising.reviews import Review, ReviewStore, merged
from ews_core.advising.roster import audit_id
from ews_core.advising.stage import ReviewStage, review_stage

__all__ = ["Review", "ReviewStage", "ReviewStore", "audit_id", "merged", "review_stage"]
