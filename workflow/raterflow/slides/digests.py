"""Hashes of slides, which are too large to read again at every start."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from raterflow import files
from raterflow.toolchain.cache import cache_folder

SETTLED_NS = 2_000_000_000
"""A file that changed more lately than this could change again within one tick of its clock."""


def digests_of(paths: Iterable[Path], table: Path) -> dict[Path, str]:
    """A hash stands while the file's change time does. No program can set that time back."""
    notes = cache_folder() / "digests" / f"{files.hash_value(str(table))[:32]}.json"
    earlier: dict[str, str] = {}
    with suppress(OSError):
        earlier = files.read_json_or(notes, {})
    kept: dict[str, str] = {}

    def digest(path: Path) -> str:
        stat, now = path.stat(), time.time_ns()
        facts = [str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
        found = earlier.get(state := files.hash_value(facts)) or files.sha256(path)
        if now - stat.st_ctime_ns > SETTLED_NS:
            kept[state] = found
        return found

    digests = {}
    for path in dict.fromkeys(paths):
        own = [digest(part) for part in (path, *_companions(path))]
        digests[path] = own[0] if len(own) == 1 else files.hash_value(own)
    if kept != earlier:
        with suppress(OSError):
            files.write_json(notes, kept)
    return digests


def _companions(path: Path) -> list[Path]:
    """The other files of a format that spreads one slide over several."""
    match path.suffix.lower():
        case ".mrxs":
            others = list(path.with_suffix("").glob("*"))
        case ".vms" | ".vmu":
            others = [other for other in path.parent.iterdir() if other.name.startswith(path.stem)]
        case ".dcm":
            others = [other for other in path.parent.iterdir() if other.suffix == path.suffix]
        case _:
            others = []
    return sorted(filter(Path.is_file, others))
