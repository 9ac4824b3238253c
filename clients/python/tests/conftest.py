import pytest
from rig import Rig


def running(folder, **settings):
    rig = Rig(folder, **settings)
    try:
        rig.wait_until_ready()
        yield rig
    finally:
        rig.close()


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    yield from running(tmp_path_factory.mktemp("rig"))


@pytest.fixture(scope="session")
def patient_rig(tmp_path_factory):
    """Here a new message cancels no draft, so only the claim stands in the way of a stale booking."""
    yield from running(tmp_path_factory.mktemp("rig"), MAX_DISCARDS="0")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
