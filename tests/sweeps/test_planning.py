import jax
import jax.numpy as jnp
import pytest

import jaxbandit as jb
from jaxbandit.core import Experiment, Policy, Regret, capacity
from jaxbandit.core.capacity import chunk_runs
from jaxbandit.environments import semi_bandit
from jaxbandit.policies import cucb


class Sorting(Policy):
    """Has no state, and a megabyte of temporaries."""

    remark: object = 0

    def init(self, key, problem):
        return None

    def select(self, key, problem, state, context, t):
        return jnp.sort(jax.random.bits(key, (2**18,)))[:5] > 0, state

    def update(self, key, problem, state, context, action, feedback):
        return state


def test_grids_on_both_sides_keep_their_columns_apart(sweep):
    def arms(scale):
        return semi_bandit([0.7 * scale, 0.6 * scale, 0.5 * scale, 0.4 * scale, 0.3 * scale], 2)

    alone = sweep(cucb(0.5), arms(0.5)).summary()
    summary = sweep(jb.grid(cucb, scale=[0.2, 0.5]), jb.grid(arms, scale=[0, 0.5])).summary()
    assert summary.environment_scale.tolist() == [0, 0, 0.5, 0.5]
    assert summary.policy_scale.tolist() == [0.2, 0.5, 0.2, 0.5]
    assert summary.regret_mean[[0, 1, 3]].tolist() == pytest.approx([0, 0, alone.regret_mean[0]])


@pytest.mark.usefixtures("form")
def test_chunks_fit_the_memory_whatever_the_horizon(arms, monkeypatch):
    def size(policy, horizon):
        return chunk_runs(Experiment(arms, policy, {"regret": Regret()}, horizon), 100_000)

    assert size(cucb(), 300) == size(cucb(), 200_000) > 100
    monkeypatch.setattr(capacity, "memory_per_worker", lambda: 20 * 2**20)
    assert 1 <= size(Sorting(), 300) <= 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"runs": 10**6, "checkpoints": 300}, "fewer checkpoints"),
        ({"checkpoints": [301]}, "a checkpoint must be"),
        ({"metrics": {"round": Regret()}}, "cannot be called 'round'"),
        ({"metrics": {"twice": Regret}}, "must be a Metric"),
        ({"policies": [cucb(), cucb(1)]}, "appears twice"),
        ({"policies": Sorting("text")}, r"policy\.remark .*static"),
        ({"save_every": -1}, "save_every must"),
    ],
)
def test_bad_arguments_fail_before_any_work(sweep, calls, tmp_path, arguments, message):
    with pytest.raises(jb.InputError, match=message):
        sweep(**arguments, out=tmp_path / "out")
    assert not calls
    assert not (tmp_path / "out").exists()


def test_an_integer_key_and_a_vast_grid_are_refused(arms):
    with pytest.raises(jb.InputError, match=r"jax\.random\.key\(0\)"):
        jb.sweep(0, arms, cucb(), horizon=300, runs=16)
    with pytest.raises(jb.InputError, match="this one has 1,000,000"):
        jb.grid(semi_bandit, means=range(1000), k=range(1000))
    with pytest.raises(jb.InputError, match="takes a constructor"):
        jb.grid(cucb(), scale=[0.5])
