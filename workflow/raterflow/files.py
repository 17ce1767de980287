"""Files that appear whole or not at all, and hashes of their contents."""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL_PREFIX = ".raterflow-partial-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder; it becomes `path` if the block succeeds.

    A file replaces an earlier one. A folder never replaces one that has contents.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        yield partial
        if partial.is_file():
            _flush(partial)
        partial.replace(path)
    finally:
        remove(partial)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_json_or(path: Path, default: Any) -> Any:
    """For notes that can be done without, should they be missing or damaged."""
    try:
        return read_json(path)
    except (FileNotFoundError, ValueError):
        return default


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_partials(folder: Path) -> None:
    """Remove what killed writers left. The caller must be the folder's only writer."""
    for partial in folder.glob(f"{PARTIAL_PREFIX}*"):
        remove(partial)


def scratch_folder(*preferred: Path, without: str) -> tempfile.TemporaryDirectory[str]:
    """A temporary folder whose path has none of the characters that a tool trips over."""
    places = (*preferred, Path(tempfile.gettempdir()))
    place = next((place for place in places if set(without).isdisjoint(str(place))), "/tmp")
    return tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=place)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_value(value: Any) -> str:
    """The SHA-256 of anything that JSON can hold. The order of a mapping's keys counts."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def hash_files(root: Path, paths: Iterable[Path]) -> str:
    """One hash of the files' contents and of their names under `root`, wherever that is."""
    return hash_value(sorted((path.relative_to(root).as_posix(), sha256(path)) for path in paths))


def _flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
