"""The greedy choice on the host (Nemhauser, Wolsey and Fisher, 1978), plain or lazy."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxbandit.influence.objectives import HostObjective


def greedy(
    objective: HostObjective,
    k: int,
    allowed: NDArray[np.bool_],
    lazy: bool,
    costs: NDArray | None = None,
    budget: int = 0,
    per_cost: bool = False,
) -> tuple[NDArray[np.int32], NDArray]:
    """Up to ``k`` items that fit the budget, and their gains. Ties go to the smaller index."""
    chosen: list[int] = []
    state, gains = objective.empty(), []
    price = costs if per_cost and costs is not None else np.broadcast_to(1, len(allowed))
    scores = _Scores(np.where(allowed, objective.gains(state) / price, -np.inf))
    while len(chosen) < k and scores.any_left():
        if chosen and not (lazy and scores.settle(objective, state, price)):
            scores.replace(scores.values > -np.inf, objective.gains(state) / price)
        item = scores.leader()
        chosen.append(item)
        gains.append(objective.gain(state, item))
        state = objective.add(state, item)
        scores.set(item, -np.inf)
        if costs is not None:
            budget -= costs[item]
            scores.replace(costs > budget, -np.inf)
    return np.array(chosen, np.int32), np.array(gains)


class _Scores:
    """Gains for each unit of cost, perhaps out of date; -inf where an item is ruled out.

    They lie in rows with a maximum each, so finding the leader takes two short passes.
    """

    def __init__(self, scores: NDArray) -> None:
        self._width = math.isqrt(len(scores)) + 1
        self._table = np.full((self._width, self._width), -np.inf)
        self.values = self._table.ravel()[: len(scores)]
        self.replace(True, scores)

    def replace(self, where: Any, scores: Any) -> None:
        np.copyto(self.values, scores, where=where)
        self._maxima = self._table.max(axis=1)

    def set(self, item: int, score: float) -> None:
        self.values[item] = score
        row = self._table[item // self._width]
        self._maxima[item // self._width] = row[row.argmax()]

    def any_left(self) -> bool:
        return self._maxima.max() > -np.inf

    def leader(self) -> int:
        row = int(self._maxima.argmax())
        return row * self._width + int(self._table[row].argmax())

    def settle(self, objective: HostObjective, state: Any, price: NDArray) -> bool:
        """Recompute the leader's score until it stays the leader (CELF; Leskovec et al., 2007).

        It gives up when so many are out of date that recomputing all at once is faster.
        """
        leader = self.leader()
        for _ in range(objective.patience):
            self.set(leader, objective.gain(state, leader) / price[leader])
            if leader == (leader := self.leader()):
                return True
        return False
