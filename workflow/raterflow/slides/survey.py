"""Opens every slide and annotation before any training, and names all that is wrong with them."""

import math
from dataclasses import dataclass
from pathlib import Path

import shapely

from raterflow.errors import UserError
from raterflow.reading.problems import Problems
from raterflow.slides.labelling import labelling_of, mask_labels, shown_value
from raterflow.slides.listing import SUBJECT, Listed
from raterflow.slides.orders import Source
from raterflow.slides.reading.images import Slide, opened
from raterflow.slides.reading.masks import is_mask, read_mask
from raterflow.slides.reading.shapes import PREDICTION, read_shapes
from raterflow.study.slides import TISSUE_CLASSES, SlidesSection
from raterflow.study.text import fold, quote, scalar, some, suggestion

MOST_PIXELS, MOST_ENLARGEMENT = 100e9, 2.1


@dataclass(frozen=True)
class Surveyed:
    source: Source
    size: tuple[int, int]
    """At the section's pixel size."""
    models: list[str]
    """Those that score it, each after any that it needs."""
    annotated: dict[str, set[int]]
    """For each of them that it has annotations for, their classes."""
    unused: set[str]
    """Labels that belong to models for other stains."""


def survey(slides: list[Listed], section: SlidesSection) -> dict[str, Surveyed]:
    problems, found = Problems(SUBJECT), {}
    surveyor = _Surveyor(section, problems)
    for slide in slides:
        try:
            found[slide.name] = surveyor.look_at(slide)
        except UserError as error:
            problems.add("unreadable files", str(error))
    surveyor.report_unknown_labels()
    stains = sorted({slide.stain for slide in slides})
    for name, model in section.models.items():
        if not any(name in section.models_for(stain) for stain in stains):
            has = some(map(quote, stains)) if any(stains) else "no column `stain`"
            wanted = some(model.stain) or f"the model of {model.within}"
            problems.add("stains", f"No slide suits {name} ({wanted}). The table has {has}.")
    for stain in stains:
        measuring = set(section.models_for(stain)) - set(section.of_type("tissue"))
        if stain and section.classes and not measuring:
            problems.add(
                "stains",
                f"No model measures slides stained {quote(stain)}. Add that to a model's "
                "`stain`, or leave them out with `slides.exclude`.",
            )
    problems.raise_any()
    return found


class _Surveyor:
    def __init__(self, section: SlidesSection, problems: Problems) -> None:
        self._section, self._problems, self._masks = section, problems, mask_labels(section)
        self._codes = {n: own.codes for n in section.models if (own := labelling_of(section, n))}
        self._known = {label for codes in self._codes.values() for label in codes}
        self._ignored = set(map(fold, section.ignore))
        self._palette: dict[int, tuple[Path, int]] = {}
        self._unknown: dict[str, list[str]] = {}

    def look_at(self, listed: Listed) -> Surveyed:
        section = self._section
        with opened(listed.image, listed.scan_pixel_size) as slide:
            slide.scanned_at = self._pixel_size(slide, listed)
            slide.load()
            if slide.is_turned and listed.annotations:
                raise UserError(
                    f"{listed.image} is marked as rotated, and programs differ on that, so its "
                    "annotations may not line up. Save it upright."
                )
            width, height = size = slide.size_at(section.pixel_size)
            if width * height > MOST_PIXELS:
                raise UserError(
                    f"{listed.image} is past the limit of {MOST_PIXELS:,.0f} pixels at this "
                    f"`pixel_size`. It was scanned at {slide.scanned_at:g} micrometres."
                )
            labels = {own for path in listed.annotations for own in self._labels(path, slide)}
        models = section.models_for(listed.stain)
        own = {name: self._codes[name] for name in models if name in self._codes}
        annotated = {name: {codes[x] for x in labels if x in codes} for name, codes in own.items()}
        paths = sorted(listed.annotations, key=listed.annotations.__getitem__)
        source = Source(image=listed.image, scanned_at=slide.scanned_at, annotations=tuple(paths))
        return Surveyed(
            source.model_copy(update={"changed": source.change_times()}),
            size,
            models,
            {name: codes for name, codes in annotated.items() if codes},
            (labels & self._known).difference(*own.values()),
        )

    def _pixel_size(self, slide: Slide, listed: Listed) -> float:
        usual, own = self._section.scanned_at, slide.scanned_at
        advice = "Give its micrometres to a pixel in a column `scan_pixel_size`"
        if not (size := own or usual):
            raise UserError(
                f"{slide.path} does not say its pixel size. {advice}, or those of all such images "
                "in `slides.scanned_at`."
            )
        is_sure = slide.is_from_scanner or listed.scan_pixel_size
        if usual and not (is_sure or math.isclose(size, usual, rel_tol=0.02)):
            raise UserError(f"{slide.path} says {own:g}, and `scanned_at` {usual:g}. {advice}.")
        if size > MOST_ENLARGEMENT * self._section.pixel_size:
            raise UserError(
                f"{slide.path} has pixels of {size:g} micrometres, too coarse for a `pixel_size` "
                f"of {self._section.pixel_size:g}. If that is wrong: {advice.lower()}."
            )
        return size

    def _labels(self, path: Path, slide: Slide) -> set[str]:
        if is_mask(path):
            _, values, palette = read_mask(path, slide, self._masks)
            for value, colour in palette.items():
                first, usual = self._palette.setdefault(value, (path, colour))
                if colour != usual:
                    raise UserError(
                        f"The masks {first} and {path} give the value {value} different colours. "
                        "Name the colours in `slides.mask_values`, such as {'#ff0000': steatosis}."
                    )
            if strange := [value for value in values if value and value not in self._masks]:
                raise UserError(
                    f"The mask {path} has {some(map(shown_value, strange))}. Say what each value "
                    "means in `slides.mask_values`, such as {0: other, 255: steatosis}."
                )
            typed = {self._masks[value] for value in values if value in self._masks}
        else:
            shapes = read_shapes(path, slide.origin, self._known)
            typed = {shape.label for shape in shapes}
            drawn = [shape.geometry for shape in shapes if not shape.geometry.is_empty]
            if outside := shapely.disjoint(drawn, shapely.box(0, 0, *slide.size)).sum():
                raise UserError(
                    f"{path} has {outside:,} of its {len(drawn):,} shapes outside its slide, which "
                    f"is {slide.size[0]:,} by {slide.size[1]:,} pixels. Was it drawn on another?"
                )
        for label in sorted(typed):
            if fold(label) not in self._known | self._ignored:
                self._unknown.setdefault(label, []).append(path.name)
        return set(map(fold, typed))

    def report_unknown_labels(self) -> None:
        for label, names in self._unknown.items():
            hint = suggestion(label, self._known)
            if fold(label) in (*TISSUE_CLASSES, "artifact"):
                hint = " A model of `type: tissue` would learn it."
            elif label == PREDICTION:
                hint = " These are a model's own outlines, exported with the annotations."
            self._problems.add(
                "classes",
                f"The class {quote(label)}, in {some(names, 3)}, is unknown.{hint} Add it to a "
                "model's `classes` or `other`, or to `slides.aliases`, or leave it out with "
                f"`ignore: [{scalar(label)}]`.",
            )
