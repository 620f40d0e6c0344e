import sys

import pytest

from jaxbandit.cli import app


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Run a command line in an empty folder. Returns its standard output and standard error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(app, "enable_cache", lambda: None)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["jaxbandit", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            app.main()
        code, printed = exit_info.value.code, capsys.readouterr()
        assert bool(code) == fails, (code, printed.err)
        return printed.out, printed.err + (code if isinstance(code, str) else "")

    return run
