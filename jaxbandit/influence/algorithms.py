"""Ways to choose seeds. Each takes a `Task` and gives a `Choice`."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxbandit.graphs.graph import Graph
from jaxbandit.host.devices import host_jit
from jaxbandit.host.errors import InputError
from jaxbandit.host.progress import progress
from jaxbandit.influence import bounds
from jaxbandit.influence.bounds import GREEDY_FACTOR
from jaxbandit.influence.constraints import Constraint
from jaxbandit.influence.pools import MAX_POOL_BYTES, Pool, ReverseSampler, checked_size
from jaxbandit_kernels.arrays import WORD_BITS
from jaxbandit_kernels.coverage import Objective
from jaxbandit_kernels.degrees import DegreeDiscount, FixedScores
from jaxbandit_kernels.loops import bounded_loop

# A certificate alone leaves seeds 3 to 5% short of the best. With this many covered sets for each
# seed, they come within about 1%.
_COVERED_PER_SEED = 1000
_LEAST_COVERED = 20_000
# A pool grows past this only for the certificate.
_QUALITY_BYTES = 2**28
# Past this, the pool that checks the seeds may be a quarter of the one that chose them.
_CHECKING_BYTES = 2**25
_FIXED_SAMPLES = 200_000
# Bounding the optimum after a prefix of the seeds takes a pass over the pool.
_PREFIXES = 5

_CHOOSING, _CHECKING = 0, 1


class Task(NamedTuple):
    graph: Graph
    sampler: ReverseSampler
    constraint: Constraint
    values: NDArray[np.float64] | None
    eps: float
    delta: float
    samples: int | None

    @property
    def log_choices(self) -> float:
        return bounds.log_choices(int(self.constraint.allowed.sum()), self.constraint.k)

    @property
    def least_share(self) -> float:
        """A share of the total value that some choice reaches by its seeds' own values."""
        own = np.ones(self.graph.num_nodes) if self.values is None else self.values
        sure = self.constraint.most_gain(own)
        if self.constraint.costs is not None:
            sure = own[self.constraint.allowed].max()
        return max(sure / self.sampler.total_value, 2.0**-40)


class Choice(NamedTuple):
    seeds: NDArray[np.int32]
    ratio: float | None = None  # holds with probability 1 - delta
    samples: int = 0
    notes: tuple[str, ...] = ()


def opim_c(task: Task) -> Choice:
    """OPIM-C (Tang, Tang, Xiao and Yuan, SIGMOD 2018): grow two pools until they certify.

    Departures: the pools grow by the root of 2, not by 2. It also waits for enough covered sets to
    make the seeds good, and skips the sizes that cannot give them. It bounds the optimum after
    five prefixes of the seeds, not after all, and a large second pool is smaller than the first.
    Under a budget the bound is a fractional knapsack, and the goal is half of the usual one.
    """
    sampler, constraint = task.sampler, task.constraint
    sizes = bounds.OpimSizes.of(task.log_choices, task.least_share, task.eps, task.delta)
    largest = max(sampler.sets_within(MAX_POOL_BYTES), WORD_BITS)
    first = _whole_words(min(sizes.first, largest))
    # The bounds must hold at every size that could be tried, whichever of them are.
    steps = 1 + max(math.floor(2 * math.log2(largest / first)), 0)
    schedule = sorted({_whole_words(first * 2 ** (step / 2)) for step in range(steps)})
    a = math.log(3 * len(schedule) / task.delta)
    goal = (GREEDY_FACTOR - task.eps) / (1 if constraint.costs is None else 2)
    wanted = max(_COVERED_PER_SEED * constraint.k, _LEAST_COVERED) if task.samples is None else 0
    affordable = sampler.sets_within(_QUALITY_BYTES) / 2

    pool, needed = Pool(sampler, _CHOOSING), task.samples or min(wanted, affordable)
    for size in schedule:
        is_last = size == schedule[-1]
        if size < needed and not is_last:
            continue
        seeds, covered, sets = _greedy_on(pool.grow(size), constraint)
        if covered < wanted and size < affordable and not is_last:
            needed = min(size * wanted / max(covered, 1), affordable)
            continue
        ratio = _certificate(task, sets, seeds, size, a)
        if size >= sizes.last and constraint.costs is None:
            ratio = max(ratio, goal)
        if ratio >= goal or size >= sizes.last:
            break
    notes = []
    if ratio < goal:
        notes.append(f"no pool within the size limit certifies the goal of {goal:.3f}")
    if covered < wanted:
        notes.append(
            f"to save time, sampling stopped with {covered:,} sets covered where {wanted:,} are "
            "usual; more samples may give better seeds"
        )
    return Choice(seeds, ratio, size, tuple(notes))


