"""When feedback arrives, and what arrives with it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxbandit import environments as envs
from jaxbandit import policies
from jaxbandit.core import Experiment, Metric, Policy, Regret, metrics

pytestmark = pytest.mark.usefixtures("form")

KEY = jax.random.key(0)
THETA = np.float32([0.6, -0.8])
HORIZON = 14


class Auditor(Policy):
    """Plays the arms in turn, and counts lessons that come in order and fit together."""

    def init(self, key, problem):
        return jnp.int32(0)

    def select(self, key, problem, state, context, t):
        return jnp.arange(problem.num_arms) == (t - 1) % problem.num_arms, state

    def update(self, key, problem, state, context, action, feedback):
        error = abs(jnp.where(action, context @ THETA, 0) - feedback.values).max()
        is_next = action[state % problem.num_arms] & (action == feedback.observed).all()
        return jnp.where(is_next & (error < 1e-3), state + 1, -1000)


class Lessons(Metric):
    def init(self, problem):
        return jnp.int32(0)

    def update(self, state, played):
        return played.learner

    def finish(self, state):
        return state.astype(jnp.float32)


class Pulls(Metric):
    """Of the first arm."""

    def init(self, problem):
        return jnp.float32(0)

    def update(self, state, played):
        return state + played.action[0]

    def finish(self, state):
        return state


class FirstArm(Auditor):
    def select(self, key, problem, state, context, t):
        return jnp.arange(problem.num_arms) == 0, state

    def update(self, key, problem, state, context, action, feedback):
        return state


def run(world, policy, horizon, runs=2, **measures):
    experiment = Experiment(world, policy, measures or {"regret": Regret()}, horizon)
    return jax.device_get(
        jax.jit(Experiment.run)(experiment, KEY, np.arange(runs), np.arange(1, horizon + 1))
    )


CONTEXTS = envs.linear_contexts(THETA, HORIZON, noise=0)


@pytest.mark.parametrize(
    ("world", "arrived"),
    [
        (envs.delayed(CONTEXTS, 3), [0, 0, 0, *range(1, 12)]),
        (envs.delayed(CONTEXTS, 13), [0] * 13 + [1]),
        (envs.batched(CONTEXTS, 4), [0] * 3 + [4] * 4 + [8] * 4 + [12] * 3),
        (envs.delayed(envs.batched(CONTEXTS, 4), 2), [0] * 5 + [4] * 4 + [8] * 4 + [12]),
        (envs.batched(envs.delayed(CONTEXTS, 2), 4), [0] * 3 + [2] * 4 + [6] * 4 + [10] * 3),
    ],
)
def test_feedback_comes_on_time_with_its_own_context_and_action(world, arrived):
    assert run(world, Auditor(), HORIZON, lessons=Lessons())["lessons"][:, 0].tolist() == arrived


def test_a_delay_of_0_is_no_delay():
    arms = envs.semi_bandit([0.7, 0.6, 0.5], outcomes="bounded")
    plain, late = (run(w, policies.cucb(), 200, 8)["regret"] for w in (arms, envs.delayed(arms, 0)))
    np.testing.assert_array_equal(plain, late)


def test_a_delay_beyond_the_horizon_spreads_pulls_evenly_and_keeps_nothing():
    world = envs.delayed(envs.semi_bandit([0.9, 0.1, 0.1, 0.1]), 2**31 - 1)
    pulls = run(world, policies.ucb1(), 400, 16, pulls=Pulls())["pulls"][-1]
    assert abs(pulls.mean() - 100) < 4.5 * np.sqrt(400 * 3 / 16 / 16)
    for late in (world, envs.batched(world.environment, 10**9)):
        experiment = Experiment(late, policies.ucb1(), {"regret": Regret()}, 10**8)
        state = jax.eval_shape(experiment.start, KEY, np.arange(1))
        assert sum(leaf.size for leaf in jax.tree.leaves(state)) < 50


def test_a_fixed_arm_loses_0_4_a_round_when_the_best_arm_swaps_halfway():
    world = envs.batched(envs.switching([[0.9, 0.1], [0.1, 0.9]], [50]), 7)
    measures = {"regret": Regret(), "reward": metrics.reward(), "share": metrics.optimal_share()}
    final = {name: curve[-1, 0] for name, curve in run(world, FirstArm(), 100, **measures).items()}
    assert final == pytest.approx({"regret": 40, "reward": 50, "share": 0.5})


def test_a_wrapper_keeps_the_environments_own_metrics():
    trap = [[1, 1, 0, 1, 1, 0], [1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]]
    world = envs.delayed(envs.probabilistic_coverage(trap, 2), 2)
    curves = run(world, policies.cucb(), 20, regret=Regret(), **world.metrics)
    assert curves["regret"][-1] - curves["oracle_regret"][-1] == pytest.approx([20, 20])
    assert curves["alpha_beta_regret"][-1] == pytest.approx(curves["regret"][-1] - 120 / np.e)
