"""One description of the report's content, and the three writers that lay it out."""
