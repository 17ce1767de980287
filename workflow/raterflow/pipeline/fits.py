"""The store of fits. A fit's folder is named by a hash of all that decides its draws."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from raterflow import bundle, files
from raterflow.pipeline.layout import PROVENANCE
from raterflow.pipeline.provenance import Provenance, files_match, read_provenance
from raterflow.toolchain.compile import source_hash

FITTING_CODE = {
    "ordinal": ("ordinal/fitting",),
    "continuous": ("continuous/fitting", "ordinal/fitting"),
}
"""For each type of scale, the folders under `ratings` whose code its fits run."""
KEY_LENGTH = 16
KEY_PATTERN = f"[0-9a-f]{{{KEY_LENGTH}}}"


def fit_key(family: str, model_input: bytes, cmdstan_version: str) -> str:
    """`family` is the type of the scale, which is also the name of its Stan program."""
    code = _fitting_code_hash(family)
    parts = [hashlib.sha256(model_input).hexdigest(), code, cmdstan_version]
    return files.hash_value(parts)[:KEY_LENGTH]


def seal(folder: Path) -> Path:
    """The file that is written last: without it a fit does not count."""
    return folder / PROVENANCE


def is_sound(folder: Path) -> bool:
    stored = read_provenance(seal(folder))
    return (
        stored is not None
        and stored.get("key") == folder.name
        and files_match(folder, stored["files"])
    )


def store(scratch: Path, folder: Path, provenance: Provenance) -> None:
    """Move the finished fit in `scratch` to `folder`, and seal it with the hashes of its files."""
    hashes = {path.name: files.sha256(path) for path in sorted(scratch.iterdir()) if path.is_file()}
    files.remove_partials(folder)
    for name in hashes:
        with files.atomic(folder / name) as partial:
            shutil.move(scratch / name, partial)
    files.write_json(seal(folder), provenance | {"key": folder.name, "files": hashes})


def stored_fits(fits: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each sealed fit's folder, with the files that raterflow wrote there."""
    for folder in sorted(fits.glob("*")):
        if re.fullmatch(KEY_PATTERN, folder.name) and (stored := read_provenance(seal(folder))):
            written = [path for path in folder.iterdir() if path.name in stored["files"]]
            if stored.get("key") == folder.name:
                yield folder, [*written, seal(folder)]


@cache
def _fitting_code_hash(family: str) -> str:
    ratings = bundle.PACKAGE / "ratings"
    sources = (path for own in FITTING_CODE[family] for path in (ratings / own).rglob("[!.]*.py"))
    return files.hash_value([source_hash(family), files.hash_files(ratings, sources)])
