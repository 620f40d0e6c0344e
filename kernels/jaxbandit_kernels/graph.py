"""The graph as a pytree of padded arrays. Its layout never depends on the probabilities."""

import dataclasses
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


class Tiles(NamedTuple):
    """The edges of nodes of similar degree, in rectangles of one shape.

    A tile holds up to ``width`` edges for each of ``height`` consecutive rows. Nodes with more
    edges than that get more tiles, so nothing is padded to the largest degree.
    """

    first_row: Array  # [tiles]
    neighbor_row: Array  # [tiles, height, width]
    edge: Array  # [tiles, height, width], padded with num_edges


class Adjacency(NamedTuple):
    """Every node's edges in one direction: as lists, and as tiles for a CPU's sweeps.

    Node v's list takes the positions from ``start[v]`` up to ``start[v + 1]``.
    """

    start: Array  # [num_nodes + 1]
    neighbor: Array  # [num_edges + 1], padded with num_nodes
    edge: Array  # [num_edges + 1], padded with num_edges
    row: Array  # [num_nodes]: the node's rank by falling degree, which is its row in the tiles
    tiles: tuple[Tiles, ...]

    @property
    def num_slots(self) -> int:
        """Edges and padding in all tiles: the work of one sweep."""
        return sum(band.edge.size for band in self.tiles)

    @property
    def degree_bound(self) -> int:
        """No list is longer: the first row's edges all lie in the first band."""
        return sum(len(band.edge) * band.edge.shape[2] for band in self.tiles[:1])


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class GraphArrays:
    """A directed graph on the nodes ``0 .. num_nodes - 1``.

    The order of ``source`` and ``target`` is the one public edge order: probabilities,
    gradients and live edges all follow it.
    """

    source: Array  # [num_edges]
    target: Array  # [num_edges]
    probability: Array  # [num_edges]
    outgoing: Adjacency
    incoming: Adjacency

    @property
    def num_nodes(self) -> int:
        return self.outgoing.row.shape[-1]

    @property
    def num_edges(self) -> int:
        """The number of directed edges."""
        return self.source.shape[-1]

    @property
    def arrays(self) -> "GraphArrays":
        """The arrays alone. Graphs whose arrays agree in shape share compiled code."""
        return GraphArrays(self.source, self.target, self.probability, self.outgoing, self.incoming)

    def with_probabilities(self, probability: ArrayLike) -> Self:
        """The same graph with one new probability, or one for each edge.

        It works inside ``jit`` and ``vmap``, and rebuilds nothing.
        """
        probability = jnp.asarray(probability, jnp.float32)
        if probability.shape not in ((), (self.num_edges,)):
            raise ValueError(
                f"expected one probability or {self.num_edges}, one for each directed edge, "
                f"but got shape {probability.shape}"
            )
        return dataclasses.replace(self, probability=jnp.broadcast_to(probability, self.num_edges))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.num_nodes:,} nodes, {self.num_edges:,} edges)"
