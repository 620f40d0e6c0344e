"""CyNetDiff, as a peer. As a script, it does the job of ``jaxbandit spread --top-degree 50``."""

import array
import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from cynetdiff.models import IndependentCascadeModel, LinearThresholdModel
from numpy.typing import NDArray


def model_of(start: NDArray, neighbor: NDArray, probability: NDArray, model: str) -> Any:
    lists = array.array("I", start[:-1].tolist()), array.array("I", neighbor.tolist())
    weights = array.array("f", probability.tolist())
    if model == "ic":
        return IndependentCascadeModel(*lists, activation_probs=weights, rng=0)
    return LinearThresholdModel(*lists, influence=weights, rng=0)


def sampler(
    start: NDArray, neighbor: NDArray, probability: NDArray, seeds: NDArray, model: str
) -> Callable[[int], list[int]]:
    """A function from a number of cascades to their sizes."""
    peer = model_of(start, neighbor, probability, model)
    peer.set_seeds(seeds.tolist())

    def one_cascade() -> int:
        peer.reset_model()
        peer.advance_until_completion()
        return peer.get_num_activated_nodes()

    return lambda samples: [one_cascade() for _ in range(samples)]


def main(path: str, samples: int = 10_000) -> None:
    """For a clean edge list, under weighted cascade."""
    labels, ends = np.unique(np.loadtxt(path, np.int64), return_inverse=True)
    source, target = ends[np.argsort(ends[:, 0], kind="stable")].T
    start = np.searchsorted(source, np.arange(len(labels) + 1))
    seeds = np.argsort(-np.diff(start), kind="stable")[:50]
    sizes = sampler(start, target, 1 / np.bincount(target)[target], seeds, "ic")(samples)
    print(json.dumps({"mean": np.mean(sizes), "stderr": np.std(sizes) / samples**0.5}))


if __name__ == "__main__":
    main(sys.argv[1])
