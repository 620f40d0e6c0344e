import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

from jaxbandit import kernels
from jaxbandit_kernels.arrays import blocked_sum, count_before

pytestmark = pytest.mark.usefixtures("form")


def test_a_long_sum_does_not_stall():
    assert blocked_sum(jnp.full(5_000_000, 0.1)) == pytest.approx(500_000, rel=1e-6)


@pytest.mark.parametrize("length", [1, 32, 1000])
def test_count_before(length):
    flags = np.random.default_rng(0).random(length) < 0.4
    before, count = count_before(jnp.array(flags))
    assert (before.tolist(), count) == ((np.cumsum(flags) - flags).tolist(), flags.sum())


def test_kl_upper_bound_matches_bisection():
    edge = np.geomspace(1e-7, 0.5, 40)
    p, budget = np.meshgrid(
        np.r_[0, edge, np.linspace(0.02, 0.98, 49), 1 - edge, 1].astype("f"),
        np.r_[0, np.geomspace(1e-9, 50, 150)],
    )
    p, low, high = p.astype(float), p.astype(float), np.ones(p.shape)
    for _ in range(60):
        q = (low + high) / 2
        inside = special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) <= budget
        low, high = np.where(inside, q, low), np.where(inside, high, q)
    np.testing.assert_allclose(jax.jit(kernels.kl_upper_bound)(p, budget), low, atol=1e-5)
    assert kernels.kl_upper_bound(0.1, np.log(1000) / 100) == pytest.approx(0.2457, abs=1e-4)


def fit(features, outcomes):
    return kernels.Ridge.prior(features.shape[1], 2.0).observe_all(features, outcomes)


def test_ridge_does_not_drift_in_five_million_rows():
    features = (np.random.default_rng(0).random((5_000_000, 3)) < 0.5).astype("f")
    theta = np.float32([0.9, 0.5, 0.2])
    np.testing.assert_allclose(fit(features, features @ theta).parameters(), theta, atol=1e-5)


@pytest.mark.parametrize(("centre", "scale", "rtol"), [(0, 1, 1e-4), (1000, 1, 0.02)])
def test_ridge_matches_float64_even_when_badly_conditioned(centre, scale, rtol):
    rng = np.random.default_rng(0)
    features = (centre + scale * rng.normal(size=(20_000, 4))).astype("f")
    outcomes = (features @ [0.5, -0.2, 0.1, 0.3] + rng.normal(size=20_000)).astype("f")
    ridge, rows = fit(features, outcomes), features.astype(float)
    gram = 2 * np.eye(4) + rows.T @ rows
    estimate, width = ridge.predict(features[:50])
    np.testing.assert_allclose(
        estimate, rows[:50] @ np.linalg.solve(gram, rows.T @ outcomes), rtol=rtol, atol=1e-4
    )
    expected = np.sqrt(np.einsum("ij,jk,ik->i", rows[:50], np.linalg.inv(gram), rows[:50]))
    np.testing.assert_allclose(width, expected, rtol=rtol)
    assert ridge.log_determinant() == pytest.approx(np.linalg.slogdet(gram)[1], rel=1e-3)
