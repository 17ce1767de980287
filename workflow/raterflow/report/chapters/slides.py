"""The slide models: how well they match annotations and readers, and what they learnt from."""

from collections.abc import Iterator

import polars as pl

from raterflow.report import wording
from raterflow.report.chapters.chapter import (
    Block,
    Chapter,
    Tables,
    folded,
    notes,
    sentences,
    shown,
)
from raterflow.report.scale import scales_of
from raterflow.report.table import Row, Table, heading
from raterflow.report.wording import counted, decimal, percent
from raterflow.slides.allocation import HELD_OUT, PARTS
from raterflow.study.schema import Study
from raterflow.study.slides import SlidesSection

_STARTS = {
    "ImageNet": "with encoders pretrained on ImageNet",
    "given encoder": "from given encoder weights",
    "scratch": "from random weights",
}


def chapter(tables: Tables, study: Study) -> Chapter:
    section = study.slides
    assert section
    slides, accuracy = tables["slides"], tables["slide_accuracy"]
    accuracy = accuracy.filter(~pl.col("class").is_in(["other", "background"]))
    held_out = accuracy.filter(part=HELD_OUT).drop_nulls("dice")
    patients = {part: slides.filter(part=part)["patient"].n_unique() for part in PARTS}
    split = (
        f"{counted(slides.height, 'slide')} of {counted(sum(patients.values()), 'patient')}: "
        + wording.listed(f"{count:,} {part}" for part, count in patients.items() if count)
        + ". The model's scores go into other results for held-out patients only."
    )
    dice = wording.listed(f"{decimal(r['dice'])} for {r['class']}" for r in held_out.to_dicts())
    return Chapter(
        "slides",
        "Slide models",
        _verdict(tables["slide_agreement"], dice, slides.height),
        [
            ("Slides", split),
            *(("As a rater", text) for text in _as_a_rater(tables, study, section)),
            *[("Pixels", f"Against held-out annotations, Dice is {dice}.")] * bool(dice),
            *(("Take care", text) for text in tables["slide_notes"]["text"]),
        ],
        [
            Block(
                "text",
                "Everything is measured on usable tissue. Each slide's overlays, heat maps and "
                "outlines for QuPath are in the folder “slides”. Look at them before you rely on "
                "the numbers.",
            ),
            notes(tables["slide_notes"]["text"]),
            Block("figures", "overlays"),
            shown(_accuracy(accuracy.filter(part=HELD_OUT), "held-out patients", study)),
            folded(_accuracy(accuracy.filter(pl.col("part") != HELD_OUT), "the others", study)),
            Block("heading", "Against the readers" if tables["slide_ratings"].height else ""),
            Block("figures", "against_readers"),
            shown(_agreement(tables, study)),
            Block("heading", "Training"),
            shown(_models(tables["slide_models"])),
            Block("figures", "learning"),
        ],
        _methods(tables, study, section, patients),
    )


def _verdict(agreement: pl.DataFrame, dice: str, slides: int) -> str:
    if agreement.height:
        each = (f"{wording.estimate(row)} for {row['scale']}" for row in agreement.to_dicts())
        return (
            "In held-out patients, the model's rank correlation with the readers is "
            f"{wording.listed(each)}."
        )
    if dice:
        return f"In held-out patients, the model's Dice overlap with the annotations is {dice}."
    return f"{counted(slides, 'slide')} scored, with no held-out labels to judge the model by."


def _as_a_rater(tables: Tables, study: Study, section: SlidesSection) -> Iterator[str]:
    for scale in scales_of(tables, study) if "consensus_agreement" in tables else ():
        keys = {"method": scale.recoding, "visit": "", "coefficient": "cohen"}
        kappas = scale.rows("consensus_agreement", weights=scale.weights, **keys)
        readers = kappas.filter(role="reader", rater="").to_dicts()
        for model in kappas.filter(rater=section.rater).to_dicts():
            yield sentences(
                f"On {scale.name}, its weighted kappa with the readers' consensus is "
                f"{wording.estimate(model)}, in {counted(model['n'], 'item')}.",
                *(
                    f"A reader's is {wording.estimate(row)}, but that is in all items, and against "
                    "one reader fewer, which lowers it."
                    for row in readers
                ),
            )


