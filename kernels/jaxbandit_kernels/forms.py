"""Which form of a kernel is traced: the CPU's, or the GPU's, which any other platform gets too.

A CPU wants small steps that stay in its cache, and loops that stop early. A GPU pays for every
launch, and more whenever the host must read a loop's test, so it wants few wide steps of a known
number. Either form is right on any platform. `gpu_form` marks every place where they differ.
"""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Literal, ParamSpec, TypeVar

import jax
from jax import lax
from jax.extend.core import get_opaque_trace_state

Form = Literal["cpu", "gpu"]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_FORCED = os.environ.get("JAXBANDIT_FORM") or None
if _FORCED not in (None, "cpu", "gpu"):
    raise ValueError(f"JAXBANDIT_FORM must be cpu or gpu, not {_FORCED!r}")

# JAX's caches of traced code tell the values of this context apart.
_chosen = jax.make_user_context(_FORCED)
with jax.ensure_compile_time_eval():
    _EAGER = get_opaque_trace_state()


def in_form(form: Form) -> contextlib.AbstractContextManager[None]:
    """Within this block, and on this thread, trace one form whatever the platform."""
    return _chosen(form)


def current_form() -> Form:
    """The form that has been chosen, or else that of the default back end."""
    return _chosen.value or ("cpu" if jax.default_backend() == "cpu" else "gpu")


def gpu_form() -> bool:
    return current_form() == "gpu"


def by_platform(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make the function's form follow the platform that its program is compiled for.

    That is unknown while a caller's ``jit`` traces, so both forms are traced and one is compiled.
    Their results must agree in shape. Within them the choice is made, and costs nothing more.
    """

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if _chosen.value or get_opaque_trace_state() == _EAGER:
            return function(*arguments, **keywords)

        def traced(form: Form) -> Result:
            with in_form(form):
                return function(*arguments, **keywords)

        return lax.platform_dependent(cpu=lambda: traced("cpu"), default=lambda: traced("gpu"))

    return call
