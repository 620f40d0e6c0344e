"""What an experiment computes, read from its traced program before anything is compiled."""

import functools
import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.extend import core
from numpy.typing import NDArray

from jaxbandit.core.rollout import Experiment, block_length
from jaxbandit.host.errors import InputError
from jaxbandit.host.jaxprs import equations, is_branch, size_in_bytes
from jaxbandit_kernels.forms import Form, current_form, in_form


class Program(NamedTuple):
    """The code of one run. Experiments that differ only in their numbers share it."""

    digest: bytes
    state_bytes: int
    largest_bytes: int  # of any array that it makes on the way
    branches: int  # on data that all runs share, which therefore skip work
    block: int  # see `block_length`


def program_of(experiment: Experiment) -> Program:
    return _program(*structure_of(experiment), current_form())


def structure_of(experiment: Experiment) -> tuple[Any, tuple[Any, ...]]:
    """All but its numbers: the tree, and the type of each leaf."""
    leaves, tree = jax.tree.flatten_with_path(experiment)
    for path, leaf in leaves:
        if not isinstance(leaf, Array | np.ndarray | np.generic | int | float):
            raise InputError(
                f"{jax.tree_util.keystr(path)[1:]} is {leaf!r:.60}, which is no number or array: "
                "give an object where one is wanted, or declare the field with jb.core.static()"
            )
    return tree, tuple(jax.typeof(leaf) for _, leaf in leaves)


def fingerprint(program: Program, experiment: Experiment) -> str:
    """Changes with any parameter, and with any edit to a policy's code that changes its steps."""
    digest = hashlib.sha256(program.digest)
    for leaf in jax.tree.leaves(experiment):
        digest.update(to_numpy(leaf).tobytes())
    return digest.hexdigest()


def is_key(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def to_numpy(leaf: Any) -> NDArray:
    """Any leaf on the host; a key as its words."""
    return np.asarray(jax.random.key_data(leaf) if is_key(leaf) else leaf)


@functools.lru_cache(maxsize=256)
def _program(tree: Any, types: tuple[Any, ...], form: Form) -> Program:
    def one_run(experiment: Experiment, key: Array, run_ids: Array, stops: Array) -> Any:
        runs = experiment.start(key, run_ids)
        block = np.zeros(block_length(experiment, key, run_ids, runs))
        return experiment.advance(key, run_ids, runs, 0, stops)[0], block

    leaves = [jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in types]
    one = np.ones(1, np.int32)
    with in_form(form):
        program, (state, block) = jax.make_jaxpr(one_run, return_shape=True)(
            jax.tree.unflatten(tree, leaves), jax.random.key(0, impl="threefry2x32"), one, one
        )
    digest = hashlib.sha256()
    for word in _words(program):
        digest.update(word)
    steps = list(equations(program.jaxpr))
    largest = max(size_in_bytes(var.aval) for step in steps for var in step.outvars)
    branches = sum(map(is_branch, steps))
    return Program(digest.digest(), size_in_bytes(state), largest, branches, block.size)


def _words(part: Any) -> Iterator[bytes]:
    """A program, spelt out. Its printed form will not do: that holds addresses, and omits data."""
    if hasattr(part, "consts"):
        yield from (to_numpy(constant).tobytes() for constant in part.consts)
    if hasattr(part, "eqns"):
        yield from _steps(getattr(part, "jaxpr", part))
    elif isinstance(part, tuple | list):
        for member in part:
            yield from _words(member)
    elif isinstance(part, int | float | str | np.generic | np.dtype):
        yield f"{part},".encode()


def _steps(jaxpr: Any) -> Iterator[bytes]:
    numbers = {var: number for number, var in enumerate([*jaxpr.constvars, *jaxpr.invars])}

    def spell(atoms: Any) -> bytes:
        return b",".join(
            to_numpy(atom.val).tobytes()
            if isinstance(atom, core.Literal)
            else f"{numbers.setdefault(atom, len(numbers))}:{atom.aval}".encode()
            for atom in atoms
        )

    for equation in jaxpr.eqns:
        yield equation.primitive.name.encode() + spell([*equation.invars, *equation.outvars])
        yield from _words([equation.params[name] for name in sorted(equation.params)])
    yield spell(jaxpr.outvars)
