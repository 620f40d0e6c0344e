"""Spread estimates for labelled seeds, on all cores or devices."""

import dataclasses
import math
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from jax import Array
from numpy.typing import NDArray

from jaxbandit.graphs.graph import Graph
from jaxbandit.host.crews import Crew
from jaxbandit.host.devices import host_jit
from jaxbandit.host.errors import InputError, whole_number
from jaxbandit.host.intervals import Z_95
from jaxbandit.host.keys import key_words
from jaxbandit.host.progress import progress
from jaxbandit.influence import planning
from jaxbandit.influence.inputs import PerItem, per_item
from jaxbandit.influence.prepared import check_model, edges_of, prepared
from jaxbandit_kernels.arrays import WORD_BITS
from jaxbandit_kernels.hashing import Stream
from jaxbandit_kernels.influence import MAX_SAMPLES
from jaxbandit_kernels.models import Model
from jaxbandit_kernels.tallies import (
    MIN_STRATIFIED_SAMPLES,
    Batch,
    Frontier,
    Kernel,
    Tally,
    mean_and_stderr,
)
from jaxbandit_kernels.walks import Walk

_PILOT_SAMPLES = [8, 2]


@dataclasses.dataclass(frozen=True)
class SpreadEstimate:
    """A Monte-Carlo estimate of the expected number, or value, of active nodes."""

    mean: float
    stderr: float
    samples: int
    kernel: str
    activation: pd.Series | None = dataclasses.field(default=None, repr=False, compare=False)
    """Each node's probability of ending up active, by label, if it was asked for."""

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        return self.mean - Z_95 * self.stderr, self.mean + Z_95 * self.stderr


def estimate_spread(
    key: Array,
    graph: Graph,
    seeds: Iterable[Hashable],
    *,
    model: Model = "ic",
    samples: int = 10_000,
    precision: float | None = None,
    values: PerItem | None = None,
    activation: bool = False,
    kernel: planning.KernelName = "auto",
    distributed: bool = True,
) -> SpreadEstimate:
    """Estimate how many nodes the seeds activate, themselves included.

    Args:
        seeds: Node labels.
        model: ``"ic"`` for independent cascade or ``"lt"`` for linear threshold.
        samples: The number of cascades; with ``precision``, the least number.
        precision: Go on until the 95% interval lies within this fraction of the mean.
        values: What each node counts for in place of 1. Nodes that a mapping omits count for 0.
        activation: Also estimate each node's probability of ending up active.
        kernel: ``"bitparallel"`` or ``"frontier"``, to overrule the automatic choice.
        distributed: After ``jax.distributed.initialize``, share the work with the other processes,
            which must all make this same call.

    >>> graph = Graph.from_edges([("a", "b", 1.0), ("b", "c", 0.5)])
    >>> round(estimate_spread(jax.random.key(0), graph, ["a"]).mean, 1)
    2.5
    """
    job = _Job(model, samples, precision, activation, kernel)
    sampler = _Sampler.start(key, graph, [seeds], values, job, distributed)
    sampler.run(samples, precision)
    estimate = sampler.estimates(sampler.totals)[0]
    if not activation:
        return estimate
    shares = pd.Series(sampler.visits[0] / sampler.drawn, graph.labels, name="activation")
    return dataclasses.replace(estimate, activation=shares)


def estimate_spreads(
    key: Array,
    graph: Graph,
    seed_sets: Iterable[Iterable[Hashable]],
    *,
    model: Model = "ic",
    samples: int = 10_000,
    precision: float | None = None,
    values: PerItem | None = None,
    kernel: planning.KernelName = "auto",
    distributed: bool = True,
) -> pd.DataFrame:
    """Score many seed sets on the same samples. The arguments are those of `estimate_spread`.

    Returns a row for each set: ``mean``, ``stderr`` and ``samples``, and its ``difference`` from
    the first set with ``difference_stderr``. Common samples make differences far more precise than
    separate estimates would.
    """
    job = _Job(model, samples, precision, False, kernel)
    sampler = _Sampler.start(key, graph, seed_sets, values, job, distributed)
    sampler.run(samples, precision)
    estimates = sampler.estimates(sampler.totals)
    differences = sampler.estimates(sampler.totals - sampler.totals[:, :1])
    return pd.DataFrame(
        [
            (own.mean, own.stderr, own.samples, difference.mean, difference.stderr)
            for own, difference in zip(estimates, differences, strict=True)
        ],
        columns=["mean", "stderr", "samples", "difference", "difference_stderr"],
    )


class _Job(NamedTuple):
    model: Model
    samples: int
    precision: float | None
    by_node: bool
    kernel: planning.KernelName


