"""What the labels in a study's annotations mean to each of its models."""

import re

from raterflow.errors import UserError
from raterflow.slides.orders import OTHER, Labelling
from raterflow.study.slides import TISSUE_CLASSES, SlidesSection
from raterflow.study.text import fold, quote

_USUAL_ALIASES = {"artifact": "artefact", "usable tissue": "tissue"}


def labelling_of(section: SlidesSection, name: str) -> Labelling | None:
    """A stage model has none."""
    model = section.models[name]
    if model.type == "stage":
        return None
    if model.type == "tissue":
        codes = {label: code for code, label in enumerate(TISSUE_CLASSES)}
    else:
        codes = dict.fromkeys(map(fold, model.other), OTHER)
        codes |= {fold(label): code for code, label in enumerate(model.classes, 1)}
    for typed, meant in (_USUAL_ALIASES | section.aliases).items():
        if fold(meant) in codes:
            codes[fold(typed)] = codes[fold(meant)]
    for label in section.ignore:
        codes.pop(fold(label), None)
    masks = mask_labels(section)
    return Labelling(codes=codes, mask_labels=masks, point_radius=section.point_radius)


def mask_labels(section: SlidesSection) -> dict[int, str]:
    return {_mask_value(typed): fold(label) for typed, label in section.mask_values.items()}


def _mask_value(typed: str) -> int:
    if re.fullmatch("#[0-9a-fA-F]{6}", typed):
        return colour_value(int(typed[1:], 16))
    if re.fullmatch("[0-9]{1,10}", typed):
        return int(typed)
    raise UserError(
        f"`slides.mask_values` has {quote(typed)}, which is no whole number or colour such as "
        "'#ff0000'. Write the value first: {255: steatosis}."
    )


def colour_value(rgb: int) -> int:
    """A colour as a mask's value: a grey is its level, and any other is negative."""
    return rgb & 255 if rgb == (rgb & 255) * 0x010101 else -rgb


def shown_value(value: int) -> str:
    return str(value) if value >= 0 else f"'#{-value:06x}'"
