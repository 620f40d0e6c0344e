import jax
import jax.numpy as jnp
import numpy as np
import pytest

import exact
from jaxbandit import Graph, kernels

pytestmark = pytest.mark.usefixtures("form")

KEYS = jax.random.split(jax.random.key(0), 40)


def slopes(function, point):
    """Exact, because the spread is linear in each coordinate."""
    return np.array([function(point + step) - function(point) for step in np.eye(len(point))])


@pytest.mark.parametrize("model", ["ic", "lt"])
def test_gradients_match_enumeration_also_at_0_and_1(model):
    rng = np.random.default_rng(0)
    cycles = [(0, 1), (1, 2), (2, 0), (2, 1), (1, 3), (3, 4), (4, 3), (0, 3), (4, 5), (5, 2)]
    graph = Graph.from_edges(cycles)

    @jax.jit
    def gradients(*point):
        def mean(probability, chances, values, key):
            weighted = graph.with_probabilities(probability)
            return kernels.spread(
                key, weighted, chances, model=model, samples=4001, values=values
            ).mean

        return jax.lax.map(lambda key: jax.grad(mean, (0, 1, 2))(*point, key), KEYS)

    def check(probability, chances, values):
        truths = (
            slopes(lambda p: exact.activation(graph, chances, model, p) @ values, probability),
            slopes(lambda q: exact.activation(graph, q, model, probability) @ values, chances),
            exact.activation(graph, chances, model, probability),
        )
        for estimates, truth in zip(gradients(probability, chances, values), truths, strict=True):
            stderr = np.std(estimates, axis=0, ddof=1) / len(KEYS) ** 0.5
            np.testing.assert_array_less(abs(estimates.mean(axis=0) - truth), 5 * stderr + 2e-3)
            assert stderr.max() < 0.05

    for chances in (
        [1.0, 0, 0, 0, 0, 0],
        [0.3, 0, 0.1, 0, 1, 0],
        [0.0] * 6,
        [0.995, 0.2, 0, 0, 0, 0.5],
    ):
        check(
            exact.random_probabilities(rng, graph, model), np.array(chances), rng.uniform(0, 2, 6)
        )
    check(np.asarray(graph.probability, float), np.array([0, 0, 0.5, 0, 0, 0]), np.ones(6))


@pytest.mark.parametrize("model", ["ic", "lt"])
def test_a_certain_path_with_fixed_seeds(model):
    path = Graph.from_edges([(0, 1), (1, 2), (2, 3)], weights=1.0)

    def estimate(probability):
        return kernels.spread(
            KEYS[0], path.with_probabilities(probability), [0], model=model, samples=8192
        )

    gradient = jax.jit(jax.grad(lambda p: estimate(p).mean))
    np.testing.assert_allclose(gradient(path.probability), [3, 2, 1], rtol=0.07)
    assert np.isnan(gradient(jnp.array([1.5, 1, 1]))).all()
    gradient.trace(path.probability).lower(lowering_platforms=("cuda",))


def test_fields_with_no_gradient_give_nan_and_not_zero():
    edge = Graph.from_edges([(0, 1)])
    slope = jax.grad(
        lambda p: kernels.spread(KEYS[0], edge.with_probabilities(p), [0]).activation[1]
    )
    assert np.isnan(slope(0.5))