def _accuracy(accuracy: pl.DataFrame, whose: str, study: Study) -> Table:
    rows = []
    for own in accuracy.partition_by("model", "part"):
        rows.append(heading(own["model"][0] + f", {own['part'][0]}" * (own["part"][0] != HELD_OUT)))
        for row in own.to_dicts():
            dice = decimal(row["dice"]) + (
                "" if row["lower"] is None else f" ({wording.span(row)})"
            )
            shares = ["" if row[k] is None else percent(row[k]) for k in ("precision", "recall")]
            rows.append(Row([row["class"], row["slides"], dice, *shares, decimal(row["spearman"])]))
    return Table(
        f"The networks against the annotations of {whose}",
        ["Class", "Slides", "Dice", "Precision", "Recall", "Area correlation"],
        rows,
        "On annotated pixels only, so a few clear examples flatter a network. The "
        f"{wording.level(study.interval)} interval resamples patients. The correlation is "
        "Spearman's, between slides' annotated and predicted shares of those pixels.",
        "slide_accuracy",
    )


def _agreement(tables: Tables, study: Study) -> Table:
    rows = [
        Row([row["scale"], row["measure"], row["n"], row["patients"], wording.estimate(row)])
        for row in tables["slide_agreement"].to_dicts()
    ]
    return Table(
        "Measures against the readers' mean rating, in held-out patients",
        ["Scale", "Measure", "Biopsies", "Patients", "Spearman's correlation"],
        rows,
        f"{wording.level(study.interval)} intervals allow for a patient's several biopsies. Where "
        "a biopsy has a reference rating, that stands for the readers.",
        "slide_agreement",
        labels=2,
    )


def _models(models: pl.DataFrame) -> Table:
    rows = []
    for row in models.to_dicts():
        cells = [row["model"], row["type"], row["source"], f"{row['pixel_size']:g}"]
        counts = [f"{row[p + '_slides']:,} ({row[p + '_patients']:,})" for p in PARTS[:2]]
        counts.append(f"{row['kept_epoch']} of {row['epochs']}")
        rows.append(Row([*cells, *(counts if row["epochs"] else [""] * 3)]))
    columns = ["Model", "Type", "Start", "µm a pixel", "Training", "Validation", "Epoch kept"]
    note = "Slides, with their patients in brackets."
    return Table("The networks", columns, rows, note, "slide_models", labels=3)


def _methods(tables: Tables, study: Study, section: SlidesSection, patients: dict[str, int]) -> str:
    models, plain = tables["slide_models"], tables["slides"]["artefact_fraction"].is_null().all()
    scores = section.scores_on(study.measures.levels).items()
    learnt = [
        s for s, own in scores if section.learns_cuts(own) and s in tables["slide_cuts"]["scale"]
    ]
    trained = models.filter(pl.col("epochs") > 0)
    starts = wording.listed(_STARTS[own] for own in trained["source"].unique(maintain_order=True))
    return sentences(
        f"After Taylor-Weiner et al. (2021), slides were scored at {section.pixel_size:g} µm a "
        f"pixel by U-Nets with {wording.listed(models['encoder'].unique().sort())} encoders.",
        "Tissue was found by colour, and artefacts were not excluded."
        if plain
        else "One network told usable tissue from background and artefact.",
        section.classes
        and f"Areas of {wording.listed(section.classes)} were fractions of usable tissue.",
        *(
            f"Each pixel of {model.within} was staged by a network that learnt from slides' "
            f"ratings of {model.scale} alone, with a bridge counted half to each side."
            for model in section.of_type("stage").values()
        ),
        trained.height
        and f"Patients were split into {patients['training']:,} for training, "
        f"{patients['validation']:,} for validation and {patients[HELD_OUT]:,} held out. Networks "
        f"were trained {starts}, by AdamW with stain augmentation, and the epoch with the least "
        "validation loss was kept.",
        learnt
        and f"The cuts that turn a measure into a rating of {wording.listed(learnt)} were set, in "
        "patients who were not held out, to give each level as often as the readers did.",
        "The model's scores were compared with readers, treatment and outcomes in held-out "
        "patients only.",
    )
