"""Gains from few reverse sets, each shrunk towards what the node's neighbours suggest."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbandit_kernels.arrays import WORD_BITS, blocked_sum, materialize, take
from jaxbandit_kernels.coverage import PackedSets
from jaxbandit_kernels.forms import gpu_form
from jaxbandit_kernels.graph import GraphArrays
from jaxbandit_kernels.segments import by_source, by_target

# Chosen by trial, on four real graphs and on unions of cliques, stars and paths.
_PRIOR_SETS, _TRUSTED_SETS, _PASSES = 40, 16, 2
_FEW_WORDS = 32


class _State(NamedTuple):
    uncovered: Array  # [words]
    counts: Array  # [num_nodes]: of the uncovered sets that hold the node
    active: Array  # [num_nodes]: a rough chance that the seeds reach the node
    is_seed: Array
    trust: Array  # [num_nodes]: how much of a node's chance is passed on


class SmoothedSets(NamedTuple):
    """An objective for `greedy`, whose gains tend to those of the sets as these grow in number.

    A node that is not yet active gains itself, and about what its out-neighbours would gain times
    the probabilities. That guess is the mean of a gamma prior for the node's count of uncovered
    sets, worth 40 sets, and the gain is the posterior mean. So the noise of a small count is
    averaged over a neighbourhood, while a large count speaks for itself. So does a count that lies
    over three standard errors from its guess, as in a clique, whose members' gains overlap.
    """

    sets: PackedSets
    graph: GraphArrays
    by_word: Array  # [words, num_nodes]: the same bits

    @classmethod
    def of(cls, sets: PackedSets, graph: GraphArrays) -> "SmoothedSets":
        return cls(sets, graph, materialize(sets.bits.T))

    @property
    def num_items(self) -> int:
        return self.graph.num_nodes

    def empty(self) -> _State:
        uncovered, nothing = self.sets.empty(), jnp.zeros(self.num_items, jnp.float32)
        # Chances passed to and fro between two nodes would grow without cause. So they go only
        # through nodes that lie in many sets, where there is a core for cascades to fill.
        counts = self.sets.gains(uncovered)
        return _State(uncovered, counts, nothing, nothing > 0, counts / (counts + _TRUSTED_SETS))

    def gains(self, state: _State) -> Array:
        graph, counts = self.graph, jnp.float32(state.counts)
        sets_per_node = len(state.uncovered) * WORD_BITS / self.num_items
        gains, total = counts, blocked_sum(counts)
        for _ in range(_PASSES):
            onward = by_source(graph, materialize(take(gains, graph.target)) * graph.probability)
            guess = (1 - state.active) * (sets_per_node + onward)
            guess *= total / jnp.maximum(blocked_sum(guess), 1e-20)
            gains = materialize(_shrunk(counts, materialize(guess)))
        return gains

    def gain(self, state: _State, item: Array) -> Array:
        return take(self.gains(state), item)

    def add(self, state: _State, item: Array) -> _State:
        graph, is_seed = self.graph, state.is_seed | (jnp.arange(self.num_items) == item)
        passed = materialize(jnp.where(is_seed, 1, state.active * state.trust))
        fails = 1 - materialize(take(passed, graph.source)) * graph.probability
        active = jnp.where(is_seed, 1, 1 - by_target(graph, fails, "multiply"))
        uncovered = self.sets.add(state.uncovered, item)
        return _State(uncovered, self._counts(state, uncovered), active, is_seed, state.trust)

    def _counts(self, before: _State, uncovered: Array) -> Array:
        """A late seed covers few sets, so a CPU visits only their words."""
        if gpu_form() or len(uncovered) <= _FEW_WORDS:
            return self.sets.gains(uncovered)

        def subtract(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            counts, covered = carry
            word = covered.argmax()
            lost = lax.population_count(take(self.by_word, word) & take(covered, word))
            return counts - lost.astype(jnp.int32), jnp.where(every_word == word, 0, covered)

        every_word, start = (
            jnp.arange(len(uncovered)),
            (before.counts, before.uncovered ^ uncovered),
        )
        return lax.while_loop(lambda carry: carry[1].any(), subtract, start)[0]


def _shrunk(counts: Array, guess: Array) -> Array:
    unexplained = (counts - guess) ** 2 - 10 * (guess + 1)
    worth = jnp.clip(guess**2 / jnp.maximum(unexplained, 1e-9), 1e-20, _PRIOR_SETS)
    return (counts * guess + worth * guess) / (guess + worth)
