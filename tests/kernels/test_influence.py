import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import exact
from jaxbandit import Graph, kernels
from jaxbandit.kernels import BitParallel, Frontier

pytestmark = pytest.mark.usefixtures("form")

KEY = jax.random.key(0)
KERNELS = {
    "independent": BitParallel(8, stratified=False),
    "stratified": BitParallel(8, stratified=True),
    "frontier": Frontier(256, capacity=2**14, block=128),
}
each_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
each_model = pytest.mark.parametrize("model", ["ic", "lt"])

P = 0.5
# Edges, seeds, and the spread under IC and LT when every edge has probability 1/2.
CLOSED_FORMS = [
    ([(0, 1), (1, 2), (2, 3)], [0], 1.875, 1.875),
    ([(0, leaf) for leaf in range(1, 5)], [0], 3, 3),
    ([(0, 1), (0, 2), (1, 3), (1, 4), (2, 5), (2, 6)], [0], 3, 3),
    ([(0, 2), (1, 2)], [0, 1], 2.75, 3),
    ([(0, 1), (0, 2), (1, 3), (2, 3)], [0], 2.4375, 2.5),
    ([(0, 1), (1, 2), (0, 2)], [0], 2.125, 2.25),
    ([(0, 1), (1, 2), (2, 0)], [0], 1.75, 1.75),
    ([(0, 1), (1, 2), (2, 0), (1, 0), (2, 1), (0, 2)], [0], 2.25, 2.5),
    ([(0, 1), (1, 0), (0, 2), (2, 0)], [1], 1.75, 1.75),
]


@pytest.fixture(scope="module")
def tiny():
    return Graph.from_edges(exact.random_edges(np.random.default_rng(0), 6, 12), nodes=range(6))


def assert_within_error(estimate, truth):
    np.testing.assert_array_less(abs(estimate.mean - truth), 4.5 * estimate.stderr + 1e-5)


@each_kernel
@each_model
@pytest.mark.quick
def test_closed_forms(kernel, model):
    edges = [((i, u), (i, v)) for i, case in enumerate(CLOSED_FORMS) for u, v in case[0]]
    graph = Graph.from_edges(edges, weights=P)
    seeds = np.zeros((len(CLOSED_FORMS), graph.num_nodes), bool)
    for i, case in enumerate(CLOSED_FORMS):
        seeds[i, graph.indices([(i, seed) for seed in case[1]])] = True
    estimate = kernels.spread(KEY, graph, seeds, model=model, samples=40_000, kernel=kernel)
    assert_within_error(estimate, np.array([case[2 + (model == "lt")] for case in CLOSED_FORMS]))
    assert estimate.stderr.max() < 0.01  # the two models differ by 0.0625 on the diamond


@each_kernel
@each_model
def test_enumeration_on_random_graphs(kernel, model):
    rng, samples = np.random.default_rng(1), 20_001
    values = rng.uniform(0, 3, 6)
    for trial in range(2):
        graph = Graph.from_edges(exact.random_edges(rng, 6, 12), nodes=range(6))
        for repeat in range(3):
            graph = graph.with_probabilities(exact.random_probabilities(rng, graph, model))
            seeds = rng.integers(0, 7, 2)  # with repeats and padding
            truth = exact.activation(graph, seeds, model)
            key = jax.random.key(3 * trial + repeat)
            estimate = kernels.spread(
                key, graph, seeds, model=model, samples=samples, values=values, kernel=kernel
            )
            assert_within_error(estimate, truth @ values)
            error = np.sqrt(abs(truth * (1 - truth)) / samples)
            np.testing.assert_array_less(abs(estimate.activation - truth), 5 * error + 1e-5)


@each_kernel
@each_model
@pytest.mark.parametrize("samples", [100, 10_000])
def test_intervals_cover_95_percent(tiny, kernel, model, samples):
    if samples == 100 and kernel == KERNELS["stratified"]:
        kernel = None  # the default must not take its error across four words
    graph = tiny.with_probabilities(0.8 * tiny.probability)
    truth = exact.activation(graph, [0, 1], model).sum()

    def estimate(key):
        seeds = jnp.array([0, 1])
        return kernels.spread(key, graph, seeds, model=model, samples=samples, kernel=kernel)[:2]

    mean, stderr = jax.lax.map(estimate, jax.random.split(KEY, 1000))
    assert 0.93 <= np.mean(abs(mean - truth) <= 1.96 * stderr) <= 0.97


@each_kernel
@each_model
def test_hubs_of_every_size_match_networkx(kernel, model):
    """Certain edges make the answer a plain search, through lists of every length."""
    rng = np.random.default_rng(2)
    hubs = np.repeat(np.arange(8), [900, 400, 257, 256, 90, 17, 16, 3])
    spokes = np.column_stack([rng.integers(8, 1500, len(hubs)), hubs])
    graph = Graph.from_edges(np.vstack([spokes, spokes[:, ::-1], rng.integers(0, 1500, (2500, 2))]))
    source, target = np.asarray(graph.source), np.asarray(graph.target)
    live = rng.random(graph.num_edges) < 0.3
    if model == "lt":
        order = rng.permutation(graph.num_edges)
        live = np.isin(
            np.arange(graph.num_edges), order[np.unique(target[order], return_index=True)[1]]
        )
    reference = nx.DiGraph(list(zip(source[live], target[live], strict=True)))
    reached = sorted({0, 1} | nx.descendants(reference, 0) | nx.descendants(reference, 1))
    if isinstance(kernel, Frontier):
        kernel = Frontier(4, 2**15, 128)
    estimate = kernels.spread(
        KEY, graph.with_probabilities(live), [0, 1], model=model, samples=64, kernel=kernel
    )
    assert len(reached) > 100
    assert np.flatnonzero(estimate.activation).tolist() == reached
    assert (estimate.mean, estimate.stderr) == (len(reached), 0)