def imm(task: Task) -> Choice:
    """IMM (Tang, Shi and Xiao, SIGMOD 2015), with Chen's (2018) fix: the final pool is fresh.

    With node values, shares of their total take the place of shares of the node count.
    """
    if task.constraint.costs is not None:
        raise InputError("IMM has no form for a budget: use the algorithm opim_c")
    if task.samples is not None:
        raise InputError("IMM sets its own number of samples: steer it with eps")
    sampler, least = task.sampler, task.least_share
    rounds = math.log2(max(sampler.num_nodes, 1 / least))
    sizes = bounds.ImmSizes.of(task.log_choices, rounds, task.eps, task.delta)

    def pool_size(sets: float) -> int:
        if sets > sampler.sets_within(MAX_POOL_BYTES):
            raise InputError(
                f"IMM needs {sets:,.0f} reverse sets here, which is past the limit of "
                f"{MAX_POOL_BYTES // 2**30} GiB: raise eps, or use the algorithm opim_c"
            )
        return _whole_words(sets)

    pool, slack = Pool(sampler, _CHECKING), 1 + math.sqrt(2) * task.eps
    for guess in (2.0**-i for i in range(1, math.floor(rounds))):
        _, covered, _ = _greedy_on(pool.grow(pool_size(sizes.search / guess)), task.constraint)
        if covered / pool.samples >= slack * guess:
            least = max(least, covered / pool.samples / slack)
            break
    pool = Pool(sampler, _CHOOSING).grow(pool_size(sizes.final / least))
    return Choice(_greedy_on(pool, task.constraint)[0], GREEDY_FACTOR - task.eps, pool.samples)


def on_fixed_samples(task: Task, *, lazy: bool) -> Choice:
    """Greedy (Kempe, Kleinberg and Tardos, 2003) or, if lazy, CELF (Leskovec et al., 2007).

    Departure: the fixed samples are reverse sets, not forward cascades. Both give the same seeds,
    and a second pool gives them OPIM's one-shot certificate.
    """
    default = min(_FIXED_SAMPLES, task.sampler.sets_within(MAX_POOL_BYTES))
    size = checked_size(task.sampler, task.samples or default)
    seeds, _, sets = _greedy_on(Pool(task.sampler, _CHOOSING).grow(size), task.constraint, lazy)
    return Choice(seeds, _certificate(task, sets, seeds, size, math.log(2 / task.delta)), size)


def degree_discount(task: Task) -> Choice:
    """Degree discount (Chen, Wang and Yang, KDD 2009); see `DegreeDiscount` for its two forms."""
    graph, probability = task.graph, np.asarray(task.graph.probability)
    is_papers_case = (
        graph.about.provenance.undirected
        and task.values is None
        and task.constraint.costs is None
        and len(np.unique(probability)) == 1
    )
    values = None if task.values is None else jnp.asarray(task.values, jnp.float32)
    scores = DegreeDiscount(graph.arrays, values, graph.probability[0] if is_papers_case else None)
    return Choice(task.constraint.select(scores, lazy=False)[0])


def degree(task: Task) -> Choice:
    """The nodes of largest out-degree."""
    degrees = FixedScores(jnp.diff(task.graph.outgoing.start))
    return Choice(task.constraint.select(degrees, lazy=True)[0])


ALGORITHMS: dict[str, Callable[[Task], Choice]] = {
    "opim_c": opim_c,
    "imm": imm,
    "celf": functools.partial(on_fixed_samples, lazy=True),
    "greedy": functools.partial(on_fixed_samples, lazy=False),
    "degree_discount": degree_discount,
    "degree": degree,
}


def _greedy_on(
    pool: Pool, constraint: Constraint, lazy: bool = True
) -> tuple[NDArray[np.int32], int, Objective]:
    """The seeds, the number of sets that they cover, and the pool as the kernels hold it."""
    with progress("Choosing seeds"):
        sets = pool.for_coverage()
        seeds, gains = constraint.select(sets, lazy=lazy)
    return seeds, int(gains.sum(dtype=np.int64)), sets


def _certificate(
    task: Task, sets: Objective, seeds: NDArray[np.int32], size: int, a: float
) -> float:
    """A bound on the seeds' share of the best spread that fails with probability ``2 exp(-a)``."""
    most, lengths = math.inf, np.unique(np.linspace(0, len(seeds), _PREFIXES).round()).astype(int)
    with progress("Bounding the best spread"):
        taken, state = 0, sets.empty()
        for begin, end in itertools.pairwise([0, *lengths]):
            more = np.resize(seeds[begin:], np.diff(lengths).max())
            state, *found = _with_more(sets, state, more, end - begin)
            gained, gains = jax.device_get(found)
            taken += gained
            most = min(most, taken + task.constraint.most_gain(gains))
    checks = min(size, max(task.sampler.sets_within(_CHECKING_BYTES), size // 4))
    least = bounds.lower_count(task.sampler.first_hits(_CHECKING, checks, seeds).sum(), a)
    return min(least / checks / (bounds.upper_count(most, a) / size), 1.0)


@host_jit()
def _with_more(sets: Objective, state: Array, seeds: Array, count: int) -> tuple[Array, ...]:
    """The state with the first of these seeds too, what they add, and what each node would add."""

    def add(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        i, gained, state = carry
        return i + 1, gained + sets.gain(state, seeds[i]), sets.add(state, seeds[i])

    start = (jnp.int32(0), jnp.int32(0), state)
    _, gained, state = bounded_loop(lambda carry: carry[0] < count, add, start, len(seeds))
    return state, gained, sets.gains(state)


def _whole_words(sets: float) -> int:
    return WORD_BITS * math.ceil(sets / WORD_BITS)
