"""The look that all figures share, and saving them reproducibly."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import ConstrainedLayoutEngine

WIDTH = 7.0
INK, MUTED, RULE, WASH = "#1d2733", "#566270", "#c9d0d8", "#f1f4f7"
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, SKY, ORANGE = "#0072b2", "#56b4e9", "#d55e00"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#000000", "#e69f00")

# Used where installed, for the Chinese, Japanese and Korean that matplotlib's own font lacks.
_FURTHER_FONTS = (
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
)
_SETTINGS = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,
    "text.color": INK,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": MUTED,
    "axes.edgecolor": RULE,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": INK,
    "ytick.major.size": 0,
    "grid.color": WASH,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "raterflow",
}


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings on matplotlib's defaults, whatever the user's matplotlibrc says."""
    installed = set(fontManager.get_font_names())
    fonts = {"font.family": ["sans-serif", *(f for f in _FURTHER_FONTS if f in installed)]}
    with matplotlib.style.context(["default", _SETTINGS | fonts]), warnings.catch_warnings():
        # The SVG keeps text as text, so a browser draws what the PNG's fonts cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def blank(height: float, width: float = WIDTH) -> Figure:
    figure = Figure(figsize=(width, height))
    FigureCanvasAgg(figure)
    return figure


def panels(
    count: int, height: float, across: int = 2, width: float = WIDTH, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, in rows that are each `height` inches high."""
    across = min(across, count)
    down = -(-count // across)
    figure = blank(height * down, width)
    axes = list(figure.subplots(down, across, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def labels(names: Sequence[str], longest: int = 14) -> list[str]:
    """Users' names, each on one short line, and numbered if that leaves two alike."""
    short = [_shortened(name, longest) for name in names]
    if len(set(short)) == len(short):
        return short
    return [f"{number}. {_shortened(name, longest - 3)}" for number, name in enumerate(names, 1)]


def _shortened(name: str, longest: int) -> str:
    """Both ends stay, since names often differ only at one."""
    text = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    if len(text) <= longest:
        return text
    return text[: longest // 2] + "…" + text[-(longest - longest // 2 - 1) :]


def save(figure: Figure, svg: Path, png: Path) -> None:
    # Laid out once here, or each format would do it again.
    ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06, wspace=0.06).execute(figure)
    figure.savefig(svg, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    figure.savefig(png, dpi=200, metadata={"Software": None})
