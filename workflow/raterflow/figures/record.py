"""What the rest of the pipeline knows of a figure."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    kind: str
    """Which figure this is; its caption is reports/captions/<kind>.txt."""
    scale: str
    svg: Path
    png: Path
