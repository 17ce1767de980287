"""Which CmdStan to use: the user's `CMDSTAN`, or conda-forge's in the cache."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from raterflow.errors import UserError
from raterflow.toolchain.cache import cache_folder

VERSION = "2.39.0"
OLDEST_VERSION = (2, 37)
PLATFORM = f"{platform.system()}-{platform.machine()}".lower()
ADVICE = "Point CMDSTAN at a working CmdStan, or unset it and raterflow will install its own."


@dataclass(frozen=True)
class CmdStan:
    version: str
    home: Path
    prefix: Path | None
    """The conda environment that raterflow installs, or None for the user's own CmdStan."""


def chosen_cmdstan() -> CmdStan:
    """The CmdStan that this run will use, whether or not it is installed yet."""
    if own := os.environ.get("CMDSTAN"):
        home = Path(own).expanduser().resolve()
        return CmdStan(_version_of(home), home, prefix=None)
    prefix = cache_folder() / "cmdstan" / f"{VERSION}-{PLATFORM}"
    return CmdStan(VERSION, prefix / "bin" / "cmdstan", prefix)


def _version_of(home: Path) -> str:
    for needed in ("makefile", "bin/stanc"):
        if not (home / needed).is_file():
            raise UserError(f"CMDSTAN is set to {home}, which has no {needed}.\n{ADVICE}")
    makefile = (home / "makefile").read_text(errors="replace")
    found = re.search(r"^CMDSTAN_VERSION := ((\d+)\.(\d+)\S*)", makefile, re.MULTILINE)
    if not found or (int(found[2]), int(found[3])) < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        raise UserError(
            f"CMDSTAN is set to {home}, which is not CmdStan {oldest} or later.\n{ADVICE}"
        )
    return found[1]
