"""``make gpu-check``: what only a real GPU can show, in under nine minutes and one JSON file.

It needs the library's dependencies and nothing else. Without a GPU it checks the CPU.
"""

import argparse
import functools
import importlib
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

import jaxbandit as jb
from benchmarks import harness
from jaxbandit import environments, kernels, policies

SECONDS = 510
# In falling order of importance, since time may run out.
SUITES = ("rollouts", "spread", "seeding", "ranking", "maximize")


def _graph() -> jb.Graph:
    return jb.generators.preferential_attachment(jax.random.key(0), 3000, 3)


def _assert_equal(one: Any, other: Any) -> None:
    jax.tree.map(np.testing.assert_array_equal, one, other)


def same_bits_as_a_cpu() -> None:
    """Both forms use the same draws here, and the tests hold the CPU's to exact references."""

    @jax.jit
    def draw(key: jax.Array, graph: kernels.GraphArrays, scores: jax.Array) -> Any:
        reach = kernels.spread(key, graph, jnp.arange(5), model="lt", samples=4096).activation
        pool = kernels.reverse_sets(key, graph, 4096).sets
        tops = [kernels.top_k(key, scores[:count], 10) for count in (100, 1000)]
        picks = kernels.greedy(pool, 5, lazy=True)
        return jnp.round(reach * 4096), kernels.cascade(key, graph, [0]), picks, tops

    tied = np.random.default_rng(0).integers(0, 30, 1000).astype(np.float32)
    arguments = (jax.random.key(0), _graph().arrays, tied)
    _assert_equal(draw(*arguments), draw(*jax.device_put(arguments, jax.devices("cpu")[0])))


def the_searches_agree() -> None:
    estimate = functools.partial(jb.estimate_spread, jax.random.key(0), _graph(), [0, 1, 2])
    swept, followed = (estimate(samples=100_000, kernel=k) for k in ("bitparallel", "frontier"))
    assert abs(swept.mean - followed.mean) < 4.5 * np.hypot(swept.stderr, followed.stderr)


def beta_draws_follow_their_law() -> None:
    for a, b in [(0.3, 2.0), (1.0, 1.0), (2.0, 7.0), (900.0, 1.5)]:
        draws = jax.jit(kernels.beta)(jax.random.key(0), jnp.full(200_000, a), b)
        assert stats.kstest(draws, stats.beta(a, b).cdf).pvalue > 1e-4, (a, b)


def one_key_gives_one_answer() -> None:
    """Each of these sums floats by group."""
    key, graph = jax.random.key(0), _graph()
    values = np.random.default_rng(0).random(graph.num_nodes)

    @jax.jit
    def sums(graph: kernels.GraphArrays) -> Any:
        def mean(probability: jax.Array) -> jax.Array:
            weighted = graph.with_probabilities(probability)
            return kernels.spread(key, weighted, [0], model="lt", values=values).mean

        worth = kernels.spread(key, graph, [0], values=values, kernel=kernels.Frontier()).mean
        picks = kernels.greedy(kernels.DegreeDiscount(graph), 10)
        return jax.grad(mean)(graph.probability), worth, picks

    first = sums(graph.arrays)
    for _ in range(5):
        _assert_equal(sums(graph.arrays), first)


def a_batch_of_grid_points_agrees_with_each_alone() -> None:
    arms = environments.semi_bandit(np.linspace(0.1, 0.9, 20), 3)
    sweep = functools.partial(jb.sweep, jax.random.key(0), arms, horizon=1000, runs=200)
    together = sweep(jb.grid(policies.cucb, scale=[0.5, 1.5])).cells[1]
    alone = sweep(policies.cucb(1.5)).cells[0]
    # A tie that rounding breaks the other way sends a run down another path.
    assert np.isclose(together.final(), alone.final(), rtol=1e-4).mean() > 0.9


CHECKS = (
    same_bits_as_a_cpu,
    the_searches_agree,
    beta_draws_follow_their_law,
    one_key_gives_one_answer,
    a_batch_of_grid_points_agrees_with_each_alone,
)


def _suite(name: str, data: Path | None) -> dict[str, Any]:
    tables = importlib.import_module(f"benchmarks.{name}").run(data)
    assert not (disagreements := [line for t in tables for line in t.disagreements]), disagreements
    return {table.title: table.rows for table in tables}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="the file to write")
    parser.add_argument("--data", type=Path, default=os.environ.get("JAXBANDIT_DATA") or None)
    arguments = parser.parse_args()
    steps: dict[str, Callable[[], Any]] = {check.__name__: check for check in CHECKS}
    steps |= {name: functools.partial(_suite, name, arguments.data) for name in SUITES}
    report: dict[str, Any] = {name: {"outcome": "out of time"} for name in steps}

    def finish() -> None:
        about = {"hardware": harness.hardware(), "backend": jax.default_backend()}
        arguments.json.write_text(json.dumps(about | report, indent=1, default=float))
        for name, step in report.items():
            print(f"{name}: {step['outcome']}")
        print(f"wrote {arguments.json}", flush=True)
        os._exit(any(step["outcome"] != "passed" for step in report.values()))

    threading.Timer(SECONDS, finish).start()
    print(harness.hardware())
    for name, step in steps.items():
        began = time.perf_counter()
        try:
            found = {"outcome": "passed", "tables": step()}
        except Exception:  # the other steps still have something to tell
            found = {"outcome": "failed", "error": traceback.format_exc()}
            print(found["error"], file=sys.stderr)
        report[name] = found | {"seconds": round(time.perf_counter() - began, 1)}
    finish()


if __name__ == "__main__":
    main()
