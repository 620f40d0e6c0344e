import jax
import numpy as np
import pytest

from jaxbandit.core import Outcomes
from jaxbandit.environments import linear_contexts
from jaxbandit.policies import disjoint_lin_ucb, lin_ucb, oful
from policies.fixtures import (
    KEY,
    learns,
    outcome,
    regrets,
    select,
    top_k_problem,
    update,
)

pytestmark = pytest.mark.usefixtures("form")


def test_shared_models_learn_from_contexts():
    world = linear_contexts([0.6, -0.5, 0.4, 0.2], num_arms=8)
    assert all(learns(halves) for halves in regrets(world, [lin_ucb(), oful()], horizon=1000))


def test_the_disjoint_model_learns_arms_that_disagree():
    world = linear_contexts([[0.8, 0.0], [-0.8, 0.0], [0.0, 0.8], [0.0, -0.8]], num_arms=4)
    assert learns(*regrets(world, disjoint_lin_ucb(), horizon=1000))


def oful_beta(gram):
    return 0.3 * np.sqrt(np.log(np.linalg.det(gram) / 2**3 / 0.1**2)) + np.sqrt(2) * 1.5


@pytest.mark.parametrize(
    ("policy", "models", "beta"),
    [
        (lin_ucb(beta=0.7, regularization=2), [0] * 5, lambda gram: 0.7),
        (disjoint_lin_ucb(beta=0.7, regularization=2), range(5), lambda gram: 0.7),
        (oful(noise=0.3, norm=1.5, delta=0.1, regularization=2), [0] * 5, oful_beta),
    ],
    ids=["lin_ucb", "disjoint_lin_ucb", "oful"],
)
def test_it_plays_as_a_plain_numpy_version_does(policy, models, beta):
    rng, problem = np.random.default_rng(0), top_k_problem(5, dimension=3)
    state = policy.init(KEY, problem)
    grams, moments = np.tile(2 * np.eye(3), (5, 1, 1)), np.zeros((5, 3))
    for t in range(1, 200):
        x = rng.normal(size=(5, 3))
        arm = np.argmax(
            [
                row @ np.linalg.solve(grams[model], moments[model])
                + beta(grams[model]) * np.sqrt(row @ np.linalg.solve(grams[model], row))
                for row, model in zip(x, models, strict=True)
            ]
        )
        assert np.flatnonzero(select(policy, problem, state, t, x)).tolist() == [arm]
        reward = x[arm, 0] + rng.normal()
        state = update(policy, problem, state, outcome(5, arm, reward), x)
        grams[models[arm]] += np.outer(x[arm], x[arm])
        moments[models[arm]] += reward * x[arm]


@pytest.mark.parametrize(
    "policy", [lin_ucb(), disjoint_lin_ucb(), oful()], ids=lambda policy: policy.name
)
def test_widths_stay_sound_for_large_and_nearly_equal_features(policy):
    rng, problem = np.random.default_rng(0), top_k_problem(2, dimension=4)
    contexts = np.float32(1000 * (1 + 0.001 * rng.normal(size=(20_000, 2, 4))))

    def play(state, context):
        feedback = Outcomes(context.sum(axis=1) / 4000, np.array([True, True]))
        indices = policy.index(KEY, problem, state, context, 1)
        return update(policy, problem, state, feedback, context), (state.predict(context), indices)

    (means, widths), indices = jax.jit(
        lambda: jax.lax.scan(play, policy.init(KEY, problem), contexts)
    )()[1]
    assert np.isfinite(indices).all()
    assert (np.asarray(widths) > 0).all()
    assert np.asarray(widths)[-100:].max() < 0.05
    np.testing.assert_allclose(
        np.asarray(means)[-100:], contexts[-100:].mean(axis=2) / 1000, atol=1e-3
    )
