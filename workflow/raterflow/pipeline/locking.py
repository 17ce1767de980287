"""One run at a time in an output folder."""

import fcntl
from typing import IO

from raterflow.errors import UserError
from raterflow.pipeline.console import shown
from raterflow.pipeline.layout import Output


def lock(output: Output) -> IO[bytes]:
    """Held until the returned file is closed. The system frees it if this process is killed."""
    output.work.mkdir(parents=True, exist_ok=True)
    file = (output.work / "lock").open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise UserError(
            f"Another run is writing to {shown(output.folder)}. Wait for it to end, or stop it."
        ) from None
    except OSError:
        pass  # Some cluster file systems have no locks. Every write is atomic even so.
    return file
