"""A job's launches and waits on an H100: the compiled counts for a trip, times the trips.

The job runs here in the GPU form, with the batches that an H100 would get and a counter in every
loop and branch. Each program that it called is then compiled for the H100 without the counters.
"""

import collections
import contextlib
import dataclasses
import functools
import traceback
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest import mock

import jax
from jax import lax

from benchmarks import h100
from jaxbandit.host import crews, devices
from jaxbandit_kernels.forms import in_form

# JAX takes three quarters of the card, and a batch may take a quarter of that.
_MEMORY_PER_WORKER = h100.MEMORY * 3 // 16


class Totals(NamedTuple):
    launches: int
    waits: int
    scratch_bytes: int  # of the largest program


@dataclasses.dataclass
class _Use:
    """All calls of one program."""

    function: Callable[..., Any]
    shapes: Any
    static: dict[str, Any]
    calls: int = 0
    trips: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)


def totals(job: Callable[[], Any], show: bool = False) -> Totals:
    """Of a job whose programs go through `host_jit`. Every call counts as a wait too."""
    uses = _uses(job)
    launches = waits = scratch = 0
    with _labelled(None), in_form("gpu"):
        for use in uses:
            compiled = h100.compiled(use.function, *use.shapes, **use.static)
            own = _total(compiled.program, use.calls, use.trips)
            launches, waits = launches + own[0], waits + own[1] + use.calls
            scratch = max(scratch, compiled.scratch_bytes)
            if show:
                print(f"{use.calls} x {use.function.__name__} {use.static}: {own}")
                print(compiled.program, dict(use.trips))
    return Totals(launches, waits, scratch)


def _total(part: h100.Part, entries: int, trips: collections.Counter[str]) -> tuple[int, int]:
    """The launches and waits of a part that is reached so many times."""
    if part.trips is not None:
        count, waits = entries * part.trips, 0
    elif part.kind == "branch":  # one wait serves both ways, so this errs on the safe side
        count, waits = trips[part.label] if part.label else entries, entries
    elif part.label is None:
        raise ValueError(f"a loop was not counted:\n{part}")
    else:
        count, waits = trips[part.label], trips[part.label] + entries
    inner = [_total(own, count, trips) for own in part.parts]
    return count * part.launches + sum(own[0] for own in inner), waits + sum(
        own[1] for own in inner
    )


def _uses(job: Callable[[], Any]) -> list[_Use]:
    uses: dict[Any, _Use] = {}
    trips: collections.Counter[str] = collections.Counter()

    def jitted(function: Callable[..., Any], names: tuple[str, ...]) -> Callable[..., Any]:
        def call(*arguments: Any, **static: Any) -> Any:
            shapes = jax.eval_shape(lambda: arguments)
            leaves, tree = jax.tree.flatten(shapes)
            name = (function, tree, *leaves, *static.items())
            use = uses.setdefault(name, _Use(function, shapes, static))
            result = jax.block_until_ready(plain(function, names)(*arguments, **static))
            jax.effects_barrier()
            use.calls, use.trips = use.calls + 1, use.trips + trips
            trips.clear()
            return result

        return call

    plain = devices.jitted
    with (
        _labelled(trips),
        in_form("gpu"),
        mock.patch.object(devices, "jitted", jitted),
        mock.patch.object(devices, "workers", return_value=jax.local_devices()[:1]),
        mock.patch.object(crews, "memory_per_worker", return_value=_MEMORY_PER_WORKER),
    ):
        job()
    return list(uses.values())


@contextlib.contextmanager
def _labelled(trips: collections.Counter[str] | None) -> Iterator[None]:
    """Name each loop and branch by its code, callers and shapes, and perhaps count it."""

    def marked(body: Callable[..., Any]) -> Callable[..., Any]:
        frames = traceback.extract_stack()
        callers = [frame.name for frame in frames if "jaxbandit_kernels" in frame.filename]

        def trip(*state: Any) -> Any:
            shapes = [jax.typeof(leaf).shape for leaf in jax.tree.leaves(state)]
            name = (body.__qualname__, body.__code__.co_firstlineno, callers, shapes)
            label = f"counted_{zlib.crc32(repr(name).encode()):x}"
            if trips is not None:
                jax.debug.callback(functools.partial(trips.update, [label]))
            with jax.named_scope(label):
                return body(*state)

        return trip

    loop, branch = lax.while_loop, lax.cond
    jax.clear_caches()
    with (
        mock.patch.object(lax, "while_loop", lambda test, body, x: loop(test, marked(body), x)),
        mock.patch.object(lax, "cond", lambda p, a, b, *x: branch(p, marked(a), marked(b), *x)),
    ):
        try:
            yield
        finally:
            jax.clear_caches()
