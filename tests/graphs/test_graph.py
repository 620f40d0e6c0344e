import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from jaxbandit.graphs.graph import Graph
from jaxbandit.host.errors import InputError

pytestmark = pytest.mark.quick


def test_cleaning(edges):
    graph = Graph.from_edges([(5, 1), (9, 9), (5, 1), (2, 1)], nodes=[0], undirected=True)
    assert graph.labels.tolist() == [0, 1, 2, 5, 9]
    assert edges(graph) == [(5, 1, 0.5), (2, 1, 0.5), (1, 5, 1), (1, 2, 1)]
    assert (graph.about.provenance.loops_dropped, graph.about.provenance.repeats_merged) == (1, 2)


def test_a_graph_may_lack_edges():
    graph = Graph.from_edges([], nodes=["a", "b"])
    assert (graph.num_nodes, graph.num_edges) == (2, 0)


def test_a_frames_columns_are_found_by_name(edges):
    frame = pd.DataFrame({"weight": [0.5], "Target": ["a"], "Source": ["b"]})
    assert edges(Graph.from_edges(frame)) == [("b", "a", 0.5)]


def test_weights_may_be_an_array(edges):
    assert edges(Graph.from_edges([(1, 1), (1, 2)], weights=[0.1, 0.2])) == [(1, 2, 0.2)]
    assert edges(Graph.from_scipy(np.array([[0, 7], [0, 0]]), weights=[0.2])) == [(0, 1, 0.2)]


def test_top_degree_breaks_ties_in_numeric_order():
    graph = Graph.from_edges([("10", "007"), ("9", "007"), ("30", "9"), ("30", "10")])
    assert graph.top_degree(3) == ["30", "9", "10"]


def test_with_weights(edges):
    graph = Graph.from_edges([("a", "c"), ("b", "c")], weights=0.1)
    assert edges(graph.with_weights("wc")) == [("a", "c", 0.5), ("b", "c", 0.5)]
    assert graph.with_weights(0.25).about.provenance.weights == "0.25 on every edge"
    assert edges(graph.with_weights([0, 1])) == [("a", "c", 0), ("b", "c", 1)]
    assert graph.with_weights("uniform", jax.random.key(0)).probability.max() < 0.1
    for rule, message in [("uniform", "key"), ("p", "unknown"), ([0, 2], "'b' -> 'c'"), (2, "lie")]:
        with pytest.raises(InputError, match=message):
            graph.with_weights(rule)


def test_networkx_round_trip(edges):
    graph = Graph.from_edges([((0, 1), "b", 0.5), ("b", (0, 1), 0.25)], nodes=[3])
    exported = graph.to_networkx()
    assert type(exported) is nx.DiGraph
    assert exported.edges[(0, 1), "b"] == {"probability": 0.5}
    assert edges(Graph.from_networkx(exported)) == edges(graph)
    assert 3 in exported
    parallel = Graph.from_edges([(1, 2), (1, 2)], keep_parallel=True)
    assert parallel.to_networkx().number_of_edges() == 2
