"""The per-user cache, which every study of one user shares."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from raterflow.errors import UserError

Progress = Callable[[str], None]


def cache_folder() -> Path:
    chosen = os.environ.get("RATERFLOW_CACHE")
    return (
        Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("raterflow")
    )


@contextmanager
def sole_writer(folder: Path, progress: Progress) -> Iterator[None]:
    """Hold the lock on a folder of the cache. The system frees it if its holder is killed."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        progress("waiting for another run that is doing the same")
        lock.acquire()
    except OSError as error:
        raise UserError(
            f"Cannot write to the cache {cache_folder()}: {error.strerror}.\n"
            "Set RATERFLOW_CACHE to a folder that you can write to, with 2 GB free."
        ) from error
    try:
        yield
    finally:
        lock.release()
