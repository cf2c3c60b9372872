"""The report as one HTML file that runs no script and asks for nothing."""

from importlib.resources import files

from jinja2 import Template

from ews_core.report.document.blocks import Document
from ews_core.report.document.svg import FONTS


def write(document: Document) -> bytes:
    source = files(__package__).joinpath("report.html").read_text("utf-8")
    template = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(document.plain(), fonts=FONTS).encode()
