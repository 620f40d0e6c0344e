"""Lays edges out as the kernels' padded arrays, in time and memory linear in the edges."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxbandit.graphs.pieces import gather, in_pieces
from jaxbandit.host.errors import InputError
from jaxbandit_kernels.graph import Adjacency, GraphArrays, Tiles

# The kernels keep 5 bits beside a node's index, and add two list positions, in 32 bits.
MAX_NODES = 100_000_000
MAX_EDGES = 1_000_000_000

_EDGE_BITS = 30
_DEGREE_CLASS_BITS = 7

Indices = NDArray[np.int32]


class _Band(NamedTuple):
    """The tile shape for nodes with at least ``min_degree`` edges."""

    min_degree: int
    height: int
    width: int


# Each tile fits a CPU's cache. A GPU sweeps the lists themselves, and so one layout serves both.
_BANDS = (_Band(257, 4, 256), _Band(17, 64, 16), _Band(3, 256, 4), _Band(1, 1024, 1))


def check_size(num_nodes: int, num_edges: int) -> None:
    """Refuse a graph past the size limit."""
    if num_nodes > MAX_NODES or num_edges > MAX_EDGES:
        raise InputError(
            f"a graph may have {MAX_NODES:,} nodes and {MAX_EDGES:,} directed edges, "
            f"but this one has {num_nodes:,} and {num_edges:,}"
        )


def lay_out(num_nodes: int, source: Indices, target: Indices, probability: NDArray) -> GraphArrays:
    """The arrays of a graph whose edges are already checked. Their order becomes the edge order."""
    check_size(num_nodes, len(source))
    out_degree = np.bincount(source, minlength=num_nodes)
    in_degree = np.bincount(target, minlength=num_nodes)
    return GraphArrays(
        jnp.asarray(source, jnp.int32),
        jnp.asarray(target, jnp.int32),
        jnp.asarray(probability, jnp.float32),
        outgoing=_adjacency(source, target, out_degree, in_degree),
        incoming=_adjacency(target, source, in_degree, out_degree),
    )


def _adjacency(
    owner: Indices, neighbor: Indices, degree: NDArray, far_degree: NDArray
) -> Adjacency:
    num_nodes, num_edges = len(degree), len(owner)
    edge = np.append(_list_order(owner, neighbor, far_degree), np.int32(num_edges))
    neighbor = gather(np.append(neighbor, np.int32(num_nodes)), edge)
    start = np.append(0, np.cumsum(degree)).astype(np.int32)

    node_of_row = np.argsort(-degree, kind="stable")
    # Padding reads row 0, through an edge that is never live.
    row = np.zeros(num_nodes + 1, np.int32)
    row[node_of_row] = np.arange(num_nodes)
    tiles = _tiles(start[node_of_row], degree[node_of_row], gather(row, neighbor), edge)
    put = jax.device_put
    return Adjacency(put(start), put(neighbor), put(edge), put(row[:-1]), tiles)


def _list_order(owner: Indices, neighbor: Indices, far_degree: NDArray) -> Indices:
    """Edges by owner, then by rising degree of the neighbour.

    Under weighted cascade a node's probabilities then fall along its list, which makes geometric
    skips tight. Any other probabilities are still sampled exactly.
    """
    degree_class = (4 * np.log2(np.maximum(far_degree, 1))).astype(np.uint8)
    # One sort of packed words is many times faster than a lexsort.
    packed = owner.astype(np.int64) << _DEGREE_CLASS_BITS
    packed |= gather(degree_class, neighbor)
    packed <<= _EDGE_BITS
    packed |= np.arange(len(owner), dtype=np.int32)
    packed.view(np.uint64).sort()
    packed &= 2**_EDGE_BITS - 1
    return packed.astype(np.int32)


def _tiles(
    start: Indices, degree: NDArray, neighbor_row: Indices, edge: Indices
) -> tuple[Tiles, ...]:
    """Cut the lists into tiles. ``start`` and ``degree`` are by row, so the degrees fall."""
    bands, covered = [], 0
    for min_degree, height, width in _BANDS:
        rows = int(np.count_nonzero(degree >= min_degree)) - covered
        if rows <= 0:
            continue
        height = min(height, rows)
        first_rows = np.arange(covered, covered + rows, height)
        covered = first_rows[-1] + height
        tiles_needed = -(-degree[first_rows] // width)
        first_row = np.repeat(first_rows, tiles_needed)
        earlier_tiles = np.repeat(np.cumsum(tiles_needed) - tiles_needed, tiles_needed)
        first_column = (np.arange(len(first_row)) - earlier_tiles) * width

        row = first_row[:, None] + np.arange(height)
        begin = (start.take(row, mode="clip") + first_column[:, None]).astype(np.int32)
        left = np.where(row < len(degree), degree.take(row, mode="clip") - first_column[:, None], 0)
        slots = _fill(begin, left, width, neighbor_row, edge)
        bands.append(Tiles(*jax.device_put((first_row.astype(np.int32), *slots))))
    return tuple(bands)


def _fill(begin: NDArray, left: NDArray, width: int, *by_position: Indices) -> list[Indices]:
    """Each tile row's entries from ``begin`` on, with padding after ``left`` of them."""
    filled = [np.empty((*begin.shape, width), np.int32) for _ in by_position]
    column, padding = np.arange(width), len(by_position[0]) - 1

    def fill(tiles: slice) -> None:
        position = np.where(column < left[tiles, :, None], begin[tiles, :, None] + column, padding)
        for entries, slots in zip(by_position, filled, strict=True):
            entries.take(position, out=slots[tiles], mode="clip")

    in_pieces(fill, len(begin), begin.shape[1] * width)
    return filled
