"""What the person at the terminal reads."""

import errno
import logging
import os
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from raterflow.errors import UserError

EXPLAINED = 3
"""The exit status of a job that has already told the user what is wrong."""
INTERRUPTED = 130
SIGNS_OF_CTRL_C = (f"exit status {INTERRUPTED}.", "Signals.SIGINT", "on user request")
NEARLY_FULL_BYTES = 200_000_000
FREE_SPACE = "Free some, or raise your quota, and run again: finished fits are kept."
UNUSABLE_PLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.EISDIR)


def say(text: str) -> None:
    sys.stderr.write(f"{text}\n")
    sys.stderr.flush()


def shown(path: Path) -> str:
    """A path that is right wherever the user's shell stands."""
    return os.path.abspath(path)  # noqa: PTH100 - links stay as the user named them


@contextmanager
def explained(status: int = 1, folder: Path = Path()) -> Iterator[None]:
    """Exit with only a message where the user can fix the problem. `folder` is being written."""
    try:
        yield
    except Exception as error:
        message = _explanation(error, folder)
        if message is None:
            raise
        say(message)
        sys.exit(status)


def _explanation(error: Exception, folder: Path) -> str | None:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"No space is left for {shown(Path(error.filename or folder))}. {FREE_SPACE}"
    if isinstance(error, OSError) and error.errno in UNUSABLE_PLACE:
        return (
            f"Cannot use {error.filename or shown(folder)}: {error.strerror}.\n"
            "raterflow must be able to write to the study's `output`, and to the cache, which "
            "RATERFLOW_CACHE moves."
        )
    # Stan and libraries report a full disk in many ways, and their files are gone by now.
    for disk in (folder, Path(tempfile.gettempdir())):
        if disk.is_dir() and (free := shutil.disk_usage(disk).free) < NEARLY_FULL_BYTES:
            cause = textwrap.shorten(f"{type(error).__name__}: {error}", 120)
            return (
                f"No space is left for {shown(disk)} beyond {free / 1e6:.0f} MB, which is the "
                f"likely cause of this: {cause}\n{FREE_SPACE}"
            )
    return None


class SnakemakeFilter(logging.Filter):
    """Keeps Snakemake's own account off the terminal where it would bury ours.

    Its log file still gets everything.
    """

    def __init__(self) -> None:
        super().__init__()
        self.terse = False
        self.describe_fit: Callable[[str], str] = str
        self.on_nothing_to_do: Callable[[], None] = lambda: None
        self._running = False
        self._explained = False
        self._submitted: dict[int, str] = {}

    def attach(self) -> None:
        for handler in logging.getLogger("snakemake.logging").handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        details, text = vars(record), str(record.msg)
        event = str(details.get("event"))
        self._running |= event == "workflow_started"
        self._explained |= f"returned non-zero exit status {EXPLAINED}." in text
        if not self._explained and any(sign in text for sign in SIGNS_OF_CTRL_C):
            self._explained = True
            say("Stopped. Finished fits are kept, and the next run carries on from them.")
        if self._explained:
            return False
        if text.startswith("Nothing to be done"):
            self.on_nothing_to_do()
        if not (self.terse and self._running) or record.levelno > logging.INFO:
            return True
        if event == "job_info" and not details["local"] and "key" in details["wildcards"]:
            self._submitted[details["jobid"]] = self.describe_fit(details["wildcards"]["key"])
            say(f"{self._submitted[details['jobid']]}: sent to the cluster")
        elif event == "job_finished" and details.get("job_id") in self._submitted:
            say(f"{self._submitted[details['job_id']]}: back from the cluster")
        return "submitted" in text.lower()


snakemake_filter = SnakemakeFilter()
