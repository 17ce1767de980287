"""Compile each Stan program once per user, keyed by its source, options and toolchain."""

import os
import platform
import re
import shutil
import subprocess
import textwrap
import time
from pathlib import Path

from raterflow import bundle, files
from raterflow.errors import UserError
from raterflow.toolchain.cache import Progress, cache_folder, sole_writer
from raterflow.toolchain.cmdstan import ADVICE, PLATFORM, CmdStan, chosen_cmdstan

OPTIONS = ("STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true")
HEARTBEAT_SECONDS = 20


def programs() -> list[str]:
    return sorted(path.stem for path in bundle.STAN.glob("*.stan"))


def source_hash(program: str, stan: Path = bundle.STAN) -> str:
    """A hash of the program, of the functions that it includes, and of the options."""
    return files.hash_value([files.hash_files(stan, _sources(program, stan)), OPTIONS])


def executable_path(program: str, stan: Path = bundle.STAN) -> Path:
    """Where the executable is, or will be. It links to libraries inside its CmdStan."""
    cmdstan = chosen_cmdstan()
    key = files.hash_value(
        [source_hash(program, stan), PLATFORM, cmdstan.version, str(cmdstan.home)]
    )
    return cache_folder() / "programs" / f"{program}-{key[:16]}" / program


def is_ready(program: str) -> bool:
    return chosen_cmdstan().home.is_dir() and executable_path(program).is_file()


def executable_for(
    program: str, progress: Progress = lambda _: None, stan: Path = bundle.STAN
) -> Path:
    """The compiled `stan/<program>.stan`, after installing CmdStan and compiling if need be."""
    from raterflow.toolchain.install import ensure_installed

    cmdstan = chosen_cmdstan()
    ensure_installed(cmdstan, progress)
    executable = executable_path(program, stan)
    if not executable.is_file():
        with sole_writer(executable.parent, progress):
            if not executable.is_file():
                progress(f"compiling the {program} model (once; it takes a minute or two)")
                files.remove_partials(executable.parent)
                _compile(program, stan, cmdstan, executable, progress)
    return executable


def require_working(executable: Path) -> None:
    try:
        done = subprocess.run([executable, "info"], capture_output=True, text=True, check=False)
        fault = (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else ""
    except OSError as error:
        fault = str(error.strerror)
    if fault:
        raise UserError(
            f"The compiled model {executable} does not run on {platform.node()}: {fault}\n"
            "On a cluster, set RATERFLOW_CACHE to a folder that every node sees. Otherwise delete "
            f"{executable.parent} and run again."
        )


def _sources(program: str, stan: Path) -> list[Path]:
    sources = [stan / f"{program}.stan"]
    for source in sources:
        names = re.findall(
            r'^\s*#include\s+["<]?([^\s">]+)', source.read_text("utf-8"), re.MULTILINE
        )
        sources += [stan / name for name in dict.fromkeys(names) if stan / name not in sources]
    return sources


def _compile(
    program: str, stan: Path, cmdstan: CmdStan, executable: Path, progress: Progress
) -> None:
    # make cannot name a file with a space in its path, so the build is outside the cache.
    with files.scratch_folder(without=" :;%#$&()'") as scratch:
        build = Path(scratch)
        for source in _sources(program, stan):
            files.write_bytes(build / source.relative_to(stan), source.read_bytes())
        if source_hash(program, build) != source_hash(program, stan):
            raise UserError(f"{program}.stan changed while it was being read. Run again.")
        log = build / "make.log"
        if _make(build / program, cmdstan, log, progress) != 0:
            ending = "\n".join(log.read_text(errors="replace").splitlines()[-15:])
            advice = (
                f"Compiling needs 3 GB of memory, and 200 MB free in {build.parent}. If the "
                f"compiler itself is damaged, delete {cmdstan.prefix} and run again."
                if cmdstan.prefix
                else ADVICE
            )
            raise UserError(
                f"Could not compile {program}.stan with the CmdStan in {cmdstan.home}:\n"
                f"{textwrap.indent(ending, '    ')}\n{advice}"
            )
        with files.atomic(executable) as partial:
            shutil.copy(build / program, partial)


def _make(target: Path, cmdstan: CmdStan, log: Path, progress: Progress) -> int:
    """Run CmdStan's makefile so that it writes nothing into CmdStan's own folder."""
    build = target.parent
    options = [
        f"{option} --include-paths={build}" if option.startswith("STANCFLAGS=") else option
        for option in OPTIONS
    ]
    command = ["make", *options, "PRECOMPILED_HEADERS=false", "STAN_TARGETS="]
    environment = dict(os.environ)
    for inherited in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
        environment.pop(inherited, None)
    if cmdstan.prefix:
        tools = cmdstan.prefix / "bin"
        for foreign in ("CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "GCC_EXEC_PREFIX"):
            environment.pop(foreign, None)
        environment["PATH"] = f"{tools}{os.pathsep}{environment.get('PATH', os.defpath)}"
        compilers = [*tools.glob("*-clang++"), *tools.glob("*-g++")]
        command += [f"CXX={compiler.name}" for compiler in compilers[:1]]
        # The package's own main.o saves a minute. The relative path survives spaces.
        main = "src/cmdstan/main.o"
        command += [f"CMDSTAN_MAIN_O={main}", f"--old-file={main}", "TBB_INC=../../include"]
    else:
        command.append(f"CMDSTAN_MAIN_O={build / 'main.o'}")
    started = time.monotonic()
    with log.open("wb") as output:
        try:
            make = subprocess.Popen(
                [*command, str(target)],
                cwd=cmdstan.home,
                env=environment,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        except FileNotFoundError as error:
            raise UserError(
                f"Your CMDSTAN needs make, which is not installed.\n{ADVICE}"
            ) from error
    with make:
        while True:
            try:
                return make.wait(HEARTBEAT_SECONDS)
            except subprocess.TimeoutExpired:
                progress(f"still compiling ({time.monotonic() - started:.0f} s)")
