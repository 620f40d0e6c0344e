import jax
import jax.numpy as jnp

from jaxbandit.core import Policy, static


class Rotating(Policy):
    """Its state holds a key, a Python number and a bfloat16. It spoils in round ``spoils``."""

    spoils: int = 0
    step: int = static(default=1)

    def init(self, key, problem):
        return key, 0.0, jnp.bfloat16(0)

    def select(self, key, problem, state, context, t):
        own, turns, small = state
        shift = jax.random.key_data(own)[0] % 5 + turns.astype(int) + (small > 9)
        mark = jnp.where(t == self.spoils, jnp.nan, 1).astype(small.dtype)
        return (jnp.arange(5) + shift) % 5 < 2, (own, turns + self.step, small + mark)

    def update(self, key, problem, state, context, action, feedback):
        return state
