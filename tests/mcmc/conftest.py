import jax
import pytest


@pytest.fixture(autouse=True)
def enable_float64():
    with jax.enable_x64(True):
        yield
