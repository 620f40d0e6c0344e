"""The methods that see only sets and their values."""

import itertools

import jax
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit import samples

pytestmark = pytest.mark.quick

KEY = jax.random.key(0)
WEIGHTS = np.arange(1, 11)
FEASIBLE = np.array([row for row in itertools.product([False, True], repeat=10) if sum(row) <= 3])


def test_a_modular_function_is_maximized_exactly():
    best = samples.maximize_with_curvature(KEY, FEASIBLE, FEASIBLE @ WEIGHTS, 3, 0)
    assert best.contributions == pytest.approx(WEIGHTS)
    assert (best.chosen, best.floor, best.ratio) == ([9, 8, 7], pytest.approx(27), 1)


def test_curvature_can_make_the_fallback_the_safer_choice():
    values = (FEASIBLE @ WEIGHTS + (FEASIBLE * WEIGHTS).max(axis=1)) / 2
    best = samples.maximize_with_curvature(KEY, FEASIBLE, values, 3, 0.5, fallback="random")
    numbers = (best.contributions[9], best.floor, best.typical, best.ratio)
    assert numbers == pytest.approx((6.6667, 8.5556, 9.1667, 0.4), abs=1e-4)
    assert (best.top, len(set(best.chosen))) == ([9, 8, 7], 2)
    assert samples.maximize_with_curvature(KEY, FEASIBLE, values, 3, 0.5).chosen == [7, 8, 9]


def test_sets_of_one_size_do_not_fit_unless_it_is_one():
    triples = FEASIBLE[FEASIBLE.sum(axis=1) == 3]
    with pytest.raises(jb.InputError, match="one of 2 without it"):
        samples.maximize_with_curvature(KEY, triples, triples @ WEIGHTS, 3, 0)
    assert samples.maximize_with_curvature(KEY, np.eye(10), WEIGHTS, 1, 0.5).chosen == [9]


@pytest.mark.parametrize("run", range(5))
def test_cops_takes_one_node_of_each_clique(run):
    clique = np.repeat([0, 1, 2], [6, 4, 3])
    sets = np.random.default_rng(run).random((20_000, 13)) < 0.1
    sizes = samples.covered_by(sets, clique[:, None] == clique).sum(axis=1)
    best = samples.cops(sets, sizes, 3)
    assert (clique[best.chosen].tolist(), best.filled, best.untested) == ([0, 1, 2], 0, [])
    assert best.contributions == pytest.approx(np.array([3.5429, 2.916, 2.43])[clique], abs=0.35)
    assert clique[np.argsort(-best.contributions)[:3]].tolist() == [0, 0, 0]
    longer = samples.cops(sets, sizes, 5)
    assert (clique[longer.chosen].tolist(), longer.filled) == ([0, 1, 2, 0, 0], 2)


def test_cops_flags_pairs_that_never_meet():
    best = samples.cops(np.eye(3, 4), [1, 3, 2], 2)
    assert (best.chosen, best.untested) == ([1, 2], [(1, 2)])


def test_dops_picks_a_good_set_where_a_blind_pick_does_not():
    rng = np.random.default_rng(0)
    sets, fresh = rng.random((2000, 10)) < 0.3, rng.random((1000, 5, 10)) < 0.3
    score = samples.dops(KEY, sets, sets @ WEIGHTS, m=5, alpha=0.9)
    is_good = fresh @ WEIGHTS >= 0.9 * (fresh @ WEIGHTS).max(axis=1, keepdims=True)
    assert is_good[np.arange(1000), list(map(score.pick, fresh))].mean() >= 0.98
    assert is_good.mean() == pytest.approx(0.25, abs=0.02)
    assert score.weights.min() >= 0
    assert score.loss < 0.5


def test_dops_learns_weighted_coverage_from_what_is_covered():
    rng = np.random.default_rng(1)
    covers, sets = rng.random((30, 10)) < 0.3, rng.random((7000, 30)) < 0.05
    covered = samples.covered_by(sets, covers).toarray()
    score = samples.dops(KEY, covered[:2000], covered[:2000] @ WEIGHTS**2, m=5)
    values, scores = (
        (covered[2000:] @ WEIGHTS**2).reshape(-1, 5),
        score(covered[2000:]).reshape(-1, 5),
    )
    assert (
        values[np.arange(1000), scores.argmax(axis=1)] >= 0.9 * values.max(axis=1)
    ).mean() > 0.97
    with pytest.raises(jb.InputError, match="at least 0"):
        samples.dops(KEY, covered, -np.ones(7000), m=5)


def test_the_baselines_are_within_a_half():
    picks = np.array([samples.submodular_baseline(key, 6) for key in jax.random.split(KEY, 400)])
    assert set(picks.sum(axis=1)) == {0, 6}
    assert picks.mean() == pytest.approx(0.5, abs=0.1)  # of |S| / n, whose minimum is 0
    centre = samples.convex_baseline(3)
    for corner in itertools.product([0, 1], repeat=3):
        assert abs(centre - corner).max() == 0.5  # a convex function, whose minimum is 0
