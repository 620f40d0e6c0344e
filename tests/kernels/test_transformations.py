import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxbandit import kernels
from kernel_calls import KERNELS, KEYS, TABLE

pytestmark = pytest.mark.usefixtures("form")

USER_CODE = {
    "broadcasts": lambda key, x: (x[:, None] * TABLE + x.sum()).reshape(2, 6).T,
    "shared_result": lambda key, x: (TABLE, 1.5, jnp.concatenate([x, TABLE[0]])),
    "indexing": lambda key, x: TABLE[x.argmax()] + x.at[x.argmin()].set(9)[:3].cumsum(),
    "slices": lambda key, x: lax.dynamic_update_slice(
        TABLE, lax.dynamic_slice(x, [1], [3])[None], [2, 0]
    ),
    "shared_cond": lambda key, x: lax.cond(TABLE[0, 1] > 0, lambda: x**2, lambda: TABLE[:, 0]),
    "own_cond": lambda key, x: lax.cond(x[0] > 0.5, jnp.sin, jnp.cos, x),
    "while": lambda key, x: lax.while_loop(lambda y: y.sum() < 9, lambda y: y + x, x),
    "solve": lambda key, x: jnp.linalg.solve(jnp.eye(4) + jnp.outer(x, x), x),
    "custom_jvp": lambda key, x: jax.nn.softmax(jax.nn.relu(x - 0.5)),
    "checkpoint": lambda key, x: jax.checkpoint(jnp.tanh)(x),
    "jax_random": lambda key, x: jax.random.categorical(jax.random.split(key)[1], x),
}


def assert_same(one, other):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-6), one, other)


@pytest.fixture(scope="module")
def numbers():
    return jnp.asarray(np.random.default_rng(0).random((3, 4)))


@pytest.mark.parametrize("function", KERNELS.values(), ids=KERNELS)
def test_vmap_scan_and_shard_map_agree(function, numbers):
    mapped = jax.jit(jax.vmap(function))
    mesh, runs = jax.sharding.Mesh(jax.devices()[:1], "runs"), jax.P("runs")
    scanned = jax.shard_map(
        lambda *batch: lax.map(lambda one: function(*one), batch),
        mesh=mesh,
        in_specs=runs,
        out_specs=runs,
        check_vma=False,
    )
    assert_same(mapped(KEYS, numbers), jax.jit(scanned)(KEYS, numbers))


@pytest.mark.parametrize("function", (KERNELS | USER_CODE).values(), ids=KERNELS | USER_CODE)
def test_vmap_last_equals_vmap(function, numbers):
    expected = jax.jit(jax.vmap(function, -1, -1))(KEYS, numbers.T)
    assert_same(jax.jit(kernels.vmap_last(function))(KEYS, numbers.T), expected)


def test_nested_vmap_gives_each_run_its_own_draws(numbers):
    def choose(key, x):
        return kernels.top_k(key, kernels.beta(key, 1 + x, 2), 2)

    nested = jax.vmap(jax.vmap(choose, (0, None)), (None, 0))(KEYS, numbers)
    np.testing.assert_array_equal(nested[2, 1], choose(KEYS[1], numbers[2]))


def test_vmap_last_factorizes_one_run_at_a_time():
    """A batch of factorizations can deadlock a sweep on a CPU."""
    matrices = np.float32(np.eye(3)[..., None] * np.arange(1, 8))
    mapped = jax.jit(kernels.vmap_last(jnp.linalg.cholesky))
    np.testing.assert_allclose(mapped(matrices), matrices**0.5, rtol=1e-6)
    calls = [line for line in mapped.lower(matrices).as_text().splitlines() if "potrf" in line]
    assert not any("7x3x3" in call for call in calls)
