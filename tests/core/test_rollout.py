import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit.core import Experiment, Metric, Policy, Regret
from jaxbandit.environments import linear_contexts, semi_bandit
from jaxbandit.policies import cts, cucb, lin_ucb

pytestmark = pytest.mark.usefixtures("form")

KEY = jax.random.key(0)
ARMS = semi_bandit([0.7, 0.6, 0.5, 0.4, 0.3], 2)


class Always(Policy):
    """Plays one action, and from round ``until`` on plays nothing."""

    action: jax.Array
    until: int = 2**31 - 1

    def init(self, key, problem):
        return None

    def select(self, key, problem, state, context, t):
        return self.action & (t < self.until), state

    def update(self, key, problem, state, context, action, feedback):
        return state


class FirstArmOutcome(Metric):
    def init(self, problem):
        return jnp.float32(0)

    def update(self, state, played):
        return played.feedback.values[0].astype(jnp.float32)

    def finish(self, state):
        return state


def run(environment, policy, run_ids, rounds, metric=None):
    experiment = Experiment(environment, policy, {"value": metric or Regret()}, horizon=rounds[-1])
    return np.asarray(
        jax.jit(Experiment.run)(experiment, KEY, jnp.array(run_ids), jnp.array(rounds))["value"]
    )


def test_a_run_is_the_same_alone_in_any_batch_and_at_any_checkpoints():
    alone = run(ARMS, cts(), [7], [300])
    assert run(ARMS, cts(), range(40), [5, 90, 300])[-1, 7] == pytest.approx(alone[0, 0], rel=1e-6)
    swept = jb.sweep(KEY, ARMS, cts(), horizon=300, runs=21).cells[0].regret
    assert swept[7, -1] == pytest.approx(alone[0, 0], rel=1e-6)
    assert len(np.unique(swept[:, -1])) > 15


def test_policies_meet_the_same_luck_and_it_is_independent_over_runs_and_rounds():
    one, other = (
        run(ARMS, Always(np.isin(range(5), arms)), range(300), range(1, 301), FirstArmOutcome())
        for arms in ([0, 1], [0, 4])
    )
    np.testing.assert_array_equal(one, other)
    assert one.mean() == pytest.approx(0.7, abs=4 * 0.21**0.5 / 300)
    for axis in (0, 1):
        assert one.sum(axis=axis).var() == pytest.approx(300 * 0.21, rel=4 * (2 / 300) ** 0.5)


def test_ten_million_rounds_sum_to_five_digits():
    regret = run(semi_bandit([0.6, 0.5]), Always(np.array([False, True])), [0], [10**7])
    assert regret[0, 0] == pytest.approx(1_000_000, rel=1e-5)


def test_memory_does_not_grow_with_the_horizon():
    def scratch_bytes(horizon):
        experiment = Experiment(ARMS, cucb(), {"regret": Regret()}, horizon)
        rounds = jnp.arange(1, 101) * (horizon // 100)
        compiled = jax.jit(Experiment.run).lower(experiment, KEY, jnp.arange(64), rounds).compile()
        return compiled.memory_analysis().temp_size_in_bytes

    assert scratch_bytes(10**4) == scratch_bytes(10**6)


def test_hyper_parameters_map_and_compile_once():
    traces = []

    @jax.jit
    def regrets(means, scales):
        traces.append(1)

        def regret(scale):
            experiment = Experiment(semi_bandit(means, 1), cucb(scale), {"regret": Regret()}, 500)
            return experiment.run(KEY, jnp.arange(32), jnp.array([500]))["regret"].mean()

        return jax.vmap(regret)(scales)

    for means in ([0.6, 0.2], [0.1, 0.5]):
        timid, bold = regrets(jnp.array(means), jnp.array([0.3, 3.0]))
        assert timid < bold
    assert len(traces) == 1


def test_an_infeasible_action_names_the_policy_and_the_round():
    with pytest.raises(jb.InputError, match=r"policy always .* round 37\b"):
        jb.sweep(KEY, ARMS, Always(np.arange(5) < 2, until=37), horizon=1000, runs=4)


def test_a_wrong_pairing_names_both_sides():
    with pytest.raises(jb.InputError, match=r"lin_ucb needs a feature vector.*semi_bandit"):
        jb.sweep(KEY, ARMS, lin_ucb(), horizon=10, runs=2)
    with pytest.raises(jb.InputError, match=r"cts needs outcomes in \[0, 1\].*linear_contexts"):
        jb.sweep(KEY, linear_contexts([1.0]), cts(), horizon=10, runs=2)
    with pytest.raises(jb.InputError, match=r"call it, as in cts\(\)"):
        jb.sweep(KEY, ARMS, [cts], horizon=10, runs=2)


def test_jit_cannot_take_one_class_for_another_with_alike_fields():
    strategies = jb.strategic.max_probability((0, 1)), jb.strategic.min_probability((0, 1))
    assert jax.tree.structure(strategies[0]) != jax.tree.structure(strategies[1])
