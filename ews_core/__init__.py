"""EWS Audit: who an early warning system flags, who it misses, and where a gap enters."""

__version__ = "0.1.0"
