"""Runs XLA's whole GPU compiler for an H100 that is not there, and reads what it would launch.

``make gpu-counts`` installs what that takes. It needs no driver, and tells no time.
"""

import collections
import dataclasses
import functools
import importlib.util
import re
from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.experimental import topologies

MEMORY = 80 * 10**9
# NVIDIA's figures for the SXM card, under the names of XLA's GpuDeviceInfoProto.
_CARD = {
    "cuda_compute_capability": "{ major: 9 minor: 0 }",
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": MEMORY,
    "memory_bandwidth": 3350 * 10**9,
    "l2_cache_size": 50 * 2**20,
    "shared_memory_per_core": 228 * 2**10,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
}
_LAUNCH_NOTHING = ("bitcast", "constant", "get-tuple-element", "opt-barrier", "parameter", "tuple")
# A scope of this name, inside a loop or a branch, names it in the compiled program.
LABEL = re.compile(r"counted_[0-9a-f]+")


@dataclasses.dataclass
class Part:
    """The program, the body of a loop, or a branch. ``launches`` are its own, on each trip."""

    kind: str
    trips: int | None  # None if the data decide, so that the host waits for each test
    launches: int = 0
    label: str | None = None
    parts: list["Part"] = dataclasses.field(default_factory=list)

    def __iter__(self) -> Iterator["Part"]:
        yield self
        for part in self.parts:
            yield from part

    @property
    def static_launches(self) -> int:
        """All launches, if each loop and branch on data is passed once."""
        return (self.trips or 1) * (self.launches + sum(own.static_launches for own in self.parts))

    def __str__(self) -> str:
        inner = "".join(f"\n{part}".replace("\n", "\n  ") for part in self.parts)
        return f"{self.kind}, {self.trips or 'waiting'}: {self.launches} launches{inner}"


@dataclasses.dataclass
class Compiled:
    program: Part
    scratch_bytes: int
    text: str


def is_available() -> bool:
    """Whether the compiler is installed."""
    return importlib.util.find_spec("jax_cuda12_plugin") is not None


def compiled(function: Callable[..., Any], *arguments: Any, **static: Any) -> Compiled:
    """The function of these arguments, of which only the shapes matter."""
    there = jax.sharding.SingleDeviceSharding(_device())

    def placed(leaf: Any) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(
            leaf.shape, leaf.dtype, sharding=there, weak_type=leaf.weak_type
        )

    shapes = jax.tree.map(placed, jax.eval_shape(lambda: arguments))
    executable = jax.jit(functools.partial(function, **static)).lower(*shapes).compile()
    text = executable.as_text() or ""
    memory: Any = executable.memory_analysis()
    return Compiled(read(text), memory.temp_size_in_bytes, text)


def read(text: str) -> Part:
    """The structure of a program in XLA's text form."""
    computations: dict[str, list[str]] = {}
    for line in text.splitlines():
        if head := re.match(r"(ENTRY )?%(\S+) \(.*\{$", line):
            lines = computations["ENTRY" if head[1] else head[2]] = []
        elif computations and line.startswith("  "):
            lines.append(line)

    def part_of(kind: str, trips: int | None, *names: str) -> Part:
        part = Part(kind, trips)
        lines = [line for name in names for line in computations[name]]
        labels = [found[-1] for line in lines if (found := LABEL.findall(line))]
        part.label = collections.Counter(labels).most_common(1)[0][0] if labels else None
        for line in lines:
            operation = re.search(r" = (?:\(.*?\)|\S+) ([a-z][\w-]*)\(", line)[1]  # type: ignore[index]
            called = re.findall(r"%([\w.-]+)", line.partition("), ")[2].partition("metadata=")[0])
            called = [name for name in called if name in computations]
            if operation == "while":
                count = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
                # The test of a loop of known length is never run.
                inner = (int(count[1]), called[1]) if count else (None, *called)
                part.parts.append(part_of("loop", *inner))
            elif operation == "conditional":
                part.parts += [part_of("branch", None, name) for name in called]
            elif operation == "call":
                part.parts.append(part_of("call", 1, *called))
            else:
                part.launches += operation not in _LAUNCH_NOTHING and "-done" not in operation
        return part

    return part_of("program", 1, "ENTRY")


@functools.cache
def _device() -> Any:
    card = " ".join(f"{name}: {value}" for name, value in _CARD.items())
    target = (
        f'platform_name: "CUDA" device_description_str: "H100" gpu_device_info {{ {card} }} '
        "runtime_version { major: 12 minor: 9 } dnn_version_info { major: 9 minor: 7 }"
    )
    return topologies.get_topology_desc("", "cuda", target_config=target, topology="1x1x1").devices[
        0
    ]
