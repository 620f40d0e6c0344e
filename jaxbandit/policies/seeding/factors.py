"""IMFB: an edge's probability is its source's influence times its target's susceptibility."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit.core import Oracle, Outcomes, Policy, Problem, Trait, Traits, static
from jaxbandit.core.parameters import numbers, positive
from jaxbandit.core.seeding import Influence, Seeding
from jaxbandit.host.devices import one_run_at_a_time
from jaxbandit.host.errors import whole_number
from jaxbandit_kernels.arrays import materialize, take
from jaxbandit_kernels.batching import runs_last
from jaxbandit_kernels.graph import GraphArrays
from jaxbandit_kernels.hashing import split
from jaxbandit_kernels.samplers import uniform
from jaxbandit_kernels.segments import by_source, by_target

# The share of its trace that float32 may have taken from a Gram matrix's smallest eigenvalue.
_ROUNDING = 2.0**-20


class Side(NamedTuple):
    """A regression for each node, on the other side's vectors."""

    gram: Array  # [num_nodes, d, d]
    moment: Array  # [num_nodes, d]
    vectors: Array  # [num_nodes, d]: the estimates
    whitener: Array  # [num_nodes, d, d]: the inverse of the Gram matrix's Cholesky factor

    @classmethod
    def solved(cls, gram: Array, moment: Array) -> "Side":
        identity = jnp.broadcast_to(jnp.eye(gram.shape[-1], dtype=jnp.float32), gram.shape)
        slack = _ROUNDING * (gram * identity).sum(axis=(1, 2), keepdims=True)
        whitener = jax.vmap(_whitener)(gram + slack * identity)
        whitened = (whitener * moment[:, None]).sum(axis=2, keepdims=True)
        return cls(gram, moment, (whitener * whitened).sum(axis=1), whitener)

    def observe(
        self, by_node: Callable[[Array], Array], features: Array, feedback: Outcomes
    ) -> "Side":
        """Add each observed edge's row of ``features``, ``[num_edges, d]``, summed ``by_node``."""
        rows = materialize(jnp.where(feedback.observed[:, None], features, 0))
        # Summed apart, so that a large total takes one rounding a round and not one an edge.
        gram = by_node(materialize(rows[:, None] * rows[:, :, None]))
        moment = by_node(feedback.values[:, None] * rows)
        return Side.solved(self.gram + gram, self.moment + moment)

    def widths(self, node: Array, features: Array) -> Array:
        whitened = (materialize(take(self.whitener, node)) * features[:, None]).sum(axis=2)
        return jnp.sqrt(jnp.square(whitened).sum(axis=1))


@runs_last
def _whitener(gram: Array) -> Array:
    """The inverse of the Cholesky factor of ``[d, d, ...]``, by elimination beside an identity."""

    def eliminate(rest: Array, i: Array) -> tuple[Array, Array]:
        row = materialize(rest[i] * lax.rsqrt(rest[i, i])[None])
        return rest - row[: len(gram), None] * row[None], row[len(gram) :]

    identity = lax.broadcasted_iota(int, gram.shape, 0) == lax.broadcasted_iota(int, gram.shape, 1)
    return lax.scan(eliminate, jnp.hstack([gram, identity]), jnp.arange(len(gram)))[1]


class Factors(NamedTuple):
    influence: Side
    susceptibility: Side

    def by_edge(self, graph: GraphArrays) -> tuple[Array, Array]:
        """The vectors of each edge's source, and of its target."""
        sources = take(self.influence.vectors, graph.source)
        return materialize((sources, take(self.susceptibility.vectors, graph.target)))

    def predict(self, graph: GraphArrays) -> tuple[Array, Array]:
        """Each edge's estimate, and the sum of its two widths."""
        sources, targets = self.by_edge(graph)
        width = self.influence.widths(graph.source, targets)
        width += self.susceptibility.widths(graph.target, sources)
        return (sources * targets).sum(axis=1), width

    def observe(self, graph: GraphArrays, feedback: Outcomes) -> "Factors":
        sources, targets = self.by_edge(graph)
        return Factors(
            self.influence.observe(functools.partial(by_source, graph), targets, feedback),
            self.susceptibility.observe(functools.partial(by_target, graph), sources, feedback),
        )


class IMFB(Policy):
    """See `imfb`."""

    c: ArrayLike
    regularization: ArrayLike
    q: ArrayLike
    oracle: Oracle | None
    dimension: int = static()

    @property
    def needs(self) -> Traits:
        return frozenset({Influence.SEEDS, Trait.ARM_OUTCOMES})

    def init(self, key: Array, problem: Problem) -> Factors:
        shape = (Seeding.of(problem).graph.num_nodes, self.dimension)
        prior = self.regularization * jnp.eye(self.dimension, dtype=jnp.float32)
        gram = jnp.broadcast_to(prior, (*shape, self.dimension))
        # Vectors that start at 0 never move.
        return Factors(*(Side.solved(gram, uniform(own, shape)) for own in split(key)))

    def select(
        self, key: Array, problem: Problem, state: Factors, context: Any, t: Array
    ) -> tuple[Array, Factors]:
        estimate, width = one_run_at_a_time(Factors.predict)(state, Seeding.of(problem).graph)
        index = jnp.clip(estimate + self.c * width + 2 * self.q ** jnp.float32(t), 0, 1)
        return (self.oracle or problem.oracle)(key, problem, index, context)[0], state

    def update(
        self,
        key: Array,
        problem: Problem,
        state: Factors,
        context: Any,
        action: Array,
        feedback: Any,
    ) -> Factors:
        edges = Outcomes(feedback.values, feedback.observed)
        return one_run_at_a_time(Factors.observe)(state, Seeding.of(problem).graph, edges)


def imfb(
    dimension: int = 4,
    c: float = 0.1,
    regularization: float = 0.4,
    q: float = 0.25,
    oracle: Oracle | None = None,
) -> IMFB:
    """IMFB: factorize the probabilities as ``f_u' g_v``, with two ridge regressions at each node.

    Wu, Li, Wang, Chen and Wang, KDD 2019, with the defaults of their code. An edge's index is
    ``f_u' g_v + c |g_v|_(A_u^-1) + c |f_u|_(C_v^-1) + 2 q^t``, cut to [0, 1]; the paper prints the
    other vector in each norm. As in their code, a row keeps the vectors that were current when it
    was added. Here those are the vectors from the start of the round, and all indices are renewed.
    """
    return IMFB(
        numbers("c", c, 0),
        positive("regularization", regularization),
        numbers("q", q, 0, 1),
        oracle,
        whole_number("dimension", dimension, 1, 64),
    )
