import pytest
from report import made_up, why


@pytest.fixture(scope="session")
def bridged():
    return made_up.case()


@pytest.fixture(scope="session")
def hostile():
    return why.explained(made_up.hostile(), made_up.HOSTILE[:2])


@pytest.fixture(scope="session")
def bridged_and_explained(bridged):
    return why.explained(bridged)
