"""Loops and branches on data, in forms that seldom make the host wait for a GPU.

The host reads the test of every ``while_loop`` trip and every ``cond`` from the device. Only a
loop of a static length runs without that. In the CPU form these are the plain constructs.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import get_opaque_trace_state

from jaxbandit_kernels.forms import by_platform, gpu_form

State = TypeVar("State")

# Further steps between two tests save waits, and are wasted in the last trip. Up to so many rows
# a step costs little but its launches.
_FEW_ROWS = 2**12
# Up to this length, a GPU fuses the steps of a scan instead of launching each.
_UNROLLED = 16

_leftovers: contextvars.ContextVar[tuple[Any, list[Array]] | None] = contextvars.ContextVar(
    "leftovers", default=None
)


def where(condition: Array, chosen: State, otherwise: State) -> State:
    """One of two pytrees."""
    return jax.tree.map(lambda *leaves: jnp.where(condition, *leaves), chosen, otherwise)


@by_platform
def when(condition: Array, change: Callable[[State], State], state: State) -> State:
    """``change(state)`` if the condition holds, for a change that is cheaper than a wait."""
    if gpu_form():
        return where(condition, change(state), state)
    return lax.cond(condition, change, lambda state: state, state)


@by_platform
def bounded_loop(
    goes_on: Callable[[State], Array], step: Callable[[State], State], state: State, most: int
) -> State:
    """A ``while_loop`` that takes no more than ``most`` steps. A GPU takes them all, masked."""
    if not gpu_form():
        return lax.while_loop(goes_on, step, state)
    return lax.fori_loop(0, most, lambda _, state: when(goes_on(state), step, state), state)


def over_blocks(
    step: Callable[[Array, State], State], state: State, count: Array, length: int, most: int
) -> State:
    """``step(first, state)`` for blocks of this length, until ``count <= most`` entries are done.

    The work follows the traced count, so padding beyond it takes no time.
    """
    if most <= length:
        return step(jnp.int32(0), state)

    def trip(carry: tuple[Array, State]) -> tuple[Array, State]:
        return carry[0] + length, step(*carry)

    return lax.while_loop(lambda carry: carry[0] < count, trip, (jnp.int32(0), state))[1]


def short_scan(step: Callable[[Any, Any], Any], state: Any, inputs: Any) -> Any:
    """A ``scan`` of cheap steps."""
    length = len(jax.tree.leaves(inputs)[0])
    return lax.scan(step, state, inputs, unroll=gpu_form() and length <= _UNROLLED)


def until_settled(step: Callable[[Array], Array], state: Array) -> Array:
    """Repeat the step until it changes nothing."""
    steps_per_test = (4 if len(state) <= _FEW_ROWS else 2) if gpu_form() else 1

    def trip(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        after = carry[0]
        for _ in range(steps_per_test):
            before, after = after, step(after)
        return after, (after != before).any()

    return lax.while_loop(lambda carry: carry[1], trip, (state, jnp.array(True)))[0]


def rare_loop(
    goes_on: Callable[[State], Array], step: Callable[[State], State], state: State
) -> State:
    """A ``while_loop`` that hardly ever takes a step. Under `without_rare_loops` it takes none."""
    trace, flags = _leftovers.get() or (None, [])
    # A flag cannot leave an inner jit, loop or vmap, so there the loop stays.
    if trace != get_opaque_trace_state():
        return lax.while_loop(goes_on, step, state)
    flags.append(goes_on(state))
    return state


def without_rare_loops(function: Callable[..., State]) -> Callable[..., tuple[State, Array | None]]:
    """The function without its `rare_loop` steps, and whether one was due: None if it has none.

    If one was due, the result is wrong, and the caller must call the function itself instead.
    """

    def hasty(*arguments: Any) -> tuple[State, Array | None]:
        with _collecting() as flags:
            result = function(*arguments)
        return result, functools.reduce(jnp.logical_or, flags) if flags else None

    return hasty


@contextlib.contextmanager
def _collecting() -> Iterator[list[Array]]:
    flags: list[Array] = []
    token = _leftovers.set((get_opaque_trace_state(), flags))
    try:
        yield flags
    finally:
        _leftovers.reset(token)
