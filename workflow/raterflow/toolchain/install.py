"""Install conda-forge's CmdStan, which brings its own C++ compiler and make."""

import asyncio
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NoReturn

from raterflow import files
from raterflow.errors import UserError
from raterflow.toolchain.cache import Progress, cache_folder, sole_writer
from raterflow.toolchain.cmdstan import CmdStan


def ensure_installed(cmdstan: CmdStan, progress: Progress) -> None:
    prefix = cmdstan.prefix
    if prefix is None or cmdstan.home.is_dir():
        return
    with sole_writer(prefix.parent, progress):
        if cmdstan.home.is_dir():
            return
        progress(f"installing CmdStan {cmdstan.version} in {cache_folder()} (once; about 210 MB)")
        files.remove_partials(prefix.parent)
        files.remove(prefix)
        channel = os.environ.get("RATERFLOW_CHANNEL") or "conda-forge"
        with files.atomic(prefix) as partial:
            command = [sys.executable, "-P", "-m", __name__, channel, cmdstan.version]
            done = subprocess.run([*command, partial, prefix], capture_output=True, text=True)
            if done.returncode:
                raise UserError(
                    f"Could not install CmdStan {cmdstan.version} from {channel}:\n"
                    f"{textwrap.indent(done.stderr.strip(), '    ')}\n"
                    f"The first run needs the network, and 2 GB free in {cache_folder()}. Without "
                    "a network, run `raterflow setup` on a machine that has one and shares that "
                    "folder (RATERFLOW_CACHE moves it), or set CMDSTAN to a CmdStan that you "
                    "already have."
                )


def _install_and_exit(channel: str, version: str, partial: str, prefix: str) -> NoReturn:
    """rattler's threads can abort a Python that is shutting down, so this one never does."""
    try:
        asyncio.run(_install(channel, version, Path(partial), Path(prefix)))
    except Exception as error:  # rattler's errors share no base class
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


async def _install(channel: str, version: str, partial: Path, prefix: Path) -> None:
    import rattler

    downloads = partial / "downloads"
    records = await rattler.solve(
        [channel],
        [f"cmdstan=={version}"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        target_prefix=partial,
        alternative_target_prefix=prefix,
        cache_dir=downloads / "packages",
        show_progress=False,
    )
    files.remove(downloads)
    # gcc splits the paths in its specs at spaces.
    for specs in partial.glob("lib/gcc/*/*/specs"):
        escaped = str(prefix).replace(" ", "\\ ")
        files.write_text(specs, specs.read_text().replace(str(prefix), escaped))


if __name__ == "__main__":
    _install_and_exit(*sys.argv[1:])
