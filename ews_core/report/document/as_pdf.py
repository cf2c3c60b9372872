"""The report as a PDF. Typst gets the content as data, so none of it is ever read as markup."""

import json
from functools import cache
from importlib.resources import files

import typst

from ews_core.report.document.blocks import Document


def write(document: Document) -> bytes:
    source = files(__package__).joinpath("report.typ").read_bytes()
    content = {"document": json.dumps(document.plain())}
    return typst.compile(source, font_paths=_fonts(), sys_inputs=content)


def as_png(svg: str) -> bytes:
    source = b"#set page(width: 19cm, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg))"
    image = typst.compile(
        source, font_paths=_fonts(), sys_inputs={"svg": svg}, format="png", ppi=144
    )
    return image[0] if isinstance(image, list) else image


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts()
