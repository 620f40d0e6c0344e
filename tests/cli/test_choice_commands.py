import json
from pathlib import Path

import pytest


def test_maximize_with_every_limit_and_its_seeds_feed_spread(command):
    Path("g.txt").write_text("hub a\nhub b\nhub c\nside d\nlone d\n")
    Path("costs.csv").write_text("node,cost\nhub,2\nside,1\nlone,5\n")
    Path("who.txt").write_text("hub\nside\nlone\n")
    options = "--costs costs.csv --budget 3 --candidates who.txt --plot k.png --json"
    out, _ = command("maximize", "g.txt", *options.split())
    best = json.loads(out)
    assert (best["seeds"], best["cost"]) == (["hub", "side"], 3)
    assert best["gains"] == pytest.approx([4, 1.5], abs=8 * best["stderr"])
    assert 0.85 < best["ratio"] <= 1
    assert Path("k.png").stat().st_size > 10_000
    Path("best.json").write_text(out)
    forward = json.loads(command("spread", "g.txt", "--seeds-file", "best.json", "--json")[0])
    assert forward["mean"] == pytest.approx(5.5, abs=0.02)
    assert "must end in .png" in command("maximize", "g.txt", "-k", 1, "--plot", "k", fails=True)[1]


def test_cover(command):
    Path("sets.txt").write_text("1 2 3 4\n1 2 3\n5 6\n")
    Path("weights.txt").write_text("6 10\n1 1\n")

    def cover(*options):
        best = json.loads(command("cover", "sets.txt", "--json", *options)[0])
        return best["chosen"], best["covered"]

    assert cover("-k", 2) == ([1, 3], 6)
    assert cover("-k", 1, "--weights", "weights.txt") == ([3], 10)
    assert cover("-k", 2, "--transpose") == ([1, 5], 3)
    assert "from 1 to 3" in command("cover", "sets.txt", "-k", 4, fails=True)[1]
