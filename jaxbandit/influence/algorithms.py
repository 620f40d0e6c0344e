"""Ways to choose seeds. Each takes a `Task` and gives a `Choice`."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxbandit.graphs.padding import lengthened, padded, size_class
from jaxbandit.host.errors import InputError
from jaxbandit.host.progress import progress
from jaxbandit.influence import bounds
from jaxbandit.influence.bounds import GREEDY_FACTOR
from jaxbandit.influence.constraints import Constraint
from jaxbandit.influence.objectives import OnDevice, WithOwnValues, fixed_scores
from jaxbandit.influence.pools import MAX_POOL_BYTES, Pool, checked_size
from jaxbandit.influence.reverse_sets import CHECKING, ReverseSampler
from jaxbandit.influence.scoring import Hits
from jaxbandit_kernels.arrays import WORD_BITS
from jaxbandit_kernels.degrees import DegreeDiscount

# A certificate alone leaves seeds 3 to 5% short of the best. With this many covered sets for each
# seed, they come within about 1%.
_COVERED_PER_SEED = 600
_LEAST_COVERED = 6_000
# A pool grows past this only for the certificate.
_QUALITY_BYTES = 2**28
# Past this, the pool that checks the seeds may be a third of the one that chose them.
_CHECKING_BYTES = 2**17
_FIXED_SAMPLES = 200_000
# Bounding the optimum after a prefix of the seeds takes a pass over the pool.
_PREFIXES = 5
_SIZES_PER_DOUBLING = 8


class Task(NamedTuple):
    sampler: ReverseSampler
    constraint: Constraint
    has_values: bool
    eps: float
    delta: float
    samples: int | None

    @property
    def log_choices(self) -> float:
        return bounds.log_choices(int(self.constraint.allowed.sum()), self.constraint.k)

    @property
    def least_share(self) -> float:
        """A share of the sampler's mass that some choice reaches by its seeds' own values."""
        sure = self.constraint.most_gain(self.sampler.values)
        if self.constraint.costs is not None:
            sure = self.sampler.values[self.constraint.allowed].max()
        return min(max(sure / self.sampler.mass, 2.0**-40), 1)


class Choice(NamedTuple):
    seeds: NDArray[np.int32]
    ratio: float | None = None  # holds with probability 1 - delta
    samples: int = 0
    notes: tuple[str, ...] = ()
    hits: Hits | None = None  # on sets that did not choose the seeds


class _Picks(NamedTuple):
    """Greedy seeds on one pool. Their gains are told in sets."""

    seeds: NDArray[np.int32]
    gains: NDArray[np.float64]
    objective: WithOwnValues
    size: int

    @property
    def covered(self) -> float:
        """How many plain sets they would have to cover for their value to be as precise."""
        total = self.gains.sum()
        return total**2 / max(total - self.objective.own[self.seeds].sum(), 1)


def opim_c(task: Task) -> Choice:
    """OPIM-C (Tang, Tang, Xiao and Yuan, SIGMOD 2018): grow two pools until they certify.

    Departures: the sets are sketches with stratified roots, and the pools grow by the root of 2,
    not by 2. It also waits for enough covered sets to make the seeds good, and skips the sizes that
    cannot give them. It bounds the optimum after five prefixes of the seeds, not after all, and a
    large second pool is smaller than the first. Under a budget the bound is a fractional knapsack,
    and the goal is half of the usual one.
    """
    sampler, constraint = task.sampler, task.constraint
    sizes = bounds.OpimSizes.of(task.log_choices, task.least_share, task.eps, task.delta)
    largest = max(sampler.sets_within(MAX_POOL_BYTES), WORD_BITS)
    first = _whole_words(min(sizes.first, largest))
    # The bounds must hold at every size that could be tried, whichever of them are.
    doublings = np.arange(0, max(math.log2(largest / first), 1e-9), 1 / _SIZES_PER_DOUBLING)
    schedule = sorted({_whole_words(first * 2**doubling) for doubling in doublings})
    a = math.log(3 * len(schedule) / task.delta)
    goal = (GREEDY_FACTOR - task.eps) / (1 if constraint.costs is None else 2)
    wanted = max(_COVERED_PER_SEED * constraint.k, _LEAST_COVERED) if task.samples is None else 0
    affordable = sampler.sets_within(_QUALITY_BYTES) / 2

    pool, needed = Pool(sampler), task.samples or min(wanted, affordable)
    for size in schedule:
        is_last = size == schedule[-1]
        if size < needed and not is_last:
            continue
        picks = _greedy_on(pool.grow(size), constraint)
        if picks.covered < wanted and size < affordable and not is_last:
            # Seeds cover more of the pool that chose them than they will of a larger one.
            needed = min(1.1 * size * wanted / max(picks.covered, 1), affordable)
            continue
        checks = min(size, max(sampler.sets_within(_CHECKING_BYTES), size // 3))
        ratio, hits = _certificate(task, picks, checks, a)
        if size >= sizes.last and constraint.costs is None:
            ratio = max(ratio, goal)
        if ratio >= goal or size >= sizes.last:
            break
        needed = min(1.4 * size, sizes.last)
    notes = []
    if ratio < goal:
        notes.append(f"no pool within the size limit certifies the goal of {goal:.3f}")
    if picks.covered < wanted:
        notes.append(
            f"to save time, sampling stopped with {picks.covered:,.0f} sets covered where "
            f"{wanted:,} are usual; more samples may give better seeds"
        )
    return Choice(picks.seeds, ratio, size, tuple(notes), hits)


def imm(task: Task) -> Choice:
    """IMM (Tang, Shi and Xiao, SIGMOD 2015), with Chen's (2018) fix: the final pool is fresh.

    Departure: the sets are sketches with stratified roots, so shares of their mass take the place
    of shares of the node count.
    """
    if task.constraint.costs is not None:
        raise InputError("IMM has no form for a budget: use the algorithm opim_c")
    if task.samples is not None:
        raise InputError("IMM sets its own number of samples: steer it with eps")
    sampler, least = task.sampler, task.least_share
    rounds = math.log2(max(sampler.graph.num_nodes, 1 / least))
    sizes = bounds.ImmSizes.of(task.log_choices, rounds, task.eps, task.delta)

    def pool_size(sets: float) -> int:
        if sets > sampler.sets_within(MAX_POOL_BYTES):
            raise InputError(
                f"IMM needs {sets:,.0f} reverse sets here, which is past the limit of "
                f"{MAX_POOL_BYTES // 2**30} GiB: raise eps, or use the algorithm opim_c"
            )
        return _whole_words(sets)

    pool, slack = Pool(sampler, CHECKING), 1 + math.sqrt(2) * task.eps
    for guess in (2.0**-i for i in range(1, math.floor(rounds))):
        picks = _greedy_on(pool.grow(pool_size(sizes.search / guess)), task.constraint)
        if (share := picks.gains.sum() / pool.samples) >= slack * guess:
            least = max(least, min(share / slack, 1))
            break
    pool = Pool(sampler).grow(pool_size(sizes.final / least))
    return Choice(_greedy_on(pool, task.constraint).seeds, GREEDY_FACTOR - task.eps, pool.samples)


def on_fixed_samples(task: Task, *, lazy: bool) -> Choice:
    """Greedy (Kempe, Kleinberg and Tardos, 2003) or, if lazy, CELF (Leskovec et al., 2007).

    Departure: the fixed samples are sketches, not forward cascades. Both give the same seeds,
    and a second pool gives them OPIM's one-shot certificate.
    """
    default = min(_FIXED_SAMPLES, task.sampler.sets_within(MAX_POOL_BYTES))
    size = checked_size(task.sampler, task.samples or default)
    picks = _greedy_on(Pool(task.sampler).grow(size), task.constraint, lazy)
    ratio, hits = _certificate(task, picks, size, math.log(2 / task.delta))
    return Choice(picks.seeds, ratio, size, hits=hits)


def degree_discount(task: Task) -> Choice:
    """Degree discount (Chen, Wang and Yang, KDD 2009); see `DegreeDiscount` for its two forms."""
    graph = task.sampler.graph
    probability, size = np.asarray(graph.probability), size_class(graph)
    is_papers_case = (
        graph.about.provenance.undirected
        and not task.has_values
        and task.constraint.costs is None
        and len(np.unique(probability)) == 1
    )
    values = lengthened(task.sampler.values.astype(np.float32), size.nodes)
    given = (padded(graph, size), values, probability[0] if is_papers_case else None)
    scores = OnDevice(DegreeDiscount(*jax.device_put(given)), graph.num_nodes)
    return Choice(task.constraint.select(scores, lazy=False)[0])


def degree(task: Task) -> Choice:
    """The nodes of largest out-degree."""
    degrees = fixed_scores(np.diff(np.asarray(task.sampler.graph.outgoing.start)))
    return Choice(task.constraint.select(degrees, lazy=True)[0])


ALGORITHMS: dict[str, Callable[[Task], Choice]] = {
    "opim_c": opim_c,
    "imm": imm,
    "celf": functools.partial(on_fixed_samples, lazy=True),
    "greedy": functools.partial(on_fixed_samples, lazy=False),
    "degree_discount": degree_discount,
    "degree": degree,
}


def _greedy_on(pool: Pool, constraint: Constraint, lazy: bool = True) -> _Picks:
    with progress("Choosing seeds"):
        own = pool.sampler.own * (pool.samples / pool.sampler.mass)
        objective = WithOwnValues(pool.objective(), own)
        return _Picks(*constraint.select(objective, lazy=lazy), objective, pool.samples)


def _certificate(task: Task, picks: _Picks, checks: int, a: float) -> tuple[float, Hits]:
    """A bound on the seeds' share of the best spread that fails with probability ``2 exp(-a)``."""
    sampler, (seeds, gains, objective, size) = task.sampler, picks
    lengths = np.unique(np.linspace(0, len(seeds), _PREFIXES).round()).astype(int)
    with progress("Bounding the best spread"):
        most, state = math.inf, objective.empty()
        for begin, end in itertools.pairwise([0, *lengths]):
            state = functools.reduce(objective.add, seeds[begin:end], state)
            further = objective.gains(state)
            further[seeds[:end]] = 0
            most = min(most, gains[:end].sum() + task.constraint.most_gain(further))
    hits = Hits(sampler.first_hits(CHECKING, checks, seeds), checks)
    own = objective.own[seeds].sum() / size
    least = own + bounds.lower_count(hits.counts.sum(), a) / checks
    return min(float(least * size / bounds.upper_count(most, a)), 1.0), hits


def _whole_words(sets: float) -> int:
    return WORD_BITS * math.ceil(sets / WORD_BITS)
