import jax
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=5, help="how many studies to kill and resume")
    parser.addoption("--long", action="store_true", help="also run the tests marked `long`")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("pass --long")
