"""Put results in `output` and take stale ones away, without ever losing a user's file.

A journal lists what raterflow wrote. A file that it does not list is never touched, and one
that was edited after it was written is copied aside first.
"""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from raterflow import files
from raterflow.errors import UserError
from raterflow.pipeline import fits
from raterflow.pipeline.console import say, shown
from raterflow.pipeline.layout import PROVENANCE, Output
from raterflow.pipeline.provenance import Provenance, files_match, read_provenance

Journal = dict[str, list[str]]


def is_published(output: Output, run: str) -> bool:
    """Whether `output` holds this run's results and fits, all as they were written."""
    stored = read_provenance(output.provenance)
    return (
        stored is not None
        and stored.get("run") == run
        and files_match(output.folder, stored["files"] | stored.get("rests_on", {}))
        and all(fits.is_sound(output.fits / fit["key"]) for fit in stored["fits"])
    )


def make_way(output: Output, paths: Iterable[Path]) -> Journal:
    """Make it safe to replace `paths`, or say which of the user's files is in the way."""
    journal = _read_journal(output)
    present = {_name(output, path): path for path in paths if path.exists()}
    if foreign := [path for name, path in present.items() if name not in journal]:
        raise UserError(
            f"raterflow did not write {', '.join(map(shown, foreign))}, and will not replace it.\n"
            "Move it, or set `output` in the study file to another folder."
        )
    for name, path in present.items():
        if (digest := files.sha256(path)) not in journal[name]:
            kept = path.with_stem(f"{path.stem}.edited-{digest[:6]}")
            _copy(path, kept)
            journal[name].append(digest)
            say(f"{shown(path)} was changed after it was written. That copy is now {kept.name}.")
    files.write_json(_journal_path(output), journal)
    return journal


def publish(output: Output, staged: Mapping[Path, Path], provenance: Provenance) -> None:
    """Copy each staged file to its place in `output`, then remove what no longer applies."""
    hashes = {_name(output, place): files.sha256(source) for place, source in staged.items()}
    stale = [
        output.folder / name
        for name in _read_journal(output)
        if name not in hashes and name != PROVENANCE
    ]
    journal = make_way(output, [*staged, *stale, output.provenance])
    for name, digest in hashes.items():
        journal.setdefault(name, []).append(digest)
    files.write_json(_journal_path(output), journal)
    for place, source in staged.items():
        _copy(source, place)
    for path in stale:
        path.unlink(missing_ok=True)
        if len(path.relative_to(output.folder).parts) > 2:
            with suppress(OSError):  # A slide's folder goes with its last file.
                path.parent.rmdir()
    files.write_json(output.provenance, provenance | {"files": hashes})
    hashes[PROVENANCE] = files.sha256(output.provenance)
    files.write_json(_journal_path(output), {name: [digest] for name, digest in hashes.items()})


def _read_journal(output: Output) -> Journal:
    journal: Journal = files.read_json_or(_journal_path(output), {})
    if stored := read_provenance(output.provenance):
        for name, digest in (
            stored["files"] | {PROVENANCE: files.sha256(output.provenance)}
        ).items():
            journal[name] = sorted({*journal.get(name, []), digest})
    # Results travel between people, so a name in them must not reach outside the folder.
    return {
        name: digests
        for name, digests in journal.items()
        if not Path(name).is_absolute() and ".." not in Path(name).parts
    }


def _journal_path(output: Output) -> Path:
    return output.work / "written.json"


def _name(output: Output, path: Path) -> str:
    return path.relative_to(output.folder).as_posix()


def _copy(source: Path, place: Path) -> None:
    with files.atomic(place) as partial:
        shutil.copyfile(source, partial)
