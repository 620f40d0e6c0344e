"""What can be read from a traced program before it is compiled."""

from collections.abc import Iterator
from typing import Any

import jax
from jax.extend import core


def equations(jaxpr: Any) -> Iterator[Any]:
    """All steps of the program, also those within its calls, loops and branches."""
    yield from jaxpr.eqns
    for inner in core.subjaxprs(jaxpr):
        yield from equations(inner)


def is_branch(equation: Any) -> bool:
    """Whether it chooses by data. A choice by platform is made before the program runs."""
    return equation.primitive.name == "cond" and not equation.params.get("branches_platforms")


def waits(equation: Any) -> bool:
    """Whether the host must read its test from a GPU."""
    return equation.primitive.name == "while" or is_branch(equation)


def size_in_bytes(tree: Any) -> int:
    arrays = [leaf for leaf in jax.tree.leaves(tree) if hasattr(leaf, "dtype")]
    return sum(array.size * array.dtype.itemsize for array in arrays)
