"""Which fits each study file last needed, since several may share one `output`."""

import os
from pathlib import Path

from raterflow import files
from raterflow.pipeline.layout import Output


def record(output: Output, study_file: Path | None, keys: list[str]) -> None:
    if study_file:
        name = os.path.relpath(study_file, output.folder.resolve())
        files.write_json(_path(output), files.read_json_or(_path(output), {}) | {name: keys})


def keys_of_others(output: Output, study_file: Path) -> set[str]:
    """The fits of the other study files that still exist."""
    return {
        key
        for name, keys in files.read_json_or(_path(output), {}).items()
        if (other := output.folder / name).is_file() and not other.samefile(study_file)
        for key in keys
    }


def _path(output: Output) -> Path:
    return output.work / "usage.json"
