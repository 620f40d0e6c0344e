import jax
import networkx as nx
import numpy as np
import pytest

from jaxbandit.graphs import generators
from jaxbandit.host.errors import InputError

pytestmark = pytest.mark.quick

KEY = jax.random.key(0)


def test_star(edges):
    expected = [(0, 1, 0.8), (0, 2, 0.8), (1, 0, 0.8), (2, 0, 0.8)]
    assert edges(generators.star(KEY, 3, weights=0.8)) == expected


@pytest.mark.parametrize(
    ("num_nodes", "lengths"), [(2, [1]), (8, [2, 2, 3]), (10, [3, 3, 3]), (11, [2, 2, 3, 3])]
)
def test_ray(num_nodes, lengths):
    graph = generators.ray(KEY, num_nodes).to_networkx().to_undirected()
    assert nx.is_tree(graph)
    assert max(degree for node, degree in graph.degree if node) <= 2
    graph.remove_node(0)
    assert sorted(map(len, nx.connected_components(graph))) == lengths


def test_bipartite():
    graph = generators.bipartite(KEY, 20, 10, 2)
    assert np.bincount(graph.target).tolist() == [0] * 20 + [2] * 10
    assert graph.source.max() < 20


def test_preferential_attachment():
    graph = generators.preferential_attachment(KEY, 2000, 3)
    assert graph.num_edges == 2 * 3 * 1997
    assert np.bincount(graph.source).max() > 60  # uniform attachment gives about 30


@pytest.mark.parametrize("undirected", [True, False])
def test_stochastic_block_has_its_densities(undirected):
    sizes, density = np.array([300, 100]), np.array([[0.1, 0.02], [0.02 * undirected, 1]])
    graph = generators.stochastic_block(KEY, sizes, density, undirected=undirected)
    found = np.histogram2d(graph.source, graph.target, [[0, 300, 400]] * 2)[0]
    expected = (np.outer(sizes, sizes) - np.diag(sizes)) * density
    assert (abs(found - expected) <= 5 * np.sqrt(2 * expected * (1 - density))).all()


def test_stochastic_block_never_lists_all_pairs():
    graph = generators.stochastic_block(KEY, [300_000], [[1e-7]], undirected=False)
    assert abs(graph.num_edges - 9000) < 5 * 9000**0.5


def test_chung_lu_has_its_exponent():
    source, _ = generators.chung_lu_edges(KEY, 50_000, 1_000_000, exponent=2.5)
    tail = np.sort(np.bincount(source))[-1000:]
    assert 1 + 1 / np.log(tail / tail[0]).mean() == pytest.approx(2.5, abs=0.1)


def test_the_key_alone_decides_the_edges():
    source, target = generators.chung_lu_edges(KEY, 100, 500)
    graph = generators.chung_lu(KEY, 100, 500, weights="trivalency")
    assert set(zip(graph.source.tolist(), graph.target.tolist(), strict=True)) == {
        (u, v) for u, v in zip(source.tolist(), target.tolist(), strict=True) if u != v
    }
    assert (generators.chung_lu_edges(jax.random.key(1), 100, 500)[0] != source).any()


@pytest.mark.parametrize(
    ("generate", "message"),
    [
        (lambda: generators.star(KEY, 10**9), "num_nodes must be"),
        (lambda: generators.star(KEY, 3, weights="wcc"), "did you mean 'wc'"),
        (lambda: generators.bipartite(KEY, 2, 2, 3), "in_degree must be"),
        (lambda: generators.chung_lu(KEY, 9, 9, exponent=2), "above 2"),
        (lambda: generators.stochastic_block(KEY, [2, 2], [[0, 1], [0, 0]]), "symmetric"),
        (lambda: generators.stochastic_block(KEY, [10**6], [[0.5]]), "a graph may have"),
    ],
)
def test_bad_arguments(generate, message):
    with pytest.raises(InputError, match=message):
        generate()
