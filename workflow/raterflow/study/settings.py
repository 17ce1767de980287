"""What the study file's sections have in common."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from raterflow.study.text import fold

MAX_LEVELS = 101


def listed(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def refuse_twins(names: Iterable[str], where: str) -> None:
    seen = set()
    for name in names:
        if fold(name) in seen:
            raise ValueError(f"{name!r} is in {where} twice (case and spaces do not count)")
        seen.add(fold(name))


Texts = Annotated[tuple[str, ...], BeforeValidator(listed, list[str] | str)]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )


class TableSource(Settings):
    """A table of patients or slides. These settings mean what they do under `ratings`."""

    file: Path
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: Texts = ()
    exclude: dict[str, Texts] = {}
    patient: str = "patient"
    """The column of patients' ids."""
