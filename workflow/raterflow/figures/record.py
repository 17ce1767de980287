"""What the rest of the pipeline knows of a figure."""

from dataclasses import dataclass
from pathlib import Path

from raterflow import bundle


@dataclass(frozen=True)
class Figure:
    kind: str
    scale: str
    """Or the chapter."""
    svg: Path
    png: Path

    @property
    def caption(self) -> str:
        path = bundle.REPORTS / "captions" / f"{self.kind.split('-')[0]}.txt"
        return " ".join(path.read_text(encoding="utf-8").split())
