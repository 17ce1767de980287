from pathlib import Path

import pytest

from raterflow.toolchain.compile import executable_for


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def executable():
    """The compiled stan/ordinal.stan, from the per-user cache."""
    return executable_for("ordinal", print)
