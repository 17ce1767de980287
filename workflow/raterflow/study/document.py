"""A study's YAML with every value kept as typed: `no`, `010` and `1.0` are labels here."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from raterflow.errors import UserError
from raterflow.study.text import quote

UNSETTLED = "unsettled"
"""The key of the lines on which `raterflow init` leaves a question."""
MAX_BYTES = 1_000_000
MAX_VALUES = 100_000

Place = tuple[str | int, ...]
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


@dataclass
class Document:
    content: object = None
    lines: dict[Place, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def read_document(path: Path) -> Document:
    document = Document()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over {MAX_BYTES:,} bytes, so it is not a study file.")
        root = yaml.compose(path.read_bytes(), Loader=yaml.SafeLoader)
        document.content = _plain(root, (), document) if root else None
    except OSError as error:
        raise UserError(f"Cannot read the study file {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise UserError(
            f"{path}, line {mark.line + 1 if mark else 1}: this is not valid YAML "
            f"({error.problem}). Use plain spaces, not tabs or no-break spaces, and put single "
            "quotes round text that holds any of : , # [ ] { } \\"
        ) from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not UTF-8 text. Save the study file as UTF-8.") from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply to be a study file.") from None
    return document


def _plain(node: yaml.Node, place: Place, document: Document) -> object:
    document.lines.setdefault(place, node.start_mark.line + 1)
    if len(document.lines) > MAX_VALUES:
        raise UserError(f"A study file may hold at most {MAX_VALUES:,} values.")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(child, (*place, i), document) for i, child in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return node.value
    merged: dict[str, object] = {}
    own: dict[str, object] = {}
    seen = set()
    for key, child in node.value:
        name, line = str(key.value), key.start_mark.line + 1
        if key.tag == _MERGE:
            shared = _plain(child, (*place, len(document.lines)), document)
            for mapping in shared if isinstance(shared, list) else [shared]:
                merged = mapping | merged if isinstance(mapping, dict) else merged
        elif name == UNSETTLED:
            document.problems.append(f"line {line} is unsettled: {child.value}")
        elif name in seen:
            document.problems.append(f"line {line}: {quote(name)} is given twice. Keep one.")
        else:
            seen.add(name)
            document.lines[*place, name] = line
            empty = child.tag == _NULL
            own[name] = None if empty else _plain(child, (*place, name), document)
    return merged | own
