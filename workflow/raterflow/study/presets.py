"""Standard scales of liver histology, and the usual trial rules on them."""

from typing import Any, Literal

ScalePreset = Literal[
    "nash_fibrosis",
    "nash_steatosis",
    "nash_inflammation",
    "nash_ballooning",
    "ishak",
    "metavir",
    "metavir_activity",
]

SCALES: dict[str, dict[str, Any]] = {
    "nash_fibrosis": {"levels": [*"01234"], "aliases": dict.fromkeys(("1a", "1b", "1c"), "1")},
    "nash_steatosis": {"levels": [*"0123"]},
    "nash_inflammation": {"levels": [*"0123"]},
    "nash_ballooning": {"levels": [*"012"]},
    "ishak": {"levels": [*"0123456"]},
    "metavir": {"levels": ["F0", "F1", "F2", "F3", "F4"]},
    "metavir_activity": {"levels": ["A0", "A1", "A2", "A3"]},
}
SUMS = {"nas": ("nash_steatosis", "nash_inflammation", "nash_ballooning")}

RULES: dict[str, list[dict[str, Any]]] = {
    "nash_f2_f3": [
        {"scale": "nash_fibrosis", "at_least": "2", "at_most": "3"},
        {"scale": "nas", "at_least": "4"},
        *({"scale": scale, "at_least": "1"} for scale in SUMS["nas"]),
    ],
    "fibrosis_improvement": [
        {"scale": "nash_fibrosis", "change_at_most": -1},
        {"scale": "nash_inflammation", "change_at_most": 0},
        {"scale": "nash_ballooning", "change_at_most": 0},
    ],
    "nash_resolution": [
        {"scale": "nash_ballooning", "at_most": "0"},
        {"scale": "nash_inflammation", "at_most": "1"},
        {"scale": "nash_fibrosis", "change_at_most": 0},
    ],
    "nas_improvement": [
        {"scale": "nas", "change_at_most": -2},
        {"scale": "nash_fibrosis", "change_at_most": 0},
    ],
    "ishak_improvement": [{"scale": "ishak", "change_at_most": -1}],
    "metavir_improvement": [{"scale": "metavir", "change_at_most": -1}],
}
