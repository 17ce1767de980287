"""The colours of classes, which are the same in overlays, outlines and the report."""

from raterflow.study.slides import ModelType

Colour = tuple[int, int, int]

# They stand out on pink and blue stains, and the first few stay apart under colour blindness.
_CLASSES = "f0e442 009e73 0072b2 e69f00 56b4e9 000000 d55e00 ccff99 00ffff 663300 999999 ffffff"
_STAGES = (253, 231, 37), (94, 201, 98), (33, 145, 140), (59, 82, 139), (68, 1, 84)
_ARTEFACT, _USABLE = (213, 94, 0), (86, 180, 233)


def colours_of(kind: ModelType, classes: int) -> dict[int, Colour]:
    """By class. Background and other tissue have none."""
    if kind == "tissue":
        return {1: _ARTEFACT, 2: _USABLE}
    if kind == "stage":
        return {code: _between(code / (classes - 1)) for code in range(classes)}
    triples = (bytes.fromhex(text) for text in _CLASSES.split()[: classes - 1])
    return {code: (red, green, blue) for code, (red, green, blue) in enumerate(triples, 1)}


def _between(share: float) -> Colour:
    place = share * (len(_STAGES) - 1)
    below = min(int(place), len(_STAGES) - 2)
    ends = zip(_STAGES[below], _STAGES[below + 1], strict=True)
    red, green, blue = (round(low + (high - low) * (place - below)) for low, high in ends)
    return red, green, blue
