"""A study in the making, and how it is written out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from raterflow.study.document import UNSETTLED
from raterflow.study.schema import FORMAT, RatingsSection, Study
from raterflow.study.text import quote, scalar, some

Value = str | bool | list[str] | dict[str, str] | dict[str, list[str]]

_MANY_LEVELS = 8
_COLUMN_NOTES = {
    "item": "what was rated",
    "patient": "whose item it is",
    "visit": "when the item was taken",
    "rater": "who rated it",
    "read": "which of the rater's reads this is",
    "scale": "names the scale of each row",
    "value": "the ratings",
}


@dataclass(frozen=True)
class Question:
    setting: str
    """The key under `ratings` that holds the guess."""
    text: str
    """The guess, put so that yes means it is right."""
    otherwise: str
    scale: str | None = None
    asks_order: bool = False


@dataclass
class Draft:
    file: str
    header: bool = True
    sheet: str | None = None
    sources: list[dict[str, str]] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    wide: dict[str, dict[str, str]] = field(default_factory=dict)
    scales: dict[str, dict[str, Value]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    exclude: dict[str, list[str]] = field(default_factory=dict)
    repeats: bool = False
    unused: list[str] = field(default_factory=list)
    unused_sheets: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def ask(self, setting: str, text: str, otherwise: str) -> None:
        self.questions.append(Question(setting, text, otherwise))


def as_yaml(draft: Draft) -> str:
    methods = ", ".join(RatingsSection.model_fields["methods"].default)
    bridges = [
        "  # Treatments of bridges such as 2-3. The first gives the headline numbers.",
        f"  # methods: [{methods}]",
    ]
    lines = [
        f"# A raterflow study of {quote(draft.file)}. Paths are relative to this file.",
        "# `raterflow check` shows how it is understood, and `raterflow run` analyses it.",
        f"format: {FORMAT}",
        "# title: My reader study",
        "",
        "ratings:",
        *(f"  {line}".rstrip() for line in _ratings(draft)),
        "",
        *(bridges if any("levels" in scale for scale in draft.scales.values()) else ()),
        "  # For the report, in your own words:",
        "  # blinding: Raters saw no clinical data and no other rater's scores.",
        "  # washout: Four weeks between reads.",
        "",
        *(f"{key}: {Study.model_fields[key].default}" for key in ("interval", "seed", "output")),
    ]
    return "\n".join(lines) + "\n"


def _ratings(draft: Draft) -> Iterator[str]:
    def unsettled(setting: str, scale: str | None = None, indent: str = "") -> Iterator[str]:
        for question in draft.questions:
            if (question.setting, question.scale) == (setting, scale):
                text = f"{question.text} If not, {question.otherwise}. Then delete this line."
                yield f"{indent}{UNSETTLED}: {scalar(text)}"

    yield f"file: {scalar(draft.file)}"
    yield from unsettled("sources")
    if draft.sheet:
        yield f"sheet: {scalar(draft.sheet)}"
    if draft.sources:
        yield "sources:  # the sheets, and what each one's ratings share"
        yield from (f"  - {_flow(source)}" for source in draft.sources)
    if not draft.header:
        yield "header: false  # so the columns are called A, B, C and so on"
    yield from unsettled("columns")
    if draft.columns:
        yield "columns:"
        for key, note in _COLUMN_NOTES.items():
            if key in draft.columns:
                yield f"  {key}: {scalar(draft.columns[key])}  # {note}"
    yield from unsettled("wide")
    if draft.wide:
        yield "wide:  # each column of ratings, and what its ratings share"
        yield from (f"  {scalar(name)}: {_flow(origin)}" for name, origin in draft.wide.items())
    if draft.unused:
        yield f"# Columns not used: {some(map(quote, draft.unused), 30)}"
    yield from unsettled("roles")
    if draft.roles:
        yield f"roles: {_flow(draft.roles)}  # compared with the readers, not counted among them"
    if draft.exclude:
        yield f"exclude: {_flow(draft.exclude)}  # rows to leave out"
    yield from unsettled("repeats")
    if draft.repeats:
        yield "repeats: true  # a rater's several ratings of an item are repeat reads"
    yield "scales:"
    for name, settings in draft.scales.items():
        yield f"  {scalar(name)}:"
        yield from unsettled("scales", name, "    ")
        for key, value in settings.items():
            note = "  # lowest first; add any level that nobody used" if key == "levels" else ""
            yield f"    {key}: {_flow(value)}{note}"
        if settings.get("type") == "continuous":
            yield "    # ratio: true  # if zero means none at all; adds the WSCV"
            yield "    # tolerance: 5  # the largest difference that does not matter"
        elif len(_numbers(settings.get("levels"))) >= _MANY_LEVELS:
            yield "    # type: continuous  # in place of `levels`, if these are measurements"
        if "missing" not in settings:
            yield "    # missing: [99]  # codes for no rating, beside blanks, NA, N/A, NE and ."


def _numbers(levels: Value | None) -> list[str]:
    return [level for level in levels if level.isdigit()] if isinstance(levels, list) else []


def _flow(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return scalar(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{scalar(key)}: {_flow(v)}" for key, v in value.items()) + "}"
    return "[" + ", ".join(map(scalar, value)) + "]"
