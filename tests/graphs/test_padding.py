import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit import Graph, InputError, kernels
from jaxbandit.graphs.padding import LARGE, Size, class_of

KEY = jax.random.key(0)
# A hub with relays, no edges at all, and the most nodes with fewer than the most edges.
GRAPHS = [
    Graph.from_edges([(0, i) for i in range(1, 150)] + [(i, i // 2) for i in range(2, 150)]),
    Graph.from_edges([], nodes=range(3)),
    Graph.from_edges(np.random.default_rng(0).integers(0, 12, (40, 2)), nodes=range(12)),
    Graph.from_edges([(0, 1), (1, 2)], nodes=range(160), weights=0.5),
]


def every_kernel(graph, model):
    seeds = jnp.array([0, 2, graph.node_count])
    queue, one = kernels.Frontier(32, 2**13, 64), kernels.cascade(KEY, graph, seeds, model=model)
    sets = kernels.reverse_sets(KEY, graph, 64, model=model).sets
    return {
        "swept": kernels.spread(KEY, graph, seeds, model=model, samples=2048).activation,
        "searched": kernels.spread(KEY, graph, seeds, model=model, samples=32, kernel=queue).mean,
        "time": jnp.where(one.active, one.time, -1),
        "parent": jnp.where(one.parent < graph.num_nodes, one.parent, -1),
        "live": one.live,
        "sets": sets.bits,
        "discount": kernels.greedy(kernels.DegreeDiscount(graph.arrays), 3).chosen,
    }


@pytest.mark.parametrize(
    ("form", "model", "i"), [("cpu", "ic", 0), ("gpu", "lt", 2)], indirect=["form"]
)
def test_a_stack_gives_each_graphs_own_draws(form, model, i):
    stack = jb.stack_graphs(GRAPHS)
    together = jax.jit(jax.vmap(lambda graph: every_kernel(graph, model)))(stack)
    for name, alone in jax.jit(every_kernel, static_argnums=1)(GRAPHS[i], model).items():
        own = together[name][i]
        np.testing.assert_allclose(own[: len(alone)] if alone.ndim else own, alone, 1e-6)
    assert together["searched"][1] == 2
    assert not (together["swept"] * ~stack.is_node).any()
    assert not (together["live"] & ~stack.is_edge).any()
    assert sorted(together["discount"][1].tolist()) == [0, 1, 2]


def test_padding_has_no_probability_no_value_and_no_gradient():
    def reach(probability, chances, graph):
        graph = graph.with_probabilities(probability)
        return kernels.spread(KEY, graph, chances, values=jnp.ones(graph.num_nodes)).mean

    stack = jb.stack_graphs([Graph.from_edges([(0, 1)]), GRAPHS[2]])
    given = (jnp.ones(stack.num_edges), jnp.full(stack.num_nodes, 0.5), stack)
    value, (edges, seeds) = jax.vmap(jax.value_and_grad(reach, (0, 1)), (None, None, 0))(*given)
    assert value[0] == pytest.approx(1.25, abs=0.1)
    np.testing.assert_allclose(edges[0], [0.25] + [0] * (stack.num_edges - 1), atol=0.06)
    np.testing.assert_allclose(seeds[0], [1.5, 0.5] + [0] * 10, atol=0.15)
    assert not edges[0, 1:].any()
    assert not seeds[0, 2:].any()


@pytest.mark.quick
def test_a_stack_has_the_true_counts_and_can_be_given_its_shapes():
    stack = jb.stack_graphs(GRAPHS[1:3], num_nodes=200, num_edges=400)
    assert (stack.node_count.tolist(), stack.edge_count[0]) == ([3, 12], 0)
    assert stack.source.shape == stack.is_edge.shape == (2, 400)
    other = jb.stack_graphs(GRAPHS[::3], num_nodes=200, num_edges=400)
    assert jax.tree.structure(other) == jax.tree.structure(stack)
    assert list(map(jnp.shape, jax.tree.leaves(other))) == list(
        map(jnp.shape, jax.tree.leaves(stack))
    )
    assert (GRAPHS[2].num_nodes, GRAPHS[2].source.shape) == (12, (stack.edge_count[1],))
    with pytest.raises(InputError, match="num_nodes must be a whole number from 12"):
        jb.stack_graphs(GRAPHS[1:3], num_nodes=5)
    for wrong in ([], GRAPHS[0], [stack], [(0, 1)]):
        with pytest.raises(InputError, match="a list of one or more"):
            jb.stack_graphs(wrong)
    with pytest.raises(InputError, match="give the list of graphs"):
        jb.maximize_influence(KEY, stack, 1)


def test_a_large_graph_is_padded_by_at_most_a_quarter():
    for shape in np.random.default_rng(0).integers(LARGE, (10**7, 10**8), (200, 2)).tolist():
        ratios = np.divide(class_of(Size(*shape)), shape)
        assert ((ratios >= 1) & (ratios <= 1.25)).all()
