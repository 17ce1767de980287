import pytest
from workflow.harness import Study, copy_checkout


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A copy of the source, so that editing it while the tests run outdates no study."""
    return copy_checkout(tmp_path_factory.mktemp("checkout"))


@pytest.fixture(scope="session")
def finished(tmp_path_factory, checkout, executable):
    """A study that has been run once. Tests change only copies of it."""
    study = Study.create(tmp_path_factory.mktemp("finished") / "my study", checkout)
    study.said = study.run("--cores", "2").succeeded()
    return study


@pytest.fixture
def study(finished, tmp_path):
    return finished.copy_to(tmp_path / "moved study")


@pytest.fixture
def new_study(checkout, tmp_path):
    """A study that has never been run, with an empty cache and nothing to install from."""
    study = Study.create(tmp_path / "new study", checkout)
    study.variables = {
        "RATERFLOW_CACHE": str(tmp_path / "cache"),
        "RATERFLOW_CHANNEL": (tmp_path / "no-channel").as_uri(),
        "CMDSTAN": "",
    }
    return study
