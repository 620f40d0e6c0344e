"""Reachability in many samples at once, for cascades that reach a fair share of the graph.

The state is ``[rows, words]``: bit i of a word says whether the row's node is reached in sample
i. A sweep ORs into each row its neighbours' rows, each ANDed with the edge's live bits. The fixed
point is the reached set, whatever the order of the updates.
"""

import functools
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbandit_kernels.arrays import (
    BLOCK,
    blocked_sum,
    materialize,
    pad_rows,
    read_block,
    take,
    write_block,
)
from jaxbandit_kernels.coins import live_words
from jaxbandit_kernels.forms import gpu_form
from jaxbandit_kernels.graph import Adjacency, GraphArrays, Tiles
from jaxbandit_kernels.hashing import Stream
from jaxbandit_kernels.loops import until_settled
from jaxbandit_kernels.models import Intervals, Model, edge_intervals
from jaxbandit_kernels.segments import Lists

Live = tuple[Array, ...]  # the words of each slot


class TileByTile(NamedTuple):
    """The CPU's sweep. Tiles are updated in place, hubs first, so it carries several hops."""

    tiles: tuple[Tiles, ...]

    @property
    def slots(self) -> tuple[Array, ...]:
        return tuple(band.edge for band in self.tiles)

    def num_rows(self, num_nodes: int) -> int:
        """With room for the last tile to overhang."""
        overhang = max((band.edge.shape[1] for band in self.tiles), default=1)
        return -(-(num_nodes + overhang) // BLOCK) * BLOCK

    def step(self, live: Live, state: Array) -> Array:
        before = state
        for band, band_live in zip(self.tiles, live, strict=True):
            state = _sweep_band(band, band_live, state, before)
        return state

    def close(self, live: Live, state: Array) -> Array:
        def sweep(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            state, totals, _ = carry
            for band, band_live in zip(self.tiles, live, strict=True):
                state = _sweep_band(band, band_live, state)
            # Bits are only ever set, so equal totals mean an equal state.
            new_totals = blocked_sum(lax.population_count(state))
            return state, new_totals, (new_totals != totals).any()

        start = (state, jnp.zeros_like(state[0]), jnp.array(True))
        return lax.while_loop(lambda carry: carry[2], sweep, start)[0]


class AllAtOnce(NamedTuple):
    """The GPU's sweep. Every node reduces its list at the same time, which carries one hop."""

    lists: Lists
    neighbor: Array  # by position
    edge: Array

    @property
    def slots(self) -> tuple[Array, ...]:
        return (self.edge,)

    def num_rows(self, num_nodes: int) -> int:
        return num_nodes

    def step(self, live: Live, state: Array) -> Array:
        def arriving(position: Array) -> Array:
            return take(state, take(self.neighbor, position)) & take(live[0], position)

        return state | self.lists.reduce("or", arriving)

    def close(self, live: Live, state: Array) -> Array:
        return until_settled(functools.partial(self.step, live), state)


class Sweep(NamedTuple):
    """What a sweep needs: the edges in slots, and the interval of the edge in each."""

    row: Array  # [num_nodes]
    order: TileByTile | AllAtOnce
    intervals: tuple[Intervals, ...]

    @classmethod
    def forward(cls, graph: GraphArrays, model: Model) -> "Sweep":
        return cls._over(graph.incoming, graph.target, edge_intervals(graph, model))

    @classmethod
    def backward(cls, graph: GraphArrays, model: Model) -> "Sweep":
        return cls._over(graph.outgoing, graph.source, edge_intervals(graph, model))

    @classmethod
    def _over(cls, adjacency: Adjacency, owner: Array, intervals: Intervals) -> "Sweep":
        order: TileByTile | AllAtOnce
        if gpu_form():
            row = jnp.arange(len(adjacency.row), dtype=jnp.int32)
            order = AllAtOnce(Lists.of_edges(adjacency, owner), adjacency.neighbor, adjacency.edge)
        else:
            row, order = adjacency.row, TileByTile(adjacency.tiles)
        return cls(row, order, tuple(map(intervals.at, order.slots)))

    @property
    def num_rows(self) -> int:
        return self.order.num_rows(len(self.row))

    def rows_of(self, nodes: Array) -> Array:
        """Each node's row. Padding lands past the last row, where a scatter drops it."""
        return jnp.where(nodes < len(self.row), take(self.row, nodes), self.num_rows)

    def by_row(self, of_node: Array) -> Array:
        """An array over the nodes, put in the order of the rows."""
        empty = jnp.zeros((self.num_rows, *of_node.shape[1:]), of_node.dtype)
        return empty.at[self.row].set(of_node)

    def by_slot(self, of_edge: Array) -> Live:
        """Words ``[num_edges, words]``, put in the order of the slots. The padding gets none."""
        padded = pad_rows(of_edge, len(of_edge) + 1)
        return tuple(take(padded, edge) for edge in self.order.slots)

    def draw(self, stream: Stream, words: Array, *, stratified: bool) -> Live:
        """The live bits of every slot, for the words with these numbers."""
        return tuple(
            live_words(stream, words, slots, stratified=stratified) for slots in self.intervals
        )

    def step(self, live: Live, state: Array) -> Array:
        """Carry every cascade exactly one hop."""
        return self.order.step(live, state)

    def close(self, live: Live, state: Array) -> Array:
        """Sweep until no bit changes, however long that takes."""
        return self.order.close(live, state)


def _sweep_band(band: Tiles, live: Array, state: Array, before: Array | None = None) -> Array:
    """Neighbours are read from ``before`` or, without it, from the state as it grows."""
    num_tiles, height, _ = band.edge.shape

    def updated_rows(state: Array, tile: Array | int) -> Array:
        def of_tile(array: Array) -> Array:
            return read_block(array, tile, 1)[0]

        arriving = take(state if before is None else before, of_tile(band.neighbor_row)) & of_tile(
            live
        )
        return read_block(state, of_tile(band.first_row), height) | _any_slot(arriving)

    # Writing first and reading afterwards keeps XLA from copying the state in every step.
    def step(tile: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        state, rows = carry
        state = write_block(state, read_block(band.first_row, tile, 1)[0], rows)
        return state, updated_rows(state, tile + 1)

    return lax.fori_loop(0, num_tiles, step, (state, updated_rows(state, 0)))[0]


def _any_slot(arriving: Array) -> Array:
    """OR ``[height, width, words]`` over the width, a power of two."""
    height, width, words = arriving.shape
    or_over = functools.partial(lax.reduce, init_values=jnp.uint32(0), computation=lax.bitwise_or)
    if width > BLOCK:
        folded = or_over(arriving.reshape(-1, BLOCK, words), dimensions=(1,))
        return _any_slot(materialize(folded).reshape(height, -1, words))
    return or_over(arriving, dimensions=(1,))
