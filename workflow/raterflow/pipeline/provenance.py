"""Everything that results depend on, by content and never by modification time."""

import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from raterflow import __version__, bundle, files
from raterflow.slides.extra import library_versions
from raterflow.study.load import input_files
from raterflow.study.schema import Study
from raterflow.toolchain.cmdstan import chosen_cmdstan

FORMAT_VERSION = 1
LIBRARIES = (
    "snakemake",
    "cmdstanpy",
    "arviz-base",
    "arviz-stats",
    "numpy",
    "scipy",
    "xarray",
    "polars",
    "pandera",
    "matplotlib",
    "jinja2",
    "xlsxwriter",
    "python-calamine",
    "pyreadstat",
)

Provenance = dict[str, Any]


def provenance_of(study: Study, folder: Path) -> Provenance:
    """Paths are given from the study's `folder`, so that moving it changes nothing."""
    of_slides = library_versions() if study.slides else {}
    return {
        "format_version": FORMAT_VERSION,
        "inputs": input_hashes(study, folder),
        "settings": to_jsonable_python(_portable(study.model_dump(exclude={"output"}), folder)),
        "versions": {
            "raterflow": __version__,
            "python": platform.python_version(),
            "cmdstan": chosen_cmdstan().version,
            **{name: version(name) for name in LIBRARIES},
            **of_slides,
        },
        "code": _code_hash(),
    }


def input_hashes(study: Study, folder: Path) -> dict[str, str]:
    """A file that cannot be read has no hash; reading it will say why."""
    hashes = {
        _portable(path, folder): files.sha256(path) if _is_readable(path) else ""
        for path in input_files(study)
    }
    if study.slides:
        from raterflow.slides.listing import contents_hash, read_listing

        name = f"images and annotations in {_portable(study.slides.file, folder)}"
        hashes[name] = contents_hash(read_listing(study, study.slides))
    return hashes


def read_provenance(path: Path) -> Provenance | None:
    """The provenance stored with results or with a fit, or None if `path` holds no such thing."""
    try:
        stored = files.read_json(path)
    except (OSError, ValueError):
        return None
    is_ours = (
        isinstance(stored, dict)
        and isinstance(stored.get("files"), dict)
        and {"format_version", "inputs", "settings", "versions", "code"} <= stored.keys()
    )
    return stored if is_ours else None


def files_match(folder: Path, hashes: Mapping[str, str]) -> bool:
    return all(
        (folder / name).is_file() and files.sha256(folder / name) == digest
        for name, digest in hashes.items()
    )


def _is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def _portable(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        return Path(os.path.relpath(value, folder)).as_posix()
    if isinstance(value, dict):
        return {key: _portable(inner, folder) for key, inner in value.items()}
    if isinstance(value, tuple | list):
        return [_portable(inner, folder) for inner in value]
    return value


def _code_hash() -> str:
    templates = (path for path in bundle.REPORTS.rglob("[!.]*") if path.is_file())
    return files.hash_value(
        [
            files.hash_files(bundle.PACKAGE, bundle.PACKAGE.rglob("[!.]*.py")),
            files.hash_files(bundle.STAN, bundle.STAN.rglob("[!.]*.stan")),
            files.hash_files(bundle.REPORTS, templates),
        ]
    )
