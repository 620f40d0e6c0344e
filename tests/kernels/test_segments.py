import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxbandit import Graph
from jaxbandit_kernels import segments

pytestmark = pytest.mark.usefixtures("form")

PLAIN = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}
NEUTRAL = {"add": 0, "multiply": 1, "min": np.inf, "max": -np.inf}


def plain(operation, values, group, count):
    result = np.full((count + 1, *values.shape[1:]), NEUTRAL[operation], float)
    PLAIN[operation].at(result, group, values)
    return result[:-1]


@pytest.mark.parametrize(
    ("operation", "length", "count"),
    [
        *((operation, 5000, 40) for operation in PLAIN),
        ("add", 0, 3),
        ("add", 15, 2000),
        ("add", 70_000, 300),
        ("min", 9, 4),
    ],
)
def test_groups_of_every_length_match_numpy(operation, length, count):
    reduce = jax.jit(lambda *given: segments.reduce_by(operation, *given, count))
    for seed in range(10):
        rng = np.random.default_rng(seed)
        # Some groups are empty, some take nearly all, and the last one is dropped.
        group = rng.choice(count + 1, length, p=rng.dirichlet(np.full(count + 1, 2 / count)))
        values = rng.uniform(0.999, 1.001, (length, 2)).astype("f")
        expected = plain(operation, values, group, count)
        np.testing.assert_allclose(reduce(values, group), expected, rtol=2e-5)
        counts = segments.count_by(jnp.asarray(group), count)
        np.testing.assert_array_equal(counts, np.bincount(group, minlength=count + 1)[:-1])


@pytest.mark.quick
@pytest.mark.parametrize("largest", [15, 16, 17, 256, 257, 4200])
def test_a_hub_at_each_boundary_between_levels(largest):
    rng = np.random.default_rng(largest)
    degrees = np.append(rng.integers(0, min(largest, 40), 30), largest)
    target = np.repeat(rng.permutation(31), degrees)
    edges = np.column_stack([31 + np.concatenate([np.arange(d) for d in degrees]), target])
    graph = Graph.from_edges(edges)
    values = rng.integers(1, 1000, graph.num_edges, np.int32)
    found = jax.jit(segments.by_target)(graph.arrays, values)
    np.testing.assert_array_equal(found, np.bincount(graph.target, values, graph.num_nodes))


def test_a_long_float_sum_does_not_stall():
    group = np.repeat([0, 2], [1_000_000, 5])
    sums = jax.jit(segments.long_sums, static_argnums=2)(np.full(len(group), 0.1, "f"), group, 3)
    np.testing.assert_allclose(sums, [100_000, 0, 0.5], rtol=2e-5)
