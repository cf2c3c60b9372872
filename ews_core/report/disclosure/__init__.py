"""Disclosure control: students in small cells lose their group before any figure is worked out."""

from ews_core.report.disclosure.grid import Grid, grid, rounded_tally
from ews_core.report.disclosure.protected import Protected, protect
from ews_core.report.disclosure.rules import RULES, SMALL, Rule

__all__ = ["RULES", "SMALL", "Grid", "Protected", "Rule", "grid", "protect", "rounded_tally"]
