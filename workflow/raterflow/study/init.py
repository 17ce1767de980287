"""`raterflow init`: writes a study for a file of ratings."""

import shlex
import sys
from pathlib import Path

from raterflow.errors import UserError
from raterflow.reading import read_ratings
from raterflow.study.check import describe_ratings
from raterflow.study.document import UNSETTLED
from raterflow.study.guess import guess_study
from raterflow.study.guess.draft import Draft, Question, as_yaml
from raterflow.study.load import load_study
from raterflow.study.text import quote, some

STUDY_FILE = "study.yaml"


def init_study(path: Path) -> None:
    """Writes study.yaml beside the ratings at `path`, asking on a terminal what is in doubt."""
    path = Path(path).expanduser()
    target = path.parent / STUDY_FILE
    exists = f"{target} already exists, and is left as it is. Rename it to start again."
    if target.exists():
        raise UserError(exists)
    draft = guess_study(path)
    print("\n".join(_understanding(draft)))
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        draft.questions = [question for question in draft.questions if not _settle(question, draft)]
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(as_yaml(draft))
    except FileExistsError:
        raise UserError(exists) from None
    except OSError as error:
        raise UserError(f"Cannot write {target}: {error.strerror}.") from None

    argument = shlex.quote(str(target))
    if draft.questions:
        print(f"\nWrote {target}. It will not run until you settle each line marked `{UNSETTLED}`:")
        print("\n".join(f"- {question.text}" for question in draft.questions))
        print(f"Then: raterflow check {argument}")
        return
    try:
        study = load_study(target)
        print("", *describe_ratings(read_ratings(study), study), sep="\n")
    except UserError as error:
        raise UserError(f"Wrote {target}, but it needs your attention.\n{error}") from None
    print(f"\nWrote {target}. If all this is right: raterflow run {argument}")


def _understanding(draft: Draft) -> list[str]:
    facts = {role: f"column {quote(header)}" for role, header in draft.columns.items()}
    facts.setdefault("item", "each row")
    if draft.wide:
        facts["ratings"] = f"columns {some(map(quote, draft.wide))}"
    sheets = [draft.sheet] if draft.sheet else [source["sheet"] for source in draft.sources]
    lists = {
        "sheets": map(quote, sheets),
        "not readers": (f"{quote(rater)} ({role})" for rater, role in draft.roles.items()),
        "rows left out": (quote(mark) for marks in draft.exclude.values() for mark in marks),
        "unused": map(quote, [*draft.unused, *(f"sheet {name}" for name in draft.unused_sheets)]),
    }
    facts |= {what: text for what, names in lists.items() if (text := some(names))}
    lines = [f"  {what:<14}{text}" for what, text in facts.items()]
    for name, settings in draft.scales.items():
        levels = settings.get("levels")
        shown = some(levels, 21) if isinstance(levels, list) else "continuous"
        lines.append(f"  {'scale':<14}{name}: {shown}")
    layout = ("wide" if draft.wide else "long") + ("" if draft.header else ", headerless")
    return [f"{draft.file} looks like a {layout} table:", *lines]


def _settle(question: Question, draft: Draft) -> bool:
    try:
        if input(f"\n{question.text} [y/n] ").strip().lower() in ("y", "yes"):
            return True
        return question.asks_order and _ask_order(question.scale or "", draft)
    except EOFError:
        return False


def _ask_order(scale: str, draft: Draft) -> bool:
    settings = draft.scales[scale]
    levels = settings["levels"]
    assert isinstance(levels, list)
    by_number = {str(number): level for number, level in enumerate(levels, 1)}
    print("\n".join(f"  {number}. {level}" for number, level in by_number.items()))
    prompt = "Type all the numbers, lowest level first; `nominal` for no order; nothing to skip: "
    while answer := input(prompt).lower().replace(",", " ").split():
        if answer == ["nominal"]:
            settings["type"] = "nominal"
            return True
        if sorted(answer) == sorted(by_number):
            settings["levels"] = [by_number[number] for number in answer]
            return True
    return False
