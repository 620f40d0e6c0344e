"""Gathers, sums and prefix counts, in the forms that XLA compiles to tight loops."""

import functools
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit_kernels.forms import by_platform, gpu_form

WORD_BITS = 32
# The longest axis that XLA unrolls into a reduction that is fused with its producer.
BLOCK = 16

Tree = TypeVar("Tree")


@jax.jit
def take(array: Array, index: ArrayLike) -> Array:
    """``array[index]``, where an index out of range reads the last row."""
    # One unsigned minimum lets the compiler drop XLA's own two-sided clamp.
    clamped = jnp.minimum(jnp.asarray(index).astype(jnp.uint32), max(len(array) - 1, 0))
    return array.at[clamped].get(mode="promise_in_bounds")


@by_platform
def materialize(arrays: Tree) -> Tree:
    """On a CPU, compute these arrays once, here.

    XLA would otherwise fuse gathers with the arithmetic around them into one scalar loop, and
    repeat that arithmetic in every consumer. On a GPU it weighs that against the cost of a launch.
    """
    return arrays if gpu_form() else lax.optimization_barrier(arrays)


def rounded_once(numbers: Array) -> Array:
    """Floats that all their readers see alike, as a test for equality needs.

    Inside a caller's ``jit``, XLA before JAX 0.12 drops `materialize` and repeats cheap arithmetic
    in each reader, where it may round in another way. It never repeats a division, so this
    divides by a 1 that it cannot foresee.
    """
    return numbers / jnp.where(jnp.isnan(numbers), 2, 1)


def columns(table: Array, index: Array) -> tuple[Array, ...]:
    """``table[index].T``, by one gather of whole rows, which each lie in one cache line."""
    return materialize(tuple(materialize(take(table, index)).T))


def read_block(array: Array, start: ArrayLike, length: int) -> Array:
    """``array[start : start + length]`` for a traced start."""
    return lax.dynamic_slice_in_dim(array, start, length, allow_negative_indices=False)


def write_block(array: Array, start: ArrayLike, block: Array) -> Array:
    """``array`` with ``block`` written from row ``start`` on."""
    return lax.dynamic_update_slice_in_dim(array, block, start, 0, allow_negative_indices=False)


def or_at(words: Array, index: Array, more: Array) -> Array:
    """``words[index] |= more``, for ``uint32`` and indices that lie in range and may repeat."""
    # XLA's scatter combines by any function, but JAX has no name for this one.
    numbers = lax.ScatterDimensionNumbers(tuple(range(1, words.ndim + 1)), (), (0,))
    overwrite = functools.partial(lax.scatter, dimension_numbers=numbers, mode="promise_in_bounds")
    # In any other shape than this, a CPU copies the update first.
    arguments = (words, *materialize((index.reshape(-1, 1), more.reshape(-1, 1, *words.shape[1:]))))
    options = jax.make_jaxpr(overwrite)(*arguments).eqns[-1].params
    either = jax.make_jaxpr(lax.bitwise_or)(np.uint32(0), np.uint32(0)).jaxpr
    return lax.scatter_p.bind(*arguments, **options | {"update_jaxpr": either})


def pad_rows(array: Array, rows: int, fill: ArrayLike = 0) -> Array:
    """Lengthen the first axis to ``rows``."""
    if rows == len(array):
        return array
    padding = jnp.full((rows - len(array), *array.shape[1:]), fill, array.dtype)
    return jnp.concatenate([array, padding])


def in_blocks(array: Array, length: int = BLOCK) -> Array:
    """Split the first axis into ``[blocks, length]``, filling the last block with zeros."""
    blocks = -(-len(array) // length)
    return pad_rows(array, blocks * length).reshape(blocks, length, *array.shape[1:])


def blocked_sum(array: Array) -> Array:
    """Sum over the first axis as a tree, so that a long float32 sum does not stall."""
    while len(array) > BLOCK:
        array = in_blocks(array).sum(axis=1, dtype=array.dtype)
    return array.sum(axis=0, dtype=array.dtype)


def total_before(values: Array) -> Array:
    """For each integer, the sum of those before it. On a CPU, far faster than ``cumsum``."""
    if gpu_form():
        return jnp.cumsum(values, dtype=values.dtype) - values
    blocks = materialize(in_blocks(values))
    is_earlier = jnp.arange(BLOCK)[:, None] < jnp.arange(BLOCK)[None]
    within = jnp.where(is_earlier[None], blocks[:, :, None], 0).sum(axis=1, dtype=values.dtype)
    if len(blocks) > 1:
        within += materialize(total_before(blocks.sum(axis=1, dtype=values.dtype)))[:, None]
    return materialize(within).ravel()[: len(values)]


def lane_numbers(ndim: int = 1) -> Array:
    """The numbers 0 to 31 along the last of ``ndim`` axes."""
    return lax.broadcasted_iota(jnp.uint32, (1,) * (ndim - 1) + (WORD_BITS,), ndim - 1)


def pack_bits(flags: Array) -> Array:
    """Pack a last axis of 32 flags into one ``uint32``, flag 0 in the lowest bit."""
    return (flags.astype(jnp.uint32) << lane_numbers(flags.ndim)).sum(axis=-1, dtype=jnp.uint32)


def unpack_bits(words: Array) -> Array:
    """The inverse of `pack_bits`: a new last axis of 32 flags."""
    return (words[..., None] >> lane_numbers(words.ndim + 1)) & 1 == 1


def count_before(flags: Array) -> tuple[Array, Array]:
    """For each flag, how many earlier ones are set; and how many are set in all.

    Counting bits in words is several times faster than ``cumsum``, and exact at any length.
    """
    words = materialize(pack_bits(in_blocks(flags, WORD_BITS)))
    in_word = lax.population_count(words)
    through_word = jnp.cumsum(in_word, dtype=jnp.uint32)
    earlier_in_word = words[:, None] & ((jnp.uint32(1) << lane_numbers(2)) - 1)
    before = materialize(through_word - in_word)[:, None] + lax.population_count(earlier_in_word)
    before = materialize(before.astype(jnp.int32))
    return before.reshape(-1)[: len(flags)], through_word[-1].astype(jnp.int32)
