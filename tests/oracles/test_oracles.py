"""Every oracle against brute force, networkx and SciPy."""

import functools
import itertools
import math

import jax
import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from jaxbandit import InputError, oracles
from jaxbandit.core import Distributions, Problem

pytestmark = pytest.mark.usefixtures("form")

UNSEEN = 1e12
COMPLETE = list(itertools.combinations("abcde", 2))
# With parallel edges, a dead end, an edge back to the source, and a cycle that no path meets.
ACYCLIC = [(0, 1), (0, 2), (1, 2), (1, 2), (1, 3), (2, 3), (0, 3), (1, 4), (2, 0), (5, 6), (6, 5)]
CYCLIC = [(0, 1), (0, 2), (1, 2), (2, 1), (1, 3), (2, 3), (2, 4), (4, 1)]
BLOCKS = [7, 2, 7, 2, 2, 9, 2]


def is_path(edges):
    def check(arms):
        graph = nx.MultiDiGraph([edges[arm] for arm in arms])
        paths = nx.all_simple_edge_paths(graph, 0, 3) if {0, 3} <= set(graph) else []
        return any(len(path) == len(arms) for path in paths)

    return check


def is_matching(columns, size):
    return lambda arms: (
        len(arms) == len({a // columns for a in arms}) == len({a % columns for a in arms}) == size
    )


def is_tree(arms):
    return len(arms) == 4 and nx.is_tree(nx.Graph([COMPLETE[arm] for arm in arms]))


# The oracle, its number of arms, its offset, and a test of feasibility that does not use it.
LINEAR = {
    "top_k": (oracles.top_k(2), 5, 0, lambda arms: len(arms) == 2),
    "partition": (
        oracles.partition_matroid(BLOCKS, [2, 1, 1]),
        7,
        0,
        lambda arms: sorted(BLOCKS[arm] for arm in arms) == [2, 2, 7, 9],
    ),
    "tree": (oracles.graphic_matroid(COMPLETE), 10, 0, is_tree),
    "acyclic": (oracles.shortest_path(ACYCLIC, 0, 3), 11, -1, is_path(ACYCLIC)),
    "cyclic": (oracles.shortest_path(CYCLIC, 0, 3), 8, -1, is_path(CYCLIC)),
    "square": (oracles.bipartite_matching(3, 3), 9, 0, is_matching(3, 3)),
    "tall": (oracles.bipartite_matching(4, 2), 8, 0, is_matching(2, 2)),
}
TRIALS = 1200


@jax.jit
def _solve(oracle, problem, parameters, keys):
    return jax.vmap(lambda key, one: oracle(key, problem, one, None)[0])(keys, parameters)


def solve(oracle, problem, parameters):
    count = len(jax.tree.leaves(parameters)[0])
    parameters = jax.tree.map(np.float32, parameters)
    return np.asarray(
        _solve(oracle, problem, parameters, jax.random.split(jax.random.key(0), count))
    )


def rows(masks):
    return [tuple(np.flatnonzero(mask).tolist()) for mask in masks]


@functools.cache
def case(name):
    oracle, arms, offset, is_feasible = LINEAR[name]
    every = np.array(list(itertools.product([False, True], repeat=arms)))
    feasible = np.array([bool(chosen) and is_feasible(chosen) for chosen in rows(every)])
    return oracle, Problem(oracle, arms, arms, offset=offset), every, feasible


def hard_weights(arms):
    rng, shape = np.random.default_rng(0), (TRIALS // 4, arms)
    unseen = np.where(rng.random(shape) < 0.3, UNSEEN, rng.random(shape))
    weights = [3 * rng.normal(size=shape), rng.integers(-1, 3, shape), -rng.random(shape), unseen]
    return np.concatenate(weights).astype(np.float32)


def assert_optimal(chosen, weights, actions, offset=0):
    # Float64 would lose too much beside 1e12, and any weight that outweighs the rest ranks alike.
    gains = np.where(weights > 1e6, 1e3, weights.astype(float)) + offset
    assert set(rows(chosen)) <= set(rows(actions))
    np.testing.assert_allclose((gains * chosen).sum(1), (gains @ actions.T).max(1), 0, 2e-5)


@pytest.mark.parametrize("name", LINEAR)
class TestLinear:
    def test_it_lists_and_allows_the_feasible_actions(self, name):
        oracle, problem, every, feasible = case(name)
        assert sorted(rows(oracle.actions(problem))) == sorted(rows(every[feasible]))
        allowed = jax.jit(jax.vmap(lambda action: oracle.allows(problem, action)))(every)
        np.testing.assert_array_equal(allowed, feasible)

    def test_it_is_exact_with_ties_negative_weights_and_unseen_arms(self, name):
        oracle, problem, every, feasible = case(name)
        weights = hard_weights(problem.num_arms)
        assert_optimal(solve(oracle, problem, weights), weights, every[feasible], problem.offset)

    def test_the_largest_floats_give_an_action_and_nan_gives_none(self, name):
        oracle, problem, every, feasible = case(name)
        weights = np.random.default_rng(0).uniform(-3.4e38, 3.4e38, (TRIALS, problem.num_arms))
        weights[range(problem.num_arms), range(problem.num_arms)] = np.nan
        chosen = solve(oracle, problem, weights)
        assert not chosen[: problem.num_arms].any()
        assert set(rows(chosen[problem.num_arms :])) <= set(rows(every[feasible]))

    def test_ties_are_broken_at_random(self, name):
        oracle, problem, every, feasible = case(name)
        chosen = rows(solve(oracle, problem, np.full((TRIALS, problem.num_arms), -problem.offset)))
        share = 1 / feasible.sum()
        counts = np.array([chosen.count(action) for action in rows(every[feasible])])
        assert counts.min() > 0
        if name != "tree":  # Kruskal's method in a random order favours some shapes.
            assert abs(counts - TRIALS * share).max() < 4.5 * math.sqrt(TRIALS * share)


def test_a_large_matching_agrees_with_scipy():
    oracle = oracles.bipartite_matching(12, 15)
    weights = np.random.default_rng(0).normal(size=(50, 12, 15))
    weights[25:] = weights[25:].round()
    chosen = solve(oracle, Problem(oracle, 180, 12), weights.reshape(50, -1))
    for table, mask in zip(weights, chosen, strict=True):
        best = table[linear_sum_assignment(table, maximize=True)].sum()
        assert table.ravel()[mask].sum() == pytest.approx(best, abs=1e-4)


def test_a_large_tree_and_a_long_path_agree_with_networkx():
    edges = list(nx.grid_2d_graph(9, 9).edges)
    weights = np.random.default_rng(0).normal(size=(10, len(edges)))
    tree, path = oracles.graphic_matroid(edges), oracles.shortest_path(edges, (0, 0), (8, 8))
    assert path.max_arms == 16
    trees = solve(tree, Problem(tree, len(edges), 80), weights)
    paths = solve(path, Problem(path, len(edges), 16, offset=-1), weights)
    for weight, in_tree, in_path in zip(weights, trees, paths, strict=True):
        graph = nx.DiGraph()
        for edge, one in zip(edges, weight, strict=True):
            graph.add_edge(*edge, weight=one, cost=1 - one)
        heaviest = nx.maximum_spanning_tree(graph.to_undirected()).size("weight")
        cheapest = nx.bellman_ford_path_length(graph, (0, 0), (8, 8), "cost")
        assert weight[in_tree].sum() == pytest.approx(heaviest, abs=1e-4)
        assert (1 - weight)[in_path].sum() == pytest.approx(cheapest, abs=1e-4)


def test_enumeration_is_exact_over_the_problems_actions_or_its_own():
    _, problem, every, feasible = case("acyclic")
    weights = hard_weights(problem.num_arms)
    assert_optimal(solve(oracles.enumeration(), problem, weights), weights, every[feasible], -1)
    own = oracles.enumeration([[6], [0, 4], [4, 0]])
    assert rows(own.actions(problem)) == [(6,), (0, 4)]
    assert_optimal(solve(own, problem, weights), weights, own.actions(problem), -1)


def plain_greedy(value, items, k):
    chosen = []
    for _ in range(k):
        chosen.append(max(set(range(items)) - set(chosen), key=lambda i: value([*chosen, i])))
    return sorted(chosen)


def test_coverage_is_greedy_and_enumeration_improves_on_it():
    oracle = oracles.greedy_coverage(6, 3, word_of_mouth=0.2)
    problem = Problem(oracle, 24, 24)
    tables = np.random.default_rng(0).random((100, 6, 4))
    greedy, exact = (
        rows(solve(one, problem, tables.reshape(100, -1))[:, ::4])
        for one in (oracle, oracles.enumeration())
    )

    def covered(table, nodes):
        acts = np.where(np.isin(range(6), nodes), 1, 0.2)
        return (1 - (1 - acts[:, None] * table).prod(axis=0)).sum()

    for table, by_greedy, by_trying in zip(tables, greedy, exact, strict=True):
        value = functools.partial(covered, table)
        assert list(by_greedy) == plain_greedy(value, 6, 3)
        assert by_trying == max(itertools.combinations(range(6), 3), key=value)
    assert greedy != exact

    weights = hard_weights(24)[:: TRIALS // 100]
    weights[0, 5], weights[50:70] = np.nan, UNSEEN
    chosen = solve(oracle, problem, weights)
    assert not chosen[0].any()
    assert set(rows(chosen[1:])) <= set(rows(oracle.actions(problem)))
    assert chosen[50:70].any(axis=0).all()


def test_k_max_is_greedy_on_distributions_and_top_k_on_means():
    oracle, support = oracles.GreedyMax(2), np.array([0.1, 0.5, 1.0])
    problem = Problem(oracle, 5, 2)
    cdfs = np.random.default_rng(0).dirichlet([0.5] * 3, (50, 5)).cumsum(axis=2)
    chosen = solve(oracle, problem, Distributions(np.tile(support, (50, 1)), cdfs))

    def expected_maximum(cdf, arms):
        return np.diff(cdf[arms].prod(axis=0), prepend=0) @ support

    for cdf, arms in zip(cdfs, rows(chosen), strict=True):
        assert list(arms) == plain_greedy(functools.partial(expected_maximum, cdf), 5, 2)
    assert rows(solve(oracle, problem, np.array([[0.1, 3, -1, UNSEEN, 2]]))) == [(1, 3)]


@pytest.mark.parametrize(
    ("oracle", "arms"),
    [
        (oracles.top_k(500_000), 1_000_000),
        (oracles.top_k(1), 5000),
        (oracles.partition_matroid(list(range(30)) * 2), 60),
        (oracles.graphic_matroid(list(itertools.combinations(range(12), 2))), 66),
        (oracles.bipartite_matching(10, 10), 100),
        (oracles.shortest_path([(i, i + 1) for i in range(40)] * 2, 0, 40), 80),
        (oracles.greedy_coverage(40, 10), 400),
    ],
)
def test_too_many_actions_are_refused_before_any_is_listed(oracle, arms):
    with pytest.raises(InputError, match="too many actions"):
        oracle.actions(Problem(oracle, arms, arms))


@pytest.mark.parametrize(
    ("constructor", "arguments", "message"),
    [
        (oracles.top_k, [0], "k must be"),
        (oracles.partition_matroid, [[0, 0, 1], 2], "k for block 1"),
        (oracles.partition_matroid, [[0, 0, 1], [1]], "2 blocks"),
        (oracles.partition_matroid, [[[0, 1], [2]]], "block number for each arm"),
        (oracles.graphic_matroid, [[[0, 1], [2, 3]]], "2 separate parts"),
        (oracles.graphic_matroid, [[[0, 1], [1, 1]]], "loop"),
        (oracles.graphic_matroid, [[[0, 1, 0.5]]], "pair of nodes"),
        (oracles.shortest_path, [[["a", "b"]], "b", "a"], "no path"),
        (oracles.shortest_path, [[["a", "b"]], "a", "c"], "target 'c'"),
        (oracles.shortest_path, [list(itertools.permutations(range(12), 2)), 0, 1], "cycles"),
        (oracles.greedy_coverage, [3, 4], "k must be"),
        (oracles.enumeration, [[]], "not empty"),
    ],
)
def test_bad_structure_is_refused(constructor, arguments, message):
    with pytest.raises(InputError, match=message):
        constructor(*arguments)


@pytest.mark.parametrize(
    "oracle",
    [oracles.top_k(6), oracles.bipartite_matching(2, 2), oracles.enumeration([[5]])],
)
def test_an_oracle_for_another_problem_is_refused(oracle):
    with pytest.raises(InputError):
        solve(oracle, Problem(oracles.top_k(1), 5, 1), np.ones((1, 5)))
