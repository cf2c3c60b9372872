"""From scores to counts, and from counts to rates, gaps, stages and findings."""

from ews_core.auditing.audit import Audit

__all__ = ["Audit"]
