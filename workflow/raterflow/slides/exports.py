"""The names under which models and pictures go from the cache into the results."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from raterflow.report.wording import slugs
from raterflow.slides.orders import OUTLINES_FILE, OVERVIEW_FILE, heat_map_file, overlay_file
from raterflow.slides.plan import Plan
from raterflow.study.slides import SlidesSection


def folder_names(slides: Sequence[str]) -> dict[str, str]:
    """After each image's file, or its whole path where two files share a name."""
    stems = [PurePosixPath(name.replace("\\", "/")).stem for name in slides]
    names = stems if len(set(stems)) == len(stems) else slides
    return {s: f"slides/{slug}" for s, slug in zip(slides, slugs(names).values(), strict=True)}


def model_files(plan: Plan) -> dict[str, str]:
    named = slugs(plan.models).items()
    return {name: f"models/{slug}.safetensors" for name, slug in named if plan.models[name].order}


def exports(plan: Plan, section: SlidesSection, cache: Path) -> dict[str, Path]:
    """For each name under `output`, the file to put there."""
    found = {file: plan.models[name].weights for name, file in model_files(plan).items()}
    models, classes = slugs(plan.models), slugs(section.classes)
    for name, folder in folder_names(list(plan.slides)).items():
        slide = plan.slides[name]
        own = {OVERVIEW_FILE: OVERVIEW_FILE, OUTLINES_FILE: OUTLINES_FILE}
        own["usable.jpg"] = overlay_file(0)
        measuring = [model for model in slide.models if section.models[model].type != "tissue"]
        for layer, model in enumerate(measuring, 1):
            own[f"{models[model]}_overlay.jpg"] = overlay_file(layer)
            if section.models[model].type == "stage":
                own[f"{models[model]}_mean_heat.jpg"] = heat_map_file(layer, 0)
            for code, label in enumerate(section.models[model].classes, 1):
                own[f"{classes[label]}_heat.jpg"] = heat_map_file(layer, code)
        found |= {f"{folder}/{to}": cache / slide.key / stored for to, stored in own.items()}
    return found
