"""The table of slides, with the files that it names."""

import os
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from raterflow import files
from raterflow.errors import UserError
from raterflow.reading.problems import Problems, at
from raterflow.reading.table import Table
from raterflow.slides.allocation import HELD_OUT, TRAINING, VALIDATION
from raterflow.slides.digests import digests_of
from raterflow.study.schema import Study
from raterflow.study.slides import SlidesSection
from raterflow.study.text import quote, some, words

MOST_SLIDES = 20_000
SUBJECT = "The slides"
_OPTIONAL = ("visit", "item", "stain", "annotations", "scan_pixel_size", "split")
_PARTS = {"train": TRAINING, "training": TRAINING, "val": VALIDATION, "validation": VALIDATION}
_PARTS |= dict.fromkeys(("test", "testing", "heldout", "holdout", ""), HELD_OUT)


@dataclass(frozen=True)
class Listed:
    """One slide. An id that the table lacks is empty."""

    name: str
    """Its image, as the table gives it."""
    patient: str
    visit: str
    item: str
    stain: str
    image: Path
    digest: str
    annotations: dict[Path, str]
    """Each with its hash."""
    scan_pixel_size: float | None
    part: str | None
    """None where the table has no column of splits."""


def read_listing(study: Study, section: SlidesSection) -> list[Listed]:
    """In order of name."""
    problems = Problems(SUBJECT)
    named = [header for name in _OPTIONAL if (header := getattr(section, name))]
    table = Table(section, "slides", [section.image, *named], problems)
    headers = _headers(table, study, section)
    # A footnote stands in the column of patients, and nowhere else.
    filled = [table.text(header).is_not_null() for header in (section.image, *headers.values())]
    if len(filled) > 1:
        table.keep(pl.any_horizontal(filled))
    if not 0 < len(table.rows) <= MOST_SLIDES:
        raise UserError(f"{table.where} must have from 1 to {MOST_SLIDES:,} slides.")
    rows = _cells(table, headers, section)
    paths: list[list[Path]] = []
    for row in rows.to_dicts():
        typed = [(row["name"], section.image)] * bool(row["name"])
        typed += [(n, headers["annotations"]) for n in row["annotations"].split(";") if n.strip()]
        paths.append([_path(name, section.file.parent) for name, _ in typed])
        for path, (name, header) in zip(paths[-1], typed, strict=True):
            if not (os.access(path, os.R_OK) and path.is_file()):
                where = at(table.where, [row["row"]], header)
                problems.add(
                    "files", f"{where}: {quote(name)} is no file that can be read ({path})."
                )
    problems.raise_any()
    digests = digests_of((path for own in paths for path in own), section.file)
    images = pl.Series([digests[image] for image, *_ in paths])
    for twins in (
        rows.with_columns(digest=images).filter(images.is_duplicated()).partition_by("digest")
    ):
        where, names = (
            at(table.where, twins["row"]),
            some(map(quote, twins["name"].unique().sort())),
        )
        problems.add("copies", f"{where}: these hold the same image ({names}). Keep one.")
    problems.raise_any()
    slides = [
        Listed(
            **row,
            image=image,
            digest=digests[image],
            annotations={path: digests[path] for path in annotations},
        )
        for row, (image, *annotations) in zip(
            rows.drop("row", "annotations").to_dicts(), paths, strict=True
        )
    ]
    return sorted(slides, key=lambda slide: slide.name)


def contents_hash(slides: list[Listed]) -> str:
    return files.hash_value([[slide.digest, *slide.annotations.values()] for slide in slides])


def _headers(table: Table, study: Study, section: SlidesSection) -> dict[str, str]:
    """The optional columns that hold anything. Visits and items may be headed as in `ratings`."""
    found = {}
    for name in _OPTIONAL:
        spelt = [header for header in table.headers if _plain(header) == _plain(name)]
        usual = [getattr(section, name), getattr(study.ratings.columns, name, None), *spelt]
        usable = [h for h in usual if h and h != section.patient and table.has(h)]
        if usable and table.text(usable[0]).is_not_null().any():
            found[name] = usable[0]
    return found


def _plain(header: str) -> str:
    return "".join(words(header)).removesuffix("s")


def _cells(table: Table, headers: dict[str, str], section: SlidesSection) -> pl.DataFrame:
    columns: dict[str, object] = {"row": table.rows, "patient": table.patients()}
    columns["name"] = names = table.text(section.image)
    table.complain(names.is_null(), section.image, "there is no image.")
    columns |= dict.fromkeys(("visit", "item", "stain", "annotations"), "")
    columns |= dict.fromkeys(("scan_pixel_size", "part"))
    for name in sorted({"visit", "item", "stain"} & set(headers)):
        columns[name] = values = table.categories(headers[name])
        table.complain(values.is_null(), headers[name], f"there is no {name}.")
    if header := headers.get("annotations"):
        typed = table.text(header)
        columns["annotations"] = typed.set(table.categories(header).is_null(), "")
    if header := headers.get("scan_pixel_size"):
        columns["scan_pixel_size"] = sizes = table.numbers([header])[header]
        advice = "give the micrometres to a pixel, from 0.05 to 32, and not the magnification."
        table.complain(~sizes.is_between(0.05, 32) | sizes.is_in([10.0, 20.0]), header, advice)
    if header := headers.get("split"):
        typed = table.categories(header).fill_null("")
        parts = pl.Series([_PARTS.get("".join(words(text))) for text in typed], dtype=pl.String)
        table.complain(parts.is_null(), header, "'" + typed + "' is not train, validation or test.")
        stated = pl.DataFrame({"patient": columns["patient"], "part": parts.set(typed == "", None)})
        own = pl.col("part").drop_nulls()
        torn = stated.select(own.n_unique().over("patient") > 1).to_series()
        table.complain(torn, header, "patient " + stated["patient"] + " is in two splits.")
        columns["part"] = stated.select(own.first().over("patient").fill_null(HELD_OUT)).to_series()
    return pl.DataFrame(columns)


def _path(typed: str, folder: Path) -> Path:
    """As typed on any system, or pasted with the quotes that Windows puts around a path."""
    return folder / os.path.expanduser(typed.strip().strip('"').replace("\\", "/"))  # noqa: PTH111
