"""What a user waits for: whole commands, many small graphs, and jobs that should cost little."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxbandit as jb
from benchmarks.harness import Table, in_new_process, peak_gib

TURNS = 3
_BARE = "import jax, pandas; jax.devices()"


def run(data: Path | None) -> list[Table]:
    table = Table("In a fresh process, compiling included")
    for job in JOBS:
        if data or "Epinions" not in job:
            output = in_new_process("-m", __name__, job, str(data), cache="")[1]
            table.add({"job": job} | json.loads(output))
    return [table, _commands(data / "graphs")] if data else [table]


def small_graphs(count: int) -> list[jb.Graph]:
    """Of 100 to 500 nodes, and 4 to 8 directed edges for each."""
    sizes = np.random.default_rng(0).integers((100, 2), (501, 5), (count, 2)).tolist()
    grow = jb.generators.preferential_attachment
    return [grow(jax.random.key(i), *size) for i, size in enumerate(sizes)]


def _in_turn(count: int) -> Callable[[], Any]:
    key, graphs = jax.random.key(0), small_graphs(count)
    return lambda: [
        jb.estimate_spread(key, graph, jb.maximize_influence(key, graph, 5).seeds).mean
        for graph in graphs
    ]


def _at_once(count: int) -> Callable[[], Any]:
    key, graphs = jax.random.key(0), small_graphs(count)
    return lambda: [best.spread for best in jb.maximize_influence(key, graphs, 5)]


def _best_seed(graph: jb.Graph) -> Callable[[], Any]:
    return lambda: jb.maximize_influence(jax.random.key(0), graph, 1).spread


def _sparse() -> jb.Graph:
    edges = np.random.default_rng(0).integers(0, 10**6, (10**5, 2))
    return jb.Graph.from_edges(edges, nodes=range(10**6), weights=0.01)


def _path() -> jb.Graph:
    return jb.Graph.from_edges([(i, i + 1) for i in range(10_000)], weights=1.0)


def _spread_from_start(graph: jb.Graph) -> Callable[[], Any]:
    return lambda: jb.estimate_spread(jax.random.key(0), graph, [0]).mean


JOBS: dict[str, Callable[[Path], Callable[[], Any]]] = {
    "5 small graphs in turn": lambda _: _in_turn(5),
    "30 small graphs in turn": lambda _: _in_turn(30),
    "1,000 small graphs in one call": lambda _: _at_once(1000),
    "k = 1, Epinions at p = 0.001": lambda data: _best_seed(
        jb.read_graph(data / "graphs/epinions.txt.gz", weights=0.001)
    ),
    "k = 1, 10^6 nodes and 10^5 edges": lambda _: _best_seed(_sparse()),
    "Spread on a path of 10,000 certain edges": lambda _: _spread_from_start(_path()),
    "k = 1 on that path": lambda _: _best_seed(_path()),
}


def _commands(graphs: Path) -> Table:
    table = Table("Commands on NetHEPT, with a cache warmed on Facebook")
    for name, *options in (("spread", "--top-degree", "50"), ("maximize", "-k", "50")):
        other, own = (
            ("-m", "jaxbandit", name, str(graphs / file), "--undirected", *options)
            for file in ("facebook_combined.txt.gz", "hep.txt")
        )
        with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as cache:
            first = in_new_process(*own, cache=empty)[0]
            in_new_process(*other, cache=cache)
            before = set(Path(cache).iterdir())
            turns = [
                [in_new_process(*command, cache=cache)[0] for command in (own, ("-c", _BARE))]
                for _ in range(TURNS)
            ]
            compiles = len(set(Path(cache).iterdir()) - before)
        ours, bare = map(statistics.median, zip(*turns, strict=True))
        row = {"command": name, "no cache s": first, "warm s": ours, "compiles": compiles}
        table.add(row | {"JAX and pandas alone s": bare, "ratio": ours / bare})
    return table


def main(job: str, data: str) -> None:
    call, events = JOBS[job](Path(data)), []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: events.append(event)
    )
    began = time.perf_counter()
    spread = float(np.mean(call()))
    found = {"seconds": time.perf_counter() - began, "spread": spread}
    found["compiles"] = sum(event.endswith("backend_compile_duration") for event in events)
    print(json.dumps(found | {"peak GiB": peak_gib()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
