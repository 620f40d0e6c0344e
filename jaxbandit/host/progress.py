"""Progress bars. They go to standard error, and only when it is a terminal."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

from rich import progress as bars
from rich.console import Console


@contextlib.contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs, and yield the function that advances it.

    With no ``total``, the bar only shows that work goes on. A worker's thread shows none.
    """
    if not sys.stderr.isatty() or threading.current_thread().daemon:
        yield lambda amount: None
        return
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn() if total is None else bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task(description, total=total)
        yield lambda amount: display.advance(task, amount)
