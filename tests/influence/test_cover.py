import numpy as np
import pytest

import jaxbandit as jb

pytestmark = pytest.mark.usefixtures("form")


@pytest.mark.parametrize(
    ("transposed", "covered"),
    [(False, [76, 148, 340, 632, 2213]), (True, [50_675, 63_668, 71_661, 73_603, 78_259])],
)
def test_retail(data, transposed, covered):
    sets = jb.read_sets(data / "sets/retail.dat")
    gains = jb.maximize_coverage(sets.transposed() if transposed else sets, 50).gains
    assert np.cumsum(gains)[[0, 1, 4, 9, 49]].tolist() == covered


def test_or_library(data):
    sets = jb.read_sets(data / "sets/scp41.txt")
    assert np.cumsum(jb.maximize_coverage(sets, 10).gains)[[4, 9]].tolist() == [48, 84]
    assert 0 < jb.maximize_coverage(sets, budget=20).cost <= 20


def test_picks_stay_distinct_when_nothing_is_left():
    best = jb.maximize_coverage([{1, 2}, {1}, {2}], 3)
    assert (best.chosen, best.gains) == ([0, 1, 2], [2, 0, 0])
    assert jb.maximize_coverage([set(), set()], 2).covered == 0


@pytest.mark.quick
def test_weights_and_costs_by_label():
    sets = {"north": "ab", "south": "bc", "all": "abcd"}
    sets = {name: list(members) for name, members in sets.items()}
    costs, weights = {"north": 0.1, "south": 0.2, "all": 0.31}, {"a": 1, "c": 2.5, "d": 9}
    best = jb.maximize_coverage(sets, costs=costs, budget=0.3, weights=weights)
    assert (best.chosen, best.gains, best.cost) == (
        ["south", "north"],
        [2.5, 1],
        pytest.approx(0.3),
    )
