"""Everything compiles for an H100, and the main jobs keep their budgets."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from benchmarks import gpu, h100
from benchmarks.totals import totals
from jaxbandit import kernels
from jaxbandit.core import Experiment
from jaxbandit.host.devices import host_jit
from jaxbandit_kernels.forms import in_form
from kernel_calls import KERNELS, KEYS, LARGER_KERNELS
from pairings import PAIRS
from scatters import unordered_scatters

pytestmark = pytest.mark.skipif(not h100.is_available(), reason="needs XLA's GPU compiler")


@pytest.mark.parametrize("name", gpu.ROUNDS)
def test_a_round_keeps_its_budget(name):
    job = gpu.ROUNDS[name]
    found = job.count()
    assert 0 < found.launches <= job.launches
    assert found.waits == 0


@pytest.mark.parametrize("name", gpu.ON_REAL_GRAPHS)
def test_a_job_on_a_real_graph_keeps_its_budget(name, data):
    job = gpu.ON_REAL_GRAPHS[name]
    found = job.count(data)
    assert 100 < found.launches <= job.launches
    assert 5 < found.waits <= job.waits


def test_the_count_follows_the_trips_of_a_loop():
    @host_jit()
    def halve(x):
        return jax.lax.while_loop(lambda x: x.max() > 1, lambda x: x / 2, x)

    few, many = (totals(lambda n=n: halve(np.full(8, 2.0**n, "f"))) for n in (10, 30))
    assert (few.waits, many.waits) == (12, 32)
    assert 2 * 20 <= many.launches - few.launches <= 4 * 20


@pytest.mark.parametrize("name", KERNELS | LARGER_KERNELS)
def test_a_kernel_compiles(name):
    call = (KERNELS | LARGER_KERNELS)[name]
    assert h100.compiled(call, KEYS[0], jnp.full(4, 0.3)).program.static_launches > 0


@pytest.mark.parametrize("name", PAIRS)
def test_a_policy_compiles(name):
    arguments = (PAIRS[name](), KEYS[0], jnp.arange(64), jnp.array([10]))
    with in_form("gpu"):  # that a caller's jit finds this form unaided is held above
        assert not unordered_scatters(jax.jit(Experiment.run).trace(*arguments).jaxpr)
        assert h100.compiled(Experiment.run, *arguments).program.static_launches > 5


@pytest.mark.parametrize("differentiated", [False, True])
def test_a_vmap_of_wide_batches_stays_within_memory(differentiated):
    graph = jb.generators.preferential_attachment(KEYS[0], 100_000, 3).arrays

    def mean(probability, key, graph):
        return kernels.spread(key, graph.with_probabilities(probability), [0], samples=8192).mean

    inner = jax.vmap(jax.grad(mean) if differentiated else mean, (0, None, None))
    arguments = (jnp.linspace(0, 1, 16), jax.random.split(KEYS[0], 8), graph)
    assert h100.compiled(jax.vmap(inner, (None, 0, None)), *arguments).scratch_bytes < 2**33