@each_model
def test_a_hub_that_the_frontier_cuts_into_pieces(model):
    leaves, samples = 5003, 256
    edges = [(hub, 3 + leaf) for hub in (1, 2) for leaf in range(leaves)] + [(0, 1), (1, 2)]
    chance = np.random.default_rng(0).choice([0, 0.1, 0.5], leaves)
    graph = Graph.from_edges(edges, weights=np.r_[chance, chance[::-1], 1, 1])
    estimate = kernels.spread(
        KEY, graph, [0], model=model, samples=samples, kernel=Frontier(32, 2**18)
    )
    truth = chance + chance[::-1] * (1 - chance if model == "ic" else 1)
    assert_within_error(estimate, 3 + truth.sum())
    margin = 5.5 * np.sqrt(truth * (1 - truth) / samples) + 1e-6
    np.testing.assert_array_less(abs(estimate.activation[3:] - truth), margin)


@each_kernel
def test_probabilities_reversed_inside_jit(kernel):
    leaves = 60
    probability = np.geomspace(0.9, 1e-3, leaves)
    graph = Graph.from_edges([(0, leaf + 1) for leaf in range(leaves)], weights=probability)

    @jax.jit
    def reversed_spread(graph):
        graph = graph.with_probabilities(graph.probability[::-1])
        return kernels.spread(KEY, graph, jnp.array([0]), samples=50_000, kernel=kernel)

    activation, truth = reversed_spread(graph).activation[1:], probability[::-1]
    np.testing.assert_array_less(
        abs(activation - truth), 4.5 * np.sqrt(truth * (1 - truth) / 50_000)
    )


@each_kernel
def test_tiny_probabilities_are_not_rounded_away(kernel):
    leaves, p = 20_000, 2e-6
    graph = Graph.from_edges(
        np.column_stack([np.zeros(leaves, int), 1 + np.arange(leaves)]), weights=p
    )
    estimate = kernels.spread(KEY, graph, [0], samples=20_000, kernel=kernel)
    assert_within_error(estimate, 1 + leaves * p)
    assert estimate.stderr < 0.002


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (BitParallel(1, True), BitParallel(16, True)),
        (BitParallel(2, False), BitParallel(8, False)),
        (Frontier(7, 2**9, 32), Frontier(512, 2**14, 256)),
    ],
)
def test_batch_sizes_do_not_change_the_answer(tiny, one, other):
    first, second = (kernels.spread(KEY, tiny, [0], samples=3001, kernel=k) for k in (one, other))
    np.testing.assert_array_equal(first.activation, second.activation)
    assert float(first.stderr) == pytest.approx(float(second.stderr), rel=1e-5)


@each_kernel
@each_model
def test_seed_sets_share_their_samples(tiny, kernel, model):
    sets = jnp.array([[0, 6], [0, 1], [1, 0]])
    estimate = kernels.spread(KEY, tiny, sets, model=model, samples=64, kernel=kernel)
    assert (estimate.activation[1] >= estimate.activation[0]).all()
    np.testing.assert_array_equal(estimate.activation[1], estimate.activation[2])


@each_model
def test_chances_of_being_a_seed(tiny, model):
    chances = np.array([0.3, 0, 1, 0.05, 0.5, 0])
    estimate = kernels.spread(KEY, tiny, chances, model=model, samples=30_000)
    assert_within_error(estimate, exact.activation(tiny, chances, model).sum())


@each_kernel
def test_works_in_vmap_and_scan_and_compiles_once(tiny, kernel):
    traces = []

    @jax.jit
    def both_ways(graph, probabilities):
        traces.append(1)

        def mean(probability):
            weighted = graph.with_probabilities(probability)
            return kernels.spread(KEY, weighted, jnp.array([0]), samples=4096, kernel=kernel).mean

        return jax.vmap(mean)(probabilities), jax.lax.map(mean, probabilities)

    rng = np.random.default_rng(3)
    for _ in range(2):
        probabilities = rng.random((3, tiny.num_edges))
        mapped, scanned = both_ways(tiny, probabilities)
        np.testing.assert_allclose(mapped, scanned, rtol=1e-6)
        truth = [exact.activation(tiny, [0], "ic", p).sum() for p in probabilities]
        np.testing.assert_allclose(mapped, truth, atol=4 * 2.5 / 64)
    assert len(traces) == 1


def test_impossible_input_gives_nan():
    graph = Graph.from_edges([(0, 2), (1, 2)], weights=0.5)

    def mean(probability, seed=0, model="ic"):
        weighted = graph.with_probabilities(jnp.array(probability))
        return kernels.spread(KEY, weighted, [seed], model=model, samples=32).mean

    for bad in (1.5, -0.1, np.nan):
        assert np.isnan(mean([bad, 0.5]))
    assert np.isnan([mean([0.5, 0.5], seed=-1), mean([0.5, 0.5], seed=4)]).all()
    assert np.isnan([mean([0.6, 0.5], model="lt"), mean([1.0, 1.0], model="lt")]).all()
    assert np.isfinite([mean([0.6, 0.5]), mean([0.500001, 0.500001], model="lt")]).all()


def test_an_overflow_is_seen(tiny):
    estimate = kernels.spread(KEY, tiny, [0, 1], samples=256, kernel=Frontier(256, 600, 32))
    assert estimate.overflowed
    assert np.isnan(estimate.mean)
