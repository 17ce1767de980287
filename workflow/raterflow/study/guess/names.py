"""What a header or a sheet's name says about its contents."""

import re

from raterflow.study.text import tidy, words

_FILLERS = {"id", "no", "nr", "num", "number", "name", "code", "slot", "initials", "redcap"}
_RATERS = (
    "rater reader pathologist observer judge annotator radiologist grader coder reviewer assessor "
    "worker examiner scorer evaluator expert doctor clinician eval"
)
_IDS = {
    "rater": _RATERS,
    "item": "item biopsy slide specimen sample case image lesion nodule target scan file accession",
    "patient": "patient subject participant usubjid subjid pt pid record",
    "visit": "visit avisit timepoint event week",
    "read": "read test reading round session occasion replicate repeat rep trial attempt time",
    "scale": "scale feature measure parameter param paramcd variable",
}
_VALUES = {"rating", "score", "stage", "grade", "value", "label", "aval", "result", "diagnosis"}
_FEATURES = {"fibrosis", "steatosis", "ballooning", "inflammation", "activity", "nas", "gleason"}
_BYSTANDERS = {
    *("note", "notes", "comment", "comments", "remarks", "date", "timestamp", "age", "sex"),
    *("gender", "site", "centre", "center", "arm", "treatment", "group", "batch", "cohort"),
    *(
        "complete",
        "instance",
        "instrument",
        "bmi",
        "year",
        "stain",
        "scanner",
        "confidence",
        "quality",
    ),
}
_READ = re.compile(
    r"(?<![^\W\d_])(?:read(?:ing)?|time|test|round|session|rep(?:eat)?|t)[ _.-]?(\d+)\b"
    r"|(?<![^\W\d_])(first|second|third|1st|2nd|3rd)[ _.-]?(?:read(?:ing)?|round)\b",
    re.IGNORECASE,
)
_JOINTS = " _.-/(),"


def id_rank(header: str, role: str) -> int | None:
    """How well a header names an id column of this role: lower is better."""
    core = "".join(word for word in words(header) if word not in _FILLERS)
    names = _IDS[role].split()
    spellings = (core, core.removesuffix("id"))
    return next((names.index(text) for text in spellings if text in names), None)


def names_a_scale(name: str) -> bool:
    return not (_VALUES | _FEATURES).isdisjoint(words(name))


def names_a_rater(name: str) -> bool:
    titled = not {*_RATERS.split(), "dr", "prof", "path"}.isdisjoint(words(name))
    return titled or bool(re.fullmatch("[a-z]( #)?", shape(name)))


def is_bystander(header: str) -> bool:
    """A note or a covariate, which may hold small numbers but no ratings."""
    parts = [word for word in words(header) if not word.isdecimal()]
    # The last word decides: "site reader" is a rater, and "stage date" is a date.
    return not _BYSTANDERS.isdisjoint(parts) and parts[-1] not in {
        *_VALUES,
        *_FEATURES,
        *_RATERS.split(),
    }


def shape(name: str) -> str:
    """The same for rater 1 and rater 12, and for A and B."""
    parts = ["#" if word.isdecimal() else word for word in words(name)]
    return "a" if len(name) == 1 and name.isalpha() else " ".join(parts)


def split_read(name: str) -> tuple[str, str | None]:
    """ "Rater 1 Time 2" as "Rater 1" and "2"."""
    match = _READ.search(name)
    if match is None:
        return name, None
    rest = f"{name[: match.start()].strip(_JOINTS)} {name[match.end() :].strip(_JOINTS)}"
    return tidy(rest), match[1] or match[2]


def two_parts(name: str) -> tuple[str, str] | None:
    """ "fibrosis_A" as "fibrosis" and "A"."""
    for joint in (r" / ", r"_(?=[^_]*$)", r"[ .-]+(?=[^ .-]*$)", r"(?<=\D)(?=\d+$)"):
        parts = [part.strip(_JOINTS) for part in re.split(joint, name, maxsplit=1)]
        if len(parts) == 2 and all(parts):
            return parts[0], parts[1]
    return None
