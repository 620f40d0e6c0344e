import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxbandit import Graph, kernels
from jaxbandit.kernels import ListedSets, MatrixSets, PackedSets

pytestmark = pytest.mark.usefixtures("form")

SETS, ELEMENTS = 9, 320


def listed(covers, weights):
    """Padded to one length, so that every instance shares compiled code."""
    owner, element = np.divmod(np.arange(covers.size), covers.shape[1])
    owner = np.where(covers.ravel() > 0, owner, len(covers))
    probability = None if covers.dtype == bool else covers.ravel()
    return ListedSets.from_pairs(
        owner, element, *covers.shape, weights=weights, probability=probability
    )


def packed(covers, weights):
    return PackedSets(np.packbits(covers, axis=1, bitorder="little").view(np.uint32))


CASES = [
    (layout, kind)
    for layout in (MatrixSets, listed)
    for kind in ("plain", "weighted", "probabilistic")
]
each_case = pytest.mark.parametrize(("layout", "kind"), [*CASES, (packed, "plain")])


def instance(seed, kind):
    rng = np.random.default_rng(seed)
    covers = rng.random((SETS, ELEMENTS)) < rng.permutation(np.geomspace(0.02, 0.9, SETS))[:, None]
    if kind == "probabilistic":
        covers = (covers * rng.random(covers.shape)).astype("f")
    return covers, None if kind == "plain" else rng.random(ELEMENTS).astype("f")


def value(covers, weights, chosen):
    covered = 1 - np.prod(1.0 - covers[sorted(set(chosen) - {SETS})], axis=0)
    return covered.sum() if weights is None else covered @ weights


def plain_greedy(covers, weights, k):
    chosen = []
    for _ in range(k):
        rest = [s for s in range(SETS) if s not in chosen]
        chosen.append(max(rest, key=lambda s: value(covers, weights, [*chosen, s])))
    return chosen


@each_case
def test_many_choices_at_once_with_repeats_and_padding(layout, kind):
    covers, weights = instance(0, kind)
    choices = np.random.default_rng(1).integers(0, SETS + 1, (5, 10, 3))
    expected = [[value(covers, weights, one) for one in row] for row in choices]
    np.testing.assert_allclose(
        kernels.coverage(layout(covers, weights), choices), expected, rtol=1e-5
    )


@each_case
def test_eager_lazy_and_mapped_greedy_equal_a_plain_one(layout, kind):
    instances = [instance(seed, kind) for seed in range(6)]
    expected = [plain_greedy(*one, 6) for one in instances]
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *(layout(*one) for one in instances))
    assert jax.vmap(lambda sets: kernels.greedy(sets, 6))(stacked).chosen.tolist() == expected
    for one, chosen in zip(instances, expected, strict=True):
        lazy = kernels.greedy(layout(*one), 6, lazy=True)
        assert lazy.chosen.tolist() == chosen
        np.testing.assert_allclose(lazy.gains.sum(), value(*one, chosen), rtol=1e-5)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_budget_is_kept_and_the_guarantee_holds(lazy):
    rng = np.random.default_rng(0)
    subsets = [list(c) for k in range(1, SETS + 1) for c in itertools.combinations(range(SETS), k)]
    for seed in range(20):
        covers, costs, allowed = (
            instance(seed, "plain")[0],
            rng.integers(1, 8, SETS),
            rng.random(SETS) < 0.8,
        )
        picks = kernels.greedy(
            MatrixSets(covers), SETS, costs=costs, budget=9, allowed=allowed, lazy=lazy
        )
        chosen = [s for s in picks.chosen.tolist() if s < SETS]
        best = max(
            value(covers, None, s) for s in subsets if costs[s].sum() <= 9 and allowed[s].all()
        )
        assert costs[chosen].sum() <= 9
        assert allowed[chosen].all()
        assert picks.gains.sum() == value(covers, None, chosen) >= 0.5 * (1 - 1 / np.e) * best


def test_one_dear_set_beats_a_cheap_start():
    covers = np.array([[1] + [0] * 9, [0] + [1] * 9], bool)
    picks = kernels.greedy(MatrixSets(covers), 2, costs=jnp.array([0.1, 1.0]), budget=1.0)
    assert (picks.chosen.tolist(), picks.gains.tolist()) == ([1, 2], [9, 0])


def test_a_key_breaks_ties_at_random():
    def first(key):
        return kernels.greedy(MatrixSets(jnp.eye(4, dtype=bool)), 1, key=key).chosen[0]

    shares = np.bincount(jax.vmap(first)(jax.random.split(jax.random.key(0), 4000))) / 4000
    np.testing.assert_allclose(shares, 0.25, atol=4 * (3 / 16 / 4000) ** 0.5)


def test_a_set_of_millions_of_weights_sums_right():
    size = 2_000_000
    sets = ListedSets(jnp.array([0, size]), jnp.arange(size), jnp.full(size, 0.1))
    np.testing.assert_allclose(
        [sets.gains(sets.empty())[0], kernels.coverage(sets, [0])], size / 10, rtol=1e-4
    )


@pytest.mark.parametrize("layout", [MatrixSets, listed, packed])
@pytest.mark.parametrize("lazy", [False, True])
def test_lowers_for_cuda(layout, lazy):
    run = jax.jit(lambda sets: kernels.coverage(sets, kernels.greedy(sets, 3, lazy=lazy).chosen))
    assert (
        "while"
        in run.trace(layout(*instance(0, "plain"))).lower(lowering_platforms=("cuda",)).as_text()
    )


def test_degree_discount_in_both_forms():
    star = Graph.from_edges([(0, leaf) for leaf in range(1, 11)], undirected=True, weights=0.1)
    seeded = jnp.isin(jnp.arange(11), jnp.array([1, 2]))
    papers = kernels.DegreeDiscount(star, shared_probability=jnp.float32(0.1))
    np.testing.assert_allclose(papers.gains(seeded)[0], 4.4, rtol=1e-6)
    np.testing.assert_allclose(kernels.DegreeDiscount(star).gains(seeded)[0], 0.81 * 1.8, rtol=1e-6)


def test_a_member_that_never_covers_still_has_its_gradient():
    def value(probability):
        sets = ListedSets.from_pairs([0, 1], [0, 0], 2, 1, probability=probability)
        return kernels.coverage(sets, jnp.array([0, 1]))

    np.testing.assert_allclose(jax.grad(value)(jnp.array([0, 0.5])), [0.5, 1])
