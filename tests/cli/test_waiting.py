"""The cache of compiled code, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time

import numpy as np

from jaxbandit.host import cache


def test_the_cache_serves_a_new_graph_and_heals(launch, tmp_path):
    def spread(edges, *seeds):
        np.savetxt(tmp_path / "edges.txt", edges, fmt="%d")
        process = launch("spread", tmp_path / "edges.txt", "--weights", 1, "--seeds", *seeds)
        output, notes = process.communicate()
        assert "Warning" not in notes
        return output.split()[1]

    def entries():
        return {path: path.stat().st_size for path in (tmp_path / "cache/jaxbandit").iterdir()}

    assert spread([(0, 1), (1, 2)], "0") == "3"
    first = entries()
    assert spread([(0, i) for i in range(1, 500)], "0,7,9") == "500"
    assert entries() == first
    for path in first:
        path.write_bytes(path.read_bytes()[:100])
    assert spread([(0, 1), (1, 2)], "1") == "2"
    assert entries().keys() == first.keys()
    assert min(entries().values()) > 100


def test_one_line_turns_the_cache_on_even_after_compiling(tmp_path):
    script = "import jax, jaxbandit as jb; jax.numpy.ones(2); jb.enable_cache(); jax.numpy.ones(3)"
    own = {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    kept = {name: value for name, value in os.environ.items() if "_CACHE_" not in name}
    subprocess.run([sys.executable, "-c", script], env=kept | own, check=True)
    assert list((tmp_path / "jaxbandit").glob("*-cache"))


def test_the_entries_unused_for_longest_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25)
    for name, used in {"a-cache": 3, "b-cache": 1, "c-cache": 2, "notes": 0}.items():
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (used, 0))
    cache._trim(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-cache", "c-cache", "notes"]


def test_ctrl_c_does_not_wait_for_a_compiled_call(launch, tmp_path):
    """One call would take hours here."""
    nodes = np.arange(10**6)
    np.savetxt(tmp_path / "path.txt", np.column_stack([nodes, nodes + 1]), fmt="%d")
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    process = launch("spread", tmp_path / "path.txt", "--seeds", 0, "--kernel", "bitparallel")
    signal.signal(signal.SIGINT, usual)
    process.stderr.readline()
    while process.poll() is None and not list((tmp_path / "cache").glob("*/jit__sweep*")):
        time.sleep(0.1)
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=60) == 130
