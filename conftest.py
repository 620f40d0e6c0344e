"""Every test compiles and computes as users do. ``-m quick`` chooses those of ``make test``."""

import gc
import os
from pathlib import Path

import jax
import pytest

from jaxbandit_kernels.forms import in_form

jax.config.update("jax_numpy_rank_promotion", "raise")
# Pytest's deep stacks would go into every compiled step, and JAX's caches slow each collection.
jax.config.update("jax_traceback_in_locations_limit", 0)
gc.set_threshold(100_000, 50, 100)


@pytest.fixture(params=["cpu", "gpu"])
def form(request):
    """Run the test in each form of the kernels, whatever the platform."""
    with in_form(request.param):
        yield request.param


@pytest.fixture(autouse=True)
def room_to_compile():
    """Each compiled kernel maps memory, and Linux ends a process at 65,530 mappings."""
    mappings = Path("/proc/self/maps")
    if mappings.exists() and mappings.read_bytes().count(b"\n") > 35_000:
        jax.clear_caches()


@pytest.fixture(scope="session")
def data():
    """The folder of real graphs and set systems."""
    if "JAXBANDIT_DATA" not in os.environ:
        pytest.skip("JAXBANDIT_DATA is not set")
    return Path(os.environ["JAXBANDIT_DATA"])
