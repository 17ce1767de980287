import pytest
from report import made_up


@pytest.fixture(scope="session")
def bridged():
    return made_up.case()


@pytest.fixture(scope="session")
def hostile():
    return made_up.hostile()
