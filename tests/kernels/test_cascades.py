import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import exact
from jaxbandit import Graph, kernels

pytestmark = pytest.mark.usefixtures("form")

KEYS = jax.random.split(jax.random.key(0), 20_000)


def draw(graph, seeds, model="ic", keys=KEYS):
    return jax.device_get(
        jax.vmap(lambda key: kernels.cascade(key, graph, seeds, model=model))(keys)
    )


@pytest.mark.parametrize("model", ["ic", "lt"])
def test_cascades_follow_the_model(model):
    rng = np.random.default_rng(0)
    graph = Graph.from_edges(exact.random_edges(rng, 6, 12), nodes=range(6))
    graph = graph.with_probabilities(exact.random_probabilities(rng, graph, model))
    drawn = draw(graph, jnp.array([0, 6]), model)
    margin = 4.5 * 0.5 / len(KEYS) ** 0.5
    np.testing.assert_allclose(
        drawn.active.mean(0), exact.activation(graph, [0], model), atol=margin
    )
    np.testing.assert_allclose(drawn.live.mean(0), graph.probability, atol=margin)
    sizes = drawn.active.sum(axis=1)
    assert abs(np.corrcoef(sizes[:-1], sizes[1:])[0, 1]) < 2 * margin

    ends = np.column_stack([graph.source, graph.target])
    for time, parent, live in zip(drawn.time[:200], drawn.parent, drawn.live, strict=False):
        reference = nx.empty_graph(6, nx.DiGraph)
        reference.add_edges_from(ends[live].tolist())
        distance = nx.single_source_shortest_path_length(reference, 0)
        assert time.tolist() == [distance.get(node, 7) for node in range(6)]
        for node in range(6):
            if 0 < time[node] < 7:
                assert reference.has_edge(parent[node], node)
                assert time[parent[node]] == time[node] - 1
            else:
                assert parent[node] == 6
        assert model == "ic" or max(dict(reference.in_degree).values()) <= 1


def test_parents_that_arrive_together_share_the_credit():
    graph = Graph.from_edges([(0, 3), (1, 3), (2, 3)], weights=1.0)
    shares = np.bincount(draw(graph, jnp.array([0, 1, 2])).parent[:, 3]) / len(KEYS)
    np.testing.assert_allclose(shares, 1 / 3, atol=4 * (2 / 9 / len(KEYS)) ** 0.5)


def test_there_is_no_depth_cap():
    path = Graph.from_edges([(i, i + 1) for i in range(1999)], weights=1.0)
    assert kernels.cascade(KEYS[0], path, [0]).time.tolist() == list(range(2000))


def test_no_edges_random_seeds_and_invalid_input():
    empty = Graph.from_edges([], nodes=range(3))
    np.testing.assert_allclose(
        draw(empty, jnp.array([0, 0.25, 1])).active.mean(0), [0, 0.25, 1], atol=0.015
    )
    graph = Graph.from_edges([(0, 1)], weights=0.5)
    assert kernels.cascade(KEYS[0], graph, [0]).valid
    assert not kernels.cascade(KEYS[0], graph.with_probabilities(2), [0]).valid
    assert not kernels.cascade(KEYS[0], graph, [-1]).valid


@pytest.mark.parametrize("model", ["ic", "lt"])
def test_mapped_cascades_are_those_that_each_key_gives_alone(model):
    edges = np.random.default_rng(0).integers(0, 200, (900, 2))
    graph, keys = (
        Graph.from_edges(edges, nodes=range(200)),
        jax.random.split(jax.random.key(0), 300),
    )

    def draw(key, scale, seed):
        weighted = graph.with_probabilities(scale * graph.probability)
        return kernels.cascade(key, weighted, jnp.array([0, 1, seed]), model=model)

    given = (keys, jnp.linspace(0.5, 1, 300), jnp.arange(300) % 201)
    mapped, alone = jax.vmap(draw)(*given), jax.lax.map(lambda own: draw(*own), given)
    assert alone.time[alone.active].max() > 8
    jax.tree.map(np.testing.assert_array_equal, mapped, alone)