@dataclasses.dataclass
class _Sampler:
    """Draws cascades in numbered batches, and keeps their totals."""

    crew: Crew
    key: Array
    kernel: Kernel
    tables: Any
    seed_sets: NDArray[np.int32]
    values: NDArray[np.float32] | None
    by_node: bool
    totals: NDArray[np.float64]  # [groups, sets]
    visits: Any = 0
    drawn: int = 0

    @classmethod
    def start(
        cls,
        key: Array,
        graph: Graph,
        seed_sets: Iterable[Iterable[Hashable]],
        values: PerItem | None,
        job: _Job,
        distributed: bool,
    ) -> "_Sampler":
        words, model = key_words(key), job.model
        check_model(graph, model)
        planning.check_kernel_name(job.kernel)
        samples = whole_number("samples", job.samples, 2, MAX_SAMPLES)
        padded = _padded([graph.indices(seeds, "seed") for seeds in seed_sets], graph.num_nodes)
        worth = (
            None if values is None else per_item(graph.labels, values, "values").astype(np.float32)
        )
        crew = Crew.of(distributed, words, edges_of(graph), padded, worth, job)

        def run_pilot(kernel: Frontier, size: int) -> planning.Pilot:
            walk = prepared(graph, model, kernel.prepare)
            return planning.Pilot(*jax.device_get(_pilot(key, walk, padded, size, kernel=kernel)))

        swept, name = graph.incoming, job.kernel
        if name == "auto" and planning.needs_no_pilot(swept, samples):
            name = "bitparallel"
        work = planning.frontier_work(run_pilot, swept, name, _PILOT_SAMPLES, samples)
        kernel: Kernel
        if work is None:
            stratified = samples >= MIN_STRATIFIED_SAMPLES
            kernel = planning.plan_sweeps(swept, samples, crew.memory, stratified=stratified)
        else:
            kernel = planning.plan_frontier(work, samples, crew.memory)
        tables = prepared(graph, model, kernel.prepare)
        return cls(
            crew, key, kernel, tables, padded, worth, job.by_node, np.empty((0, len(padded)))
        )

    def run(self, samples: int, precision: float | None) -> None:
        """Draw ``samples`` cascades, and then as many as ``precision`` needs."""
        if precision is None:
            return self._draw_until(int(samples))
        if not 0 < precision < 1:
            raise InputError(f"precision is a fraction of the mean, such as 0.01, not {precision}")
        wanted = float(samples)
        while wanted > self.drawn:
            if wanted > MAX_SAMPLES:
                raise InputError(
                    f"a precision of {precision:g} needs about {wanted:,.0f} samples, "
                    f"and the limit is {MAX_SAMPLES:,}: ask for less"
                )
            # A later batch can only start at a whole word.
            self._draw_until(WORD_BITS * math.ceil(wanted / WORD_BITS))
            errors = [Z_95 * e.stderr / e.mean for e in self.estimates(self.totals) if e.mean]
            shortfall = max(errors, default=0) / precision
            wanted = 1.05 * shortfall**2 * self.drawn if shortfall > 1 else 0
        return None

    def estimates(self, totals: NDArray[np.float64]) -> list[SpreadEstimate]:
        group = self.kernel.group
        sizes = np.minimum(self.drawn - np.arange(0, self.drawn, group), group)[:, None]
        means, stderrs = mean_and_stderr(totals, sizes, self.drawn, lambda x: x.sum(axis=0))
        name = type(self.kernel).__name__.lower()
        return [
            SpreadEstimate(float(mean), float(stderr), self.drawn, name)
            for mean, stderr in zip(means, stderrs, strict=True)
        ]

    def _draw_until(self, stop: int) -> None:
        def draw_batch(shared: Any, first: int) -> tuple[Any, ...]:
            def attempt(kernel: Kernel) -> Tally:
                return _tally(*shared, first, stop, kernel=kernel, by_node=self.by_node)

            return planning.with_room(attempt, self.kernel)[:2]

        shared = (self.key, self.tables, self.seed_sets, self.values)
        firsts = range(self.drawn, stop, self.kernel.samples)
        totals = [self.totals]
        with progress("Sampling cascades", len(firsts)) as advance:
            for batch_totals, visits in self.crew.map(draw_batch, shared, firsts):
                totals.append(np.asarray(batch_totals, float).T)
                self.visits += visits
                advance(1)
        self.totals = np.concatenate(totals)[: math.ceil(stop / self.kernel.group)]
        self.drawn = stop


def _padded(seed_sets: list[NDArray[np.int32]], num_nodes: int) -> NDArray[np.int32]:
    if not seed_sets:
        raise InputError("there are no seed sets to score")
    length = planning.padded_length(max(len(seeds) for seeds in seed_sets))
    padded = np.full((len(seed_sets), length), num_nodes, np.int32)
    for row, seeds in zip(padded, seed_sets, strict=True):
        row[: len(seeds)] = seeds
    return padded


@host_jit("kernel")
def _pilot(
    key: Array, walk: Walk, seed_sets: Array, samples: Array, kernel: Frontier
) -> tuple[Array, ...]:
    """The fields of a `Pilot`, each at its largest over the seed sets."""
    batch = Batch(Stream.of(key).child(-2), seed_sets, None, jax.numpy.int32(0), samples)
    found = jax.lax.map(lambda seeds: kernel.search(walk, seeds, batch)[2:], seed_sets)
    return jax.tree.map(jax.numpy.max, found)


@host_jit("kernel", "by_node")
def _tally(
    key: Array,
    tables: Any,
    seed_sets: Array,
    values: Array | None,
    first: Array,
    stop: Array,
    kernel: Kernel,
    by_node: bool,
) -> Tally:
    tally = kernel.tally(tables, Batch(Stream.of(key), seed_sets, values, first, stop))
    return tally if by_node else tally._replace(visits=tally.visits[:, :0])
