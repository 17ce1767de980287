"""From Snakemake's idea of a configuration to one study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from snakemake.utils import update_config

from raterflow import bundle
from raterflow.study.document import read_document
from raterflow.study.load import load_study, parse_study
from raterflow.study.schema import SECTIONS, Study


def chosen_study(
    configfiles: Sequence[Path], settings: Mapping[str, Any]
) -> tuple[Study, Path | None]:
    """The study and its file: the first of `configfiles`, else `settings["study"]`.

    Later files and `settings` override it. With no file, `settings` that have a section are the
    whole study, and otherwise the demo runs. Files are read again here because Snakemake's own
    YAML would turn levels such as `no` and `010` into other things.
    """
    overrides = dict(settings)
    if configfiles:
        file = Path(configfiles[0])
    elif "study" in overrides:
        file = Path(overrides.pop("study"))
    elif overrides.keys() & set(SECTIONS):
        return parse_study(overrides, Path.cwd()), None
    else:
        file = bundle.DEMO_STUDY
        overrides.setdefault("output", str(Path("results").resolve()))
    file = file.parent.resolve() / file.name
    study = load_study(file)
    layers = [*(read_document(Path(path)).content for path in configfiles[1:]), overrides]
    if any(layers):
        merged = study.model_dump(mode="json", exclude_unset=True)
        for layer in layers:
            update_config(merged, layer or {})
        study = parse_study(merged, file.parent)
    return study, file
