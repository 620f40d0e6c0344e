"""Compiling for the host's own calls, and spreading independent batches over cores and devices."""

import collections
import functools
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import jax

from jaxbandit_kernels.forms import by_platform, current_form, gpu_form, in_form

Task = TypeVar("Task")
Result = TypeVar("Result")

# These names are internal to XLA. This pass splits every small step over the cores, which makes
# two slower than one; we run a batch on each core instead.
_UNWANTED_PASSES = ["cpu-parallel-task-assigner"]
if jax.__version_info__ < (0, 12):
    # The first drops the barriers of `materialize` before fusion; the second cannot compile them.
    _UNWANTED_PASSES += ["cse_barrier_expander", "small-while-loop-hoisting"]
_CPU_OPTIONS = {"xla_disable_hlo_passes": ",".join(_UNWANTED_PASSES)}
_CPU_MEMORY = 4 * 2**30
_UNKNOWN_MEMORY = 8 * 2**30


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def host_jit(*static: str) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Like ``jax.jit``, with these static keywords, for a function that no ``jit`` will enclose."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            with in_form(current_form()):  # the platform is known, so one form is traced
                return jitted(function, static)(*arguments, **keywords)

        return call

    return decorate


@functools.cache
def jitted(function: Callable[..., Result], static: tuple[str, ...]) -> Callable[..., Result]:
    """Made at the first call, because asking for the back end starts it."""
    options = _CPU_OPTIONS if on_cpu() else None
    return jax.jit(function, static_argnames=static, compiler_options=options)


def one_run_at_a_time(function: Callable[..., Result]) -> Callable[..., Result]:
    """On a CPU, make ``vmap`` loop over the runs: for work that fills the vector lanes by itself.

    Each run then stays in the cache, and waits for no other. Pass traced arrays as arguments.
    """
    # The jit keeps the function's constants inside, where a mapped cond cannot map them.
    in_turn = jax.custom_batching.sequential_vmap(jax.jit(function))
    return by_platform(lambda *arguments: (function if gpu_form() else in_turn)(*arguments))


def seldom(change: Callable[..., Result]) -> Callable[..., Result]:
    """From ``(due, *arguments)`` to ``change(*arguments)`` if due, or else to the last argument.

    Under ``vmap`` a ``cond`` would do the work in every round. This skips it unless a run is due.
    """

    def if_due(due: Any, *arguments: Any) -> Result:
        return jax.lax.cond(due, change, lambda *arguments: arguments[-1], *arguments)

    wrapped = jax.custom_batching.custom_vmap(jax.jit(if_due))

    @wrapped.def_vmap
    def rule(size: int, batched: list[Any], *arguments: Any) -> tuple[Result, Any]:
        axes = jax.tree.map(lambda is_batched: 0 if is_batched else None, tuple(batched))
        changed = jax.vmap(one_run_at_a_time(if_due), axes, axis_size=size)
        kept = jax.vmap(lambda *arguments: arguments[-1], axes, axis_size=size)
        result = jax.lax.cond(arguments[0].any(), changed, kept, *arguments)
        return result, jax.tree.map(lambda _: True, result)

    return wrapped


def workers() -> list[Any]:
    """A device for each batch that may run at once. A lone CPU device appears once per core."""
    devices = jax.local_devices()
    if not on_cpu() or len(devices) > 1:
        return devices
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return devices * (cores or 1)


def memory_per_worker() -> int:
    """The bytes of scratch space that one batch should stay within."""
    if on_cpu():
        return _CPU_MEMORY // len(workers())
    # The limit, and not what is free, so that the same call always gets the same batches. Some
    # allocators keep no statistics.
    statistics = jax.local_devices()[0].memory_stats() or {}
    return (statistics.get("bytes_limit") or _UNKNOWN_MEMORY) // 4


def map_over_workers(
    function: Callable[[Any, Task], Result],
    shared: Any,
    tasks: Iterable[Task],
    abandoned: threading.Event | None = None,
    keeps_all: bool = False,
) -> Iterator[Result]:
    """``function(shared, task)`` for each task, in order, with ``shared`` on the worker's device.

    The function must wait for its own result, for instance by fetching it to the host. After an
    error or Ctrl-C, ``abandoned`` is set, so that a long task can stop early. If the caller
    ``keeps_all`` results anyway, workers run ahead freely and none waits for a slow task.
    """
    abandoned = abandoned or threading.Event()
    devices, form = workers(), current_form()
    copies = {device: jax.device_put(shared, device) for device in set(devices)}
    idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for device in devices:
        idle.put(device)

    def work(task: Task) -> Result:
        device = idle.get()
        try:
            with in_form(form):
                return function(copies[device], task)
        except BaseException:
            abandoned.set()
            raise
        finally:
            idle.put(device)

    pool = ThreadPoolExecutor(len(devices))
    started: collections.deque[Future[Result]] = collections.deque()
    try:
        for task in tasks:
            started.append(pool.submit(work, task))
            # Stay only a little ahead of the consumer, so that finished results do not pile up.
            if len(started) > 2 * len(devices) and not keeps_all:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    except BaseException:
        abandoned.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
