"""Pools of reverse-reachable sets, drawn in numbered batches on all cores or devices."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy import sparse

from jaxbandit.graphs.graph import Graph
from jaxbandit.host.crews import Crew
from jaxbandit.host.devices import host_jit
from jaxbandit.host.errors import InputError, whole_number
from jaxbandit.host.keys import key_words
from jaxbandit.host.progress import progress
from jaxbandit.influence import planning
from jaxbandit.influence.inputs import PerItem, per_item
from jaxbandit.influence.prepared import check_model, prepared
from jaxbandit_kernels import reverse
from jaxbandit_kernels.arrays import WORD_BITS
from jaxbandit_kernels.bitparallel import Sweep
from jaxbandit_kernels.coverage import ListedSets, PackedSets
from jaxbandit_kernels.forms import gpu_form
from jaxbandit_kernels.frontier import Visits
from jaxbandit_kernels.hashing import Stream
from jaxbandit_kernels.models import Model
from jaxbandit_kernels.tallies import Frontier, Kernel
from jaxbandit_kernels.walks import reverse_walk

MAX_POOL_BYTES = 2**31

# Most sets are tiny and a few are huge, so a pilot needs many of them.
_PILOT_SAMPLES = [1024, 128]
_PILOT_POOL = -1
# The search is chosen for a job of so many sets.
_USUAL_SETS = 2**20


class _Hits(NamedTuple):
    counts: Any  # [seeds]
    overflowed: Any


class Members(NamedTuple):
    """A batch of listed sets: node ``node[i]`` is in set ``sample[i]``."""

    node: NDArray[np.int32]
    sample: NDArray[np.int32]


@dataclasses.dataclass(frozen=True)
class ReverseSampler:
    """Draws set number i of pool number j; all of them are independent."""

    crew: Crew
    key: Array
    graph: Graph
    total_value: float
    work: planning.Work | None  # the frontier's, or None for sweeps
    tables: Any
    roots: reverse.Roots
    bytes_per_set: float  # an estimate, from the pilot

    @classmethod
    def start(
        cls,
        crew: Crew,
        key: Array,
        graph: Graph,
        model: Model,
        values: NDArray | None,
        kernel_name: planning.KernelName = "auto",
    ) -> "ReverseSampler":
        planning.check_kernel_name(kernel_name)
        total_value = graph.num_nodes if values is None else values.sum()
        if not total_value:
            raise InputError("no node has a positive value, so there is nothing to reach")
        worth = None if values is None else jax.numpy.asarray(values, np.float32)
        roots = reverse.Roots.of(graph.num_nodes, worth)

        def run_pilot(kernel: Frontier, samples: int) -> planning.Pilot:
            walk = prepared(graph, model, reverse_walk)
            found = _batch(key, walk, roots, _PILOT_POOL, 0, samples, kernel=kernel)
            items, *rest = jax.device_get(found[2:])
            return planning.Pilot(items - (kernel.samples - samples), *rest)

        swept = graph.outgoing
        work = planning.frontier_work(run_pilot, swept, kernel_name, _PILOT_SAMPLES, _USUAL_SETS)
        tables: Any
        if work is None:
            tables, size = prepared(graph, model, Sweep.backward), graph.num_nodes / 8
        else:
            tables, size = prepared(graph, model, reverse_walk), 4 * (work.items + 1)
        return cls(crew, key, graph, float(total_value), work, tables, roots, size)

    @property
    def num_nodes(self) -> int:
        return self.graph.num_nodes

    @property
    def is_listed(self) -> bool:
        """Whether sets come as `Members`, and not as packed bits."""
        return self.work is not None

    def sets_within(self, num_bytes: float) -> int:
        """About how many sets take so many bytes."""
        return max(int(num_bytes / self.bytes_per_set), 1)

    def batches(self, pool: int, start: int, stop: int) -> Iterator[Sequence[NDArray]]:
        """The sets from ``start``, a multiple of 32, up to ``stop``: `Members`, or packed bits."""

        def draw(shared: Any, first: int, kernel: Kernel) -> Sequence[NDArray]:
            def attempt(own: Kernel) -> Any:
                found = _batch(*shared, pool, first, stop, kernel=own)
                if gpu_form() and isinstance(found, Visits):  # fetch little more than was used
                    return _head(found, length=1 << int(found.items).bit_length())
                return found

            found = planning.with_room(attempt, kernel)
            if not isinstance(found, Visits):
                return [np.asarray(found)[:, : -((first - stop) // WORD_BITS)]]
            reached = np.flatnonzero(found.node[: found.items] < self.num_nodes)
            return Members(np.take(found.node, reached), np.take(found.sample, reached) + first)

        return self._each_batch(draw, (), start, stop)

    def first_hits(self, pool: int, samples: int, seeds: NDArray[np.int32]) -> NDArray[np.int64]:
        """For each seed, the sets that it meets and no earlier seed does. No set is fetched."""
        place = np.full(self.num_nodes + 1, len(seeds), np.int32)
        place[seeds] = np.arange(len(seeds))

        def count(shared: Any, first: int, kernel: Kernel) -> Sequence[NDArray]:
            def attempt(own: Kernel) -> _Hits:
                found = _batch(*shared[:3], pool, first, samples, kernel=own)
                return _first_hits(found, *shared[3:], samples=own.samples)

            return [planning.with_room(attempt, kernel).counts]

        batches = self._each_batch(count, (seeds, place), 0, samples)
        return sum((counts for (counts,) in batches), np.zeros(len(seeds), np.int64))

    def _each_batch(
        self,
        function: Callable[..., Sequence[NDArray]],
        more: tuple[Any, ...],
        start: int,
        stop: int,
    ) -> Iterator[Sequence[NDArray]]:
        kernel = self._kernel(stop - start)
        firsts = range(start, stop, kernel.samples)
        shared = (self.key, self.tables, self.roots, *more)
        with progress("Sampling reverse sets", len(firsts)) as advance:
            for batch in self.crew.map(functools.partial(function, kernel=kernel), shared, firsts):
                yield batch
                advance(1)

    def _kernel(self, sets: int) -> Kernel:
        """A CPU's batches are all alike. A GPU's follow the job."""
        size = planning.in_few_sizes(sets) if gpu_form() else 2**30
        if self.work is None:
            return planning.plan_sweeps(
                self.graph.outgoing, size, self.crew.memory, stratified=False
            )
        return planning.plan_frontier(self.work, size, self.crew.memory)


@dataclasses.dataclass
class Pool:
    """Reverse-reachable sets, kept on the host. Memory follows their total size."""

    sampler: ReverseSampler
    number: int = 0
    samples: int = 0
    _batches: list[Any] = dataclasses.field(default_factory=list, repr=False)

    def grow(self, samples: int) -> "Pool":
        """Draw until there are ``samples`` sets. Only whole words can be added to."""
        assert self.samples % WORD_BITS == 0
        self._batches += self.sampler.batches(self.number, self.samples, samples)
        self.samples = samples
        return self

    def for_coverage(self) -> ListedSets | PackedSets:
        """For each node, the sets that hold it, as the coverage kernels take them."""
        if not self.sampler.is_listed:
            self._batches = [[np.hstack([bits for (bits,) in self._batches])]]
            return PackedSets(jax.device_put(self._batches[0][0]))
        by_node = self._by_node()
        element = np.zeros(planning.padded_length(by_node.nnz), np.int32)
        element[: by_node.nnz] = by_node.indices
        weights = np.ones(planning.padded_length(self.samples), np.int32)
        return ListedSets(*jax.device_put((by_node.indptr.astype(np.int32), element, weights)))

    def to_scipy(self) -> sparse.csr_array:
        """A boolean matrix of sets by nodes, whose columns follow ``graph.labels``."""
        if self.sampler.is_listed:
            return self._by_node().T.tocsr()
        blocks = (
            np.unpackbits(np.ascontiguousarray(bits).view(np.uint8), axis=1, bitorder="little")
            for (bits,) in self._batches
        )
        return sparse.vstack([sparse.csr_array(block.T > 0) for block in blocks])[: self.samples]

    def _by_node(self) -> sparse.csr_array:
        node, sample = (np.concatenate(column) for column in zip(*self._batches, strict=True))
        self._batches = [Members(node, sample)]
        pairs = sparse.coo_array(
            (np.ones(len(node), bool), (node, sample)), shape=(self.sampler.num_nodes, self.samples)
        )
        # No pair repeats, and saying so spares SciPy a sort of every row.
        pairs.has_canonical_format = True
        return pairs.tocsr()


def sample_reverse_sets(
    key: Array,
    graph: Graph,
    samples: int,
    *,
    model: Model = "ic",
    values: PerItem | None = None,
    kernel: planning.KernelName = "auto",
) -> Pool:
    """Draw independent reverse-reachable sets. With ``values``, roots are drawn in proportion.

    Use the result's ``to_scipy()``, or its ``for_coverage()`` with the coverage kernels.
    """
    key_words(key)
    check_model(graph, model)
    worth = None if values is None else per_item(graph.labels, values, "values")
    sampler = ReverseSampler.start(Crew.of(distributed=False), key, graph, model, worth, kernel)
    return Pool(sampler).grow(checked_size(sampler, samples))


def checked_size(sampler: ReverseSampler, samples: int) -> int:
    """The number of sets, if a pool can hold so many."""
    return whole_number("samples, on this graph,", samples, 1, sampler.sets_within(MAX_POOL_BYTES))


@host_jit("kernel")
def _batch(
    key: Array,
    tables: Any,
    roots: reverse.Roots,
    pool: int,
    first: Array,
    stop: Array,
    kernel: Kernel,
) -> Visits | Array:
    if isinstance(kernel, Frontier):
        return reverse.listed_batch(Stream.of(key, pool), tables, roots, first, stop, kernel)
    return reverse.packed_batch(Stream.of(key, pool), tables, roots, first, stop, kernel)


@host_jit("samples")
def _first_hits(found: Visits | Array, seeds: Array, place: Array, samples: int) -> _Hits:
    if isinstance(found, Visits):
        return _Hits(reverse.listed_hits(found, place, samples, len(seeds)), found.overflowed)
    return _Hits(reverse.packed_hits(found, seeds), False)


@host_jit("length")
def _head(found: Visits, length: int) -> Visits:
    return found._replace(sample=found.sample[:length], node=found.node[:length])
