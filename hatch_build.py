"""Gives the wheel its dependencies from requirements.txt, so that there is one list."""

from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Requirements(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        text = Path(self.root, "requirements.txt").read_text(encoding="utf-8")
        lines = text.split("\n# Development\n")[0].splitlines()
        metadata["dependencies"] = [line for line in lines if line and not line.startswith("#")]
