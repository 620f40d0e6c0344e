import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def launch(tmp_path):
    """Start ``jaxbandit`` as a process of its own."""
    started = []

    def start(*arguments, devices=1, form=""):
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "kernels")]),
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "JAX_PLATFORMS": "cpu",
            "JAX_NUM_CPU_DEVICES": str(devices),
            "JAXBANDIT_FORM": form,
        }
        command = [sys.executable, "-m", "jaxbandit", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, env=environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def cluster():
    """The options that join two processes on this machine, less ``--process-id``."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return ["--coordinator", f"127.0.0.1:{probe.getsockname()[1]}", "--processes", 2]
