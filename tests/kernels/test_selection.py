import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxbandit import kernels

pytestmark = pytest.mark.usefixtures("form")

KEYS = jax.random.split(jax.random.key(0), 30_000)


def choices(scores, k):
    return np.asarray(jax.vmap(lambda key: kernels.top_k(key, jnp.array(scores), k))(KEYS))


@pytest.mark.parametrize(
    ("items", "k"), [(1, 1), (7, 1), (200, 1), (7, 7), (37, 5), (100, 16), (701, 300)]
)
def test_matches_sorting_with_repeats_and_extremes(items, k):
    pool = [-np.inf, -3e38, -1, -0.0, 0.0, 1e-30, 1, np.nextafter(np.float32(1), 2), np.inf]
    rng = np.random.default_rng(items)
    scores = np.vstack([rng.choice(pool, (100, items)), rng.normal(size=(100, items))]).astype("f")
    chosen = np.asarray(jax.vmap(lambda *one: kernels.top_k(*one, k))(KEYS[:200], scores))
    assert (chosen.sum(axis=1) == k).all()
    np.testing.assert_array_equal(np.sort(scores[chosen].reshape(200, k)), np.sort(scores)[:, -k:])
    np.testing.assert_array_equal(kernels.top_k(KEYS[7], scores[7], k), chosen[7])


@pytest.mark.parametrize(("scores", "k", "ways"), [([2.0] * 4, 1, 4), ([0.0, -0.0] * 3, 3, 20)])
@pytest.mark.quick
def test_every_way_to_break_a_tie_is_equally_likely(scores, k, ways):
    counts = np.unique(choices(scores, k), axis=0, return_counts=True)[1]
    assert len(counts) == ways
    assert stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize(("tied", "k"), [(3, 2), (60, 21)])
def test_a_tie_never_displaces_a_larger_score(tied, k):
    shares = choices([1] + [0.5] * tied + [0.1], k).mean(axis=0)
    assert (shares[0], shares[-1]) == (1, 0)
    np.testing.assert_allclose(shares[1:-1], 1 / 3, atol=4.5 * (2 / 9 / len(KEYS)) ** 0.5)


def test_integers_are_compared_exactly():
    assert choices([2**30, 2**30 + 1, -(2**31)], 1).all(axis=0).tolist() == [False, True, False]
    assert (choices(np.full(17, -(2**31)), 3).sum(axis=1) == 3).all()


def test_nan_chooses_nothing_and_a_bad_k_is_refused():
    for items, k in [(3, 2), (200, 1), (200, 2)]:
        assert not kernels.top_k(KEYS[0], jnp.arange(float(items)).at[1].set(jnp.nan), k).any()
    with pytest.raises(ValueError, match="cannot choose 4"):
        kernels.top_k(KEYS[0], jnp.zeros(3), 4)


def test_scores_computed_in_the_callers_jit_are_rounded_once():
    def choose(key, a, b, c):
        return kernels.top_k(key, a[0] * b[0] + c, 3)

    a, b, c = np.random.default_rng(0).random((3, 203, 5), np.float32)
    chosen = jax.jit(jax.vmap(choose))(KEYS[:203], a, b, c)
    np.testing.assert_array_equal(chosen, c >= np.sort(c)[:, 2:3])
