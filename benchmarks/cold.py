"""A whole command from a cold start: 10,000 cascades on Epinions, from the compressed file."""

import json
import tempfile
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Answer, Table, Timing


def run(data: Path | None) -> list[Table]:
    if data is None:
        print("skipping the cold start: give --data or set JAXBANDIT_DATA")
        return []
    path = str(data / "graphs" / harness.GRAPHS["Epinions"][0])
    table = Table("Commands a second, from a cold start (target: twice the peer's)")
    with tempfile.TemporaryDirectory() as cache:
        has_peer = harness.is_installed("cynetdiff")
        peers = (
            {"CyNetDiff": _command(cache, "benchmarks.cynetdiff_peer", path)} if has_peer else {}
        )
        for case in ("first ever", "compiled code cached"):
            ours = _command(cache, "jaxbandit", "spread", path, "--top-degree", "50", "--json")
            table.compare(case, ours, peers, seconds=ours.seconds)
    return [table]


def _command(cache: str, *arguments: str) -> Timing:
    seconds, output = harness.in_new_process("-m", *arguments, cache=cache)
    found = json.loads(output)
    return Timing(Answer(found["mean"], found["stderr"], 1), seconds, seconds)
