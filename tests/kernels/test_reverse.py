import jax
import jax.numpy as jnp
import numpy as np
import pytest

import exact
from jaxbandit import Graph, kernels

pytestmark = pytest.mark.usefixtures("form")

KEY, SAMPLES = jax.random.key(0), 30_001
each_kernel = pytest.mark.parametrize(
    "kernel", [None, kernels.Frontier(4096, 2**15, 128)], ids=["bitparallel", "frontier"]
)


def assert_share(counts, truth):
    margin = 4.5 * np.sqrt(abs(truth * (1 - truth)) / SAMPLES) + 1e-6
    np.testing.assert_array_less(abs(counts / SAMPLES - truth), margin)


@each_kernel
@pytest.mark.parametrize("model", ["ic", "lt"])
def test_seeds_meet_sets_in_proportion_to_their_spread(kernel, model):
    rng = np.random.default_rng(0)
    graph = Graph.from_edges(exact.random_edges(rng, 6, 12), nodes=range(6))
    choices = np.array([[0, 6], [1, 2], [3, 5], [4, 6]])
    for values in ([1.0] * 6, [0, 3, 0.5, 0, 1, 2], [5, 0, 0, 0, 0, 0.1]):
        graph = graph.with_probabilities(exact.random_probabilities(rng, graph, model))
        pool = kernels.reverse_sets(KEY, graph, SAMPLES, model=model, values=values, kernel=kernel)
        truth = np.array([exact.activation(graph, seeds, model) @ values for seeds in choices])
        assert pool.valid
        assert_share(kernels.coverage(pool.sets, choices), truth / sum(values))


@each_kernel
def test_an_lt_set_holds_one_parent_at_most(kernel):
    graph = Graph.from_edges([(0, 2, 0.2), (1, 2, 0.5)])
    pool = kernels.reverse_sets(KEY, graph, SAMPLES, model="lt", values=[0, 0, 1], kernel=kernel)
    assert_share(
        kernels.coverage(pool.sets, [[0, 3], [1, 3], [0, 1], [2, 3]]), np.array([0.2, 0.5, 0.7, 1])
    )


@each_kernel
def test_maps_over_probabilities_flags_bad_ones_and_lowers_for_cuda(kernel):
    graph = Graph.from_edges([(0, 2), (0, 3), (1, 2), (1, 3)])

    @jax.jit
    @jax.vmap
    def best(probability):
        pool = kernels.reverse_sets(KEY, graph.with_probabilities(probability), 512, kernel=kernel)
        return kernels.greedy(pool.sets, 1).chosen[0], pool.valid

    probabilities = jnp.array([[0.9, 0.9, 0.1, 0.1], [0.1, 0.1, 0.9, 0.9], [2, 0, 0, 0]])
    chosen, valid = best(probabilities)
    assert (chosen[:2].tolist(), valid.tolist()) == ([0, 1], [True, True, False])
    best.trace(probabilities).lower(lowering_platforms=("cuda",))
