"""The tables of the `slides` section, as Pandera schemas."""

from raterflow.ratings.columns import counts, keys, numbers, table

_BIOPSY = keys("patient", "visit", "item")

TABLES = {
    "slides": table(
        "Each slide: its part of the split, its usable tissue, and the folder of its pictures.",
        keys("slide"),
        _BIOPSY
        | keys("stain", "part", "tissue_from")
        | numbers("scan_pixel_size", "tissue_mm2")
        | numbers("artefact_fraction", nullable=True)
        | keys("folder", "key"),
    ),
    "slide_measures": table(
        "Area fractions, their ratios, stage fractions and mean stages, for each slide.",
        keys("slide", "measure"),
        keys("part") | numbers("value", nullable=True),
    ),
    "biopsy_measures": table(
        "The same for each biopsy, with its slides pooled by area.",
        _BIOPSY | keys("measure"),
        keys("part") | numbers("value", nullable=True),
    ),
    "slide_models": table(
        "Each network, and what it learnt from.",
        keys("model"),
        keys("type", "encoder", "source")
        | numbers("pixel_size")
        | counts("training_patients", "training_slides", "validation_patients")
        | counts("validation_slides", "epochs", "kept_epoch")
        | keys("device", "precision", "file"),
    ),
    "slide_training": table(
        "The losses after each epoch.",
        keys("model") | counts("epoch"),
        numbers("training_loss", "validation_loss"),
    ),
    "slide_accuracy": table(
        "Each class against its annotations, on annotated pixels only.",
        keys("model", "class", "part"),
        counts("slides", "patients")
        | numbers("dice", "lower", "upper", "precision", "recall", "spearman", nullable=True),
    ),
    "slide_ratings": table(
        "The model's rating of each held-out biopsy, beside the readers' mean.",
        keys("scale") | _BIOPSY,
        keys("measure") | numbers("value") | keys("rating") | numbers("readers", nullable=True),
    ),
    "slide_cuts": table(
        "The value of its measure at which the model begins to give each level.",
        keys("scale", "level"),
        keys("measure") | numbers("cut", nullable=True),
    ),
    "slide_agreement": table(
        "Spearman's correlation of a measure with the readers' mean, in held-out biopsies.",
        keys("scale"),
        keys("measure") | numbers("estimate", "lower", "upper") | counts("n", "patients"),
    ),
    "slide_notes": table("What a reader of the slides' results should know.", keys("text"), {}),
}
