"""Which search to run, and in what batches.

The choice of search rests on a pilot with a key of its own, so it depends on the inputs and the
key alone. Batch sizes also depend on the device, but they change no draw.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

import jax

from jaxbandit.host.errors import InputError, unknown
from jaxbandit_kernels.arrays import WORD_BITS
from jaxbandit_kernels.forms import gpu_form
from jaxbandit_kernels.frontier import GROUP, MAX_SAMPLES
from jaxbandit_kernels.graph import Adjacency
from jaxbandit_kernels.tallies import (
    CPU_WORDS,
    BitParallel,
    Frontier,
    Kernel,
    Scout,
    gpu_words_each,
)

Result = TypeVar("Result")
KernelName = Literal["auto", "bitparallel", "frontier"]

_USUAL_SWEEPS = 20
# A cascade this deep is measured to its end, or until sweeps are sure to be the faster way.
_DEEP = 128
_PILOT_CAPACITY = 2**15
_BYTES_PER_ITEM = 48
_MAX_CAPACITY = 2**29

# A GPU's costs in seconds. They are estimates for an H100, from its bandwidth and from counts.
_LAUNCH, _WORD, _ITEM = 4e-6, 2e-12, 5e-10
_LAUNCHES_PER_SWEEP, _LAUNCHES_PER_STEP = 8, 20
# Its sweeps carry one hop each, and so it needs more of them.
_GPU_SWEEPS = 30
_NEGLIGIBLE = 0.1
# A batch of this size hides all launches. Beyond it, batches are better dealt to several devices.
_GPU_WORDS, _GPU_CAPACITY = 2**30, 2**26


class Pilot(NamedTuple):
    """What a small frontier search showed."""

    items: Any
    waves: Any
    hops: Any
    overflowed: Any


class Work(NamedTuple):
    """One sample's items in the queue, and the steps that must follow one another."""

    items: float
    depth: int


def check_kernel_name(name: str) -> None:
    if name not in ("auto", "bitparallel", "frontier"):
        raise unknown("kernel", name, ["auto", "bitparallel", "frontier"])


def needs_no_pilot(swept: Adjacency, samples: int) -> bool:
    """Whether sweeps take so little time that no pilot could save what it takes to compile one."""
    return gpu_form() and _gpu_sweeps(swept, samples, _GPU_SWEEPS) < _NEGLIGIBLE


def frontier_work(
    run_pilot: Callable[[Frontier, int], Pilot],
    swept: Adjacency,
    name: KernelName,
    sizes: list[int],
    samples: int,
) -> Work | None:
    """The frontier's work for one sample, or None if sweeping ``swept`` is the better search.

    ``run_pilot`` searches so many samples: the first of the falling ``sizes`` that fits its queue.
    The job itself will draw about ``samples``.
    """
    if name == "bitparallel":
        return None
    sweeps_win = _sweeps_win_on_gpu if gpu_form() else _sweeps_win_on_cpu
    wider = 32 if gpu_form() else 1
    kernel = Scout(sizes[0], wider * _PILOT_CAPACITY, block=wider * 256)
    items, size, smaller = 0.0, sizes[0], sizes[1:]
    while True:
        pilot = run_pilot(kernel, size)
        items = max(items, pilot.items / size)
        work = Work(items, int(pilot.waves))
        if name == "auto" and sweeps_win(swept, samples, work, int(pilot.hops)):
            return None
        if not pilot.overflowed:
            return work
        if smaller:
            size, *smaller = smaller
        else:
            kernel = dataclasses.replace(kernel, capacity=4 * kernel.capacity)


def with_room(attempt: Callable[[Any], Result], kernel: Kernel) -> Result:
    """Fetch ``attempt(kernel)``, with a longer queue for as long as the result has overflowed."""
    result = jax.device_get(attempt(kernel))
    while isinstance(kernel, Frontier) and result.overflowed:
        if kernel.capacity >= _MAX_CAPACITY:
            raise InputError(
                "the cascades outgrew the frontier's queue: use the bitparallel kernel"
            )
        kernel = dataclasses.replace(kernel, capacity=2 * kernel.capacity)
        result = jax.device_get(attempt(kernel))
    return result


def padded_length(length: int) -> int:
    """At most a quarter longer, and one of few lengths, so that new sizes seldom compile."""
    step = 2 ** max(length.bit_length() - 3, 0)
    return step * max(-(-length // step), 1)


def in_few_sizes(samples: int) -> int:
    """Rounded up to 2^13, 2^16, 2^19 and so on, since each size of batch compiles."""
    size = 2**13
    while size < samples:
        size *= 8
    return size


def plan_frontier(work: Work, samples: int, memory: int) -> Frontier:
    """Batches that fill the cache on a CPU and the device on a GPU, in few distinct shapes."""
    # On a CPU, enough cascades at once to keep the blocks full, however deep each one is.
    wanted = _GPU_CAPACITY if gpu_form() else max(2**17, 4 * 512 * work.depth)
    capacity, headroom = min(wanted, memory / _BYTES_PER_ITEM / 2), 1.5 * max(work.items, 1)
    fitting = _power_of_two(max(capacity / headroom, 2)) // 2
    batch = min(fitting, _power_of_two(samples), MAX_SAMPLES if gpu_form() else GROUP)
    block = min(max(_power_of_two(batch * headroom) // 32, 2**12), 2**20) if gpu_form() else 512
    return Frontier(batch, _power_of_two(batch * headroom + 2 * block), block)


def plan_sweeps(swept: Adjacency, samples: int, memory: int, *, stratified: bool) -> BitParallel:
    """Words that fill a CPU's vector, or a GPU's memory. Fewer if there is less memory or need."""
    words = -(-samples // WORD_BITS)
    if not gpu_form():
        fitting = (
            _power_of_two(max(memory / 4 / (swept.num_slots + 4 * len(swept.row)), 2) + 1) // 2
        )
        return BitParallel(min(CPU_WORDS, fitting, _power_of_two(words)), stratified)
    fitting = max(min(memory // 4, _GPU_WORDS) // gpu_words_each(swept), 1)
    return BitParallel(min(padded_length(-(-words // -(-words // fitting))), fitting), stratified)


def _sweeps_win_on_cpu(swept: Adjacency, samples: int, work: Work, hops: int) -> bool:
    """An item is worth 4,000 slots while a sweep stays in the cache, and 400 far outside it."""
    slots = swept.num_slots + len(swept.row)
    items_per_sweep = slots / min(max(4000 * (1e5 / slots) ** 0.4, 400), 4000)
    return work.items > items_per_sweep * (hops if hops >= _DEEP else _USUAL_SWEEPS)


def _sweeps_win_on_gpu(swept: Adjacency, samples: int, work: Work, hops: int) -> bool:
    frontier = samples * work.items * _ITEM + work.depth * _LAUNCHES_PER_STEP * _LAUNCH
    return frontier > _gpu_sweeps(swept, samples, max(hops, _GPU_SWEEPS))


def _gpu_sweeps(swept: Adjacency, samples: int, sweeps: int) -> float:
    """Seconds. A sweep moves about three words for each edge, and four for each node."""
    words = -(-samples // WORD_BITS) * (3 * len(swept.edge) + 4 * len(swept.row))
    return sweeps * (_LAUNCHES_PER_SWEEP * _LAUNCH + words * _WORD)


def _power_of_two(at_least: float) -> int:
    return 1 << (max(int(-(-at_least // 1)), 1) - 1).bit_length()
