"""Rounds in blocks of a static length: the GPU's form of the loop over rounds.

Within a block the host only launches, and never waits. A block may span several checkpoints and
reach past the last one, so the metrics are read in every round and the surplus rounds are masked.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.host.jaxprs import equations, size_in_bytes, waits
from jaxbandit_kernels.loops import where

BLOCK = 64
# Masking copies the state. Past this size for one run, that costs more than a wait.
_MOST_STATE_BYTES = 2**15

Values: TypeAlias = dict[str, Array]


class Rounds(NamedTuple):
    """What can be done with a batch of runs."""

    play: Callable[[Array, Any], Any]  # from the round's number and the runs to the runs after it
    # The same without rare loops, and for each run whether one was due; see `without_rare_loops`.
    play_hastily: Callable[[Array, Any], tuple[Any, Array | None]]
    read: Callable[[Any], Values]
    are_done: Callable[[Any], Array] | None  # if runs can stop early

    def goes_on(self, runs: Any) -> Array | bool:
        return self.are_done is None or ~self.are_done(runs).all()


def suit_blocks(rounds: Rounds, runs: Any) -> bool:
    """A round that makes the host wait anyway gains nothing, and is too slow to play in vain."""
    if size_in_bytes(runs) > _MOST_STATE_BYTES * len(runs.failed_at):
        return False
    program = jax.make_jaxpr(rounds.play_hastily)(jnp.int32(1), runs)
    return not any(map(waits, equations(program.jaxpr)))


def in_blocks(rounds: Rounds, runs: Any, played: Array, stops: Array) -> tuple[Any, Values]:
    """The runs after the last of the rising ``stops``, and their values at each."""
    last = stops[-1]

    def block(play: Callable[..., Any], played: Array, runs: Any) -> tuple[Any, Any]:
        def one_round(runs: Any, number: Array) -> tuple[Any, Any]:
            t = played + number
            after, is_spoiled = play(t, runs)
            runs = where(t <= last, after, runs)
            return runs, (rounds.read(runs), is_spoiled)

        return lax.scan(one_round, runs, jnp.arange(1, BLOCK + 1, dtype=jnp.int32))

    def next_block(carry: tuple[Array, Any, Values]) -> tuple[Array, Any, Values]:
        played, runs, values = carry
        after, (by_round, is_spoiled) = block(rounds.play_hastily, played, runs)

        def carefully() -> tuple[Any, Values]:
            after, (by_round, _) = block(lambda *now: (rounds.play(*now), None), played, runs)
            return after, by_round

        if is_spoiled is not None:  # draws follow from identity, so playing again changes none
            after, by_round = lax.cond(is_spoiled.any(), carefully, lambda: (after, by_round))
        # Later stops take the block's last round, which they keep if the runs are done by then.
        row, is_ahead = jnp.clip(stops - played - 1, 0, BLOCK - 1), (stops > played)[:, None]
        values = {name: jnp.where(is_ahead, by_round[name][row], values[name]) for name in values}
        return played + BLOCK, after, values

    now = {
        name: jnp.tile(value[None], (len(stops), 1)) for name, value in rounds.read(runs).items()
    }
    return lax.while_loop(
        lambda carry: (carry[0] < last) & rounds.goes_on(carry[1]), next_block, (played, runs, now)
    )[1:]
