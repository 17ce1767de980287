"""Gives each rating cell its meaning, working on distinct labels and not on rows."""

from dataclasses import astuple

import polars as pl

from raterflow.reading.labels import Meaning, Vocabulary, missing_as
from raterflow.reading.limits import LABELS
from raterflow.reading.numbers import read_numbers
from raterflow.reading.problems import Problems
from raterflow.reading.stack import Slot, Stack
from raterflow.study.schema import RatingsSection, Scale
from raterflow.study.text import fold, quote, scalar, some

_MEANINGS = pl.Schema(
    {"slot": pl.Int32(), "scale": pl.String(), "text": pl.String()}
    | {"low": pl.Int16(), "high": pl.Int16(), "value": pl.Float64()}
    | dict.fromkeys(("reason", "problem", "restored"), pl.String())
)
_KEY = ["slot", "scale", "text"]
IS_USED = pl.col("reason").is_null()


def read_values(stack: Stack, section: RatingsSection, problems: Problems) -> pl.DataFrame:
    """The stack's cells with low, high, value and restored, and a reason for each left out."""
    cells = _with_declared_scales(stack, section, problems)
    distinct = cells.filter(IS_USED).select(_KEY).unique()
    meanings = [_MEANINGS.to_frame()]
    for name, scale in section.scales.items():
        own = distinct.filter(pl.col("scale") == name)
        if scale.type == "continuous":
            meanings += numbers_of(own, stack.slots, scale, section)
            continue
        vocabulary = Vocabulary(name, scale, section.missing)
        for fault in vocabulary.faults:
            problems.add("faults in the scales", fault)
        advice = "Check its column, or give it `type: continuous`."
        LABELS.check(own["text"].n_unique(), f"The scale {quote(name)}", advice)
        meanings.append(_labels(own, stack.slots, vocabulary))
    known = pl.concat(meanings, how="diagonal").rename({"reason": "missing"})
    found = cells.select(_KEY).join(known, on=_KEY, how="left", maintain_order="left")
    cells = cells.hstack(found.drop(_KEY))
    stack.complain(problems, "labels", cells.filter(IS_USED, pl.col("problem").is_not_null()))
    return cells.with_columns(pl.col("reason").fill_null(pl.col("missing"))).drop(
        "missing", "problem"
    )


def _with_declared_scales(
    stack: Stack, section: RatingsSection, problems: Problems
) -> pl.DataFrame:
    declared = {fold(name): name for name in section.scales}
    typed = stack.cells["scale"].drop_nulls().unique()
    LABELS.check(len(typed), "The column that names the scale")
    names = {text: declared[fold(text)] for text in typed if fold(text) in declared}
    strays = stack.cells.filter(IS_USED, ~pl.col("scale").is_in(list(names)).fill_null(False))
    if strays.height:
        column = scalar(stack.slots[strays["slot"][0]].id_headers["scale"])
        complaints = {
            text: f"{quote(text)} is not one of the study's scales ({some(section.scales)}). "
            f"Add it to `scales`, or drop it with `exclude: {{{column}: [{scalar(text)}]}}`."
            for text in strays["scale"].drop_nulls().unique()
        }
        problem = pl.col("scale").replace(complaints).fill_null("the rating has no scale.")
        stack.complain(problems, "scales", strays.with_columns(problem=problem), "scale")
    return stack.cells.with_columns(pl.col("scale").replace(names).fill_null(""))


def numbers_of(
    distinct: pl.DataFrame,
    slots: list[Slot],
    scale: Scale,
    section: RatingsSection,
    ratings: bool = True,
) -> list[pl.DataFrame]:
    """Read by sheet, since one sheet's numbers share a decimal mark and another's need not."""
    by_sheet: dict[str, list[int]] = {}
    for index in distinct["slot"].unique():
        by_sheet.setdefault(slots[index].sheet.where, []).append(index)
    frames = []
    for indices in by_sheet.values():
        sheet = slots[indices[0]].sheet
        own = distinct.filter(pl.col("slot").is_in(indices))
        for index in indices if ratings else ():
            if codes := sheet.missing_codes.get(slots[index].letter):
                coded = (pl.col("slot") == index) & pl.col("text").is_in(codes)
                reasons = {code: missing_as(code).reason for code in codes}
                frames.append(
                    own.filter(coded).with_columns(reason=pl.col("text").replace(reasons))
                )
                own = own.filter(~coded)
        texts = own["text"].unique()
        numbers = read_numbers(texts, scale, section.missing, sheet, section.decimal)
        frames.append(own.join(numbers, on="text"))
    return frames


def _labels(distinct: pl.DataFrame, slots: list[Slot], vocabulary: Vocabulary) -> pl.DataFrame:
    plain = {text: vocabulary.read(text) for text in distinct["text"].unique()}
    rows = []
    for index, texts in distinct.group_by("slot").agg("text").iter_rows():
        slot = slots[index]
        labels = slot.sheet.value_labels.get(slot.letter)
        missing = slot.sheet.missing_codes.get(slot.letter, [])
        meanings = _coded(texts, labels, missing, vocabulary) if labels else plain
        for text in texts:
            meaning = missing_as(text) if text in missing else meanings[text]
            rows.append((index, vocabulary.name, text, *astuple(meaning)))
    return pl.DataFrame(rows, _MEANINGS, orient="row")


def _coded(
    texts: list[str], labels: dict[str, str], missing: list[str], vocabulary: Vocabulary
) -> dict[str, Meaning]:
    """A column of codes with value labels, either of which the scale's levels may name.

    Where the two disagree, as when 1 is labelled F0, the column is read by one of them throughout:
    the one that fits the scale better, or else the labels.
    """
    by_code = {code: vocabulary.read(code) for code in {*texts, *labels}}
    by_label = {code: vocabulary.read(text) for code, text in labels.items() if code not in missing}
    rated = {code for code, meaning in by_label.items() if meaning.low is not None}
    fitting = {code for code in by_label if by_code[code].low is not None}
    if all(by_code[code] == by_label[code] for code in rated & fitting):
        return by_code | {
            code: meaning
            for code, meaning in by_label.items()
            if not meaning.problem or by_code[code].problem
        }
    if len(fitting) > len(rated):
        return by_code | {code: meaning for code, meaning in by_label.items() if meaning.reason}
    unlabelled = {
        code: Meaning(problem=f"the code {quote(code)} has no value label, unlike the others.")
        for code in texts
    }
    return unlabelled | by_label | {c: meaning for c, meaning in by_code.items() if meaning.reason}
