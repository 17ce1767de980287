"""From a study file to checked settings. Light to import: every Snakemake start does this."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from raterflow.errors import UserError
from raterflow.study.document import Document, Place, read_document
from raterflow.study.schema import FORMAT, Study
from raterflow.study.settings import Settings
from raterflow.study.text import quote, suggestion

Setting = TypeVar("Setting")
_EXPECTED = {
    "dict_type": "should be a set of `name: value` entries",
    "model_type": "should be a set of `name: value` entries",
    "tuple_type": "should be a list, such as [a, b]",
    "string_type": "should be text: put it in quotes",
    "path_type": "should be one path",
    "missing": "is missing",
    "too_short": "is empty",
}


def load_study(path: Path) -> Study:
    """The study in the YAML file at `path`, with its paths made absolute."""
    path = Path(path)
    document = read_document(path)
    if not isinstance(document.content, dict):
        raise UserError(
            f"{path} is not a study file. `raterflow init` writes one for a table of ratings."
        )
    return _checked(document, path.parent, str(path))


def parse_study(mapping: Mapping[str, Any], folder: Path) -> Study:
    """The study that `mapping` describes, with its paths taken as relative to `folder`."""
    return _checked(Document(dict(mapping)), Path(folder), "The study")


def input_files(study: Study) -> list[Path]:
    files = [file for file, _ in study.ratings.parts]
    files += study.trial.files if study.trial else []
    files += [study.outcomes.file] if study.outcomes else []
    files += study.slides.files if study.slides else []
    return list(dict.fromkeys([*files, *filter(None, map(sas_catalog, files))]))


def sas_catalog(file: Path) -> Path | None:
    """The file beside a SAS data set that holds its value labels."""
    if file.suffix.lower() != ".sas7bdat":
        return None
    beside = (file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat"))
    return next(filter(Path.is_file, beside), None)


def _checked(document: Document, folder: Path, name: str) -> Study:
    problems = list(document.problems)
    try:
        study = Study.model_validate(document.content)
    except ValidationError as invalid:
        errors = invalid.errors()
        # A list whose entries all fail is also reported as too short, which it is not.
        parents = {error["loc"][:-1] for error in errors}
        errors.sort(key=lambda error: _line(error["loc"], document.lines))
        problems += [
            _explain(error, _line(error["loc"], document.lines))
            for error in errors
            if error["type"] != "too_short" or error["loc"] not in parents
        ]
    if problems:
        raise UserError(f"{name} cannot be used yet:\n" + "\n".join(f"- {p}" for p in problems))
    return _anchored(study.model_copy(update={"output": study.output}), folder)


def _anchored(value: Setting, folder: Path) -> Setting:
    """With every path in it made absolute."""
    if isinstance(value, Path):
        return cast(Setting, (folder / value.expanduser()).resolve())
    if isinstance(value, tuple):
        return cast(Setting, tuple(_anchored(inner, folder) for inner in value))
    if isinstance(value, dict):
        return cast(Setting, {name: _anchored(inner, folder) for name, inner in value.items()})
    if isinstance(value, Settings):
        given = {name: _anchored(getattr(value, name), folder) for name in value.model_fields_set}
        return cast(Setting, value.model_copy(update=given))
    return value


def _line(place: Place, lines: Mapping[Place, int]) -> int:
    return next((lines[place[:n]] for n in range(len(place), 0, -1) if place[:n] in lines), 0)


def _explain(error: ErrorDetails, number: int) -> str:
    place, kind, given = error["loc"], error["type"], error["input"]
    line = f"line {number}: " if number else ""
    key = "`" + ".".join(str(p + 1) if isinstance(p, int) else p for p in place) + "`"
    if kind == "extra_forbidden":
        return f"{line}{key} is not a setting.{_right_key(place)}"
    if place == ("format",) and kind == "less_than_equal":
        return f"{line}this release reads studies up to format {FORMAT}. Upgrade raterflow."
    if kind == "value_error":
        said = str(error["ctx"]["error"])
        said += "?" if "Did you mean" in said else "."
        return f"{line}in {key}, {said}" if place else said[0].upper() + said[1:]
    if given is None:
        return f"{line}{key} has no value. Give one, or delete the line."
    if kind == "too_long":
        return f"{line}{key} may have at most {error['ctx']['max_length']} entries."
    if kind in _EXPECTED:
        return f"{line}{key} {_EXPECTED[kind]}."
    choices = error["ctx"]["expected"].split("'")[1::2] if kind == "literal_error" else []
    rule = error["msg"].removeprefix("Input ").split(", unable")[0]
    return f"{line}{key} is {quote(str(given))}, but {rule}.{suggestion(str(given), choices)}"


def _right_key(place: Place) -> str:
    """Where a key that is no setting was probably meant to go, or what it was meant to be."""
    name = str(place[-1])
    sections = dict(_sections(Study, ()))
    here = next(
        model
        for pattern, model in sections.items()
        if len(pattern) == len(place) - 1
        and all(step in ("*", actual) for step, actual in zip(pattern, place, strict=False))
    )
    homes = [pattern for pattern, model in sections.items() if name in model.model_fields]
    if homes and not (name + "s" in here.model_fields or name[:-1] in here.model_fields):
        home = f"under `{'.'.join(homes[0])}`" if homes[0] else "at the top level, not indented"
        return f" A setting of that name goes {home}."
    near = suggestion(name, here.model_fields)
    return near or f" The settings here are {', '.join(here.model_fields)}."


def _sections(
    kind: object, pattern: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], type[Settings]]]:
    """The settings within a type, each with its place. A star stands for any key or position."""
    if isinstance(kind, type) and issubclass(kind, Settings):
        yield pattern, kind
        for name, field in kind.model_fields.items():
            yield from _sections(field.annotation, (*pattern, name))
    step = ("*",) if get_origin(kind) in (dict, tuple) else ()
    for inner in get_args(kind):
        yield from _sections(inner, pattern + step)
