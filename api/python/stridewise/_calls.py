"""Long calls run on another thread, so that the caller's is free to take Ctrl-C."""

import functools
import json
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from . import _core
from ._reports import Report


@functools.cache
def _workers() -> ThreadPoolExecutor:
    """The threads are kept, since each holds a solver that takes 10 ms to start."""
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="stridewise")


os.register_at_fork(after_in_child=_workers.cache_clear)


def request(known: type, options: Mapping[str, Any], **fields: Any) -> str:
    """`known` is the TypedDict of the options. A mistyped one would otherwise be passed over."""
    if strange := options.keys() - known.__annotations__:
        raise TypeError(f"there is no option {min(strange)!r}; there are {', '.join(known.__annotations__)}")
    given = {name: value for name, value in {**options, **fields}.items() if value is not None}
    for name in ("assume", "allow", "rule", "rules", "skip"):
        if isinstance(given.get(name), str | os.PathLike):
            given[name] = [given[name]]
    return json.dumps(given, default=os.fspath, allow_nan=False)


@contextmanager
def in_background(command: str, request: str) -> Iterator[Future[tuple[Any, bool]]]:
    """Gives the command's JSON value, and whether its exit status is 0. Leaving the block stops the command."""
    stop = _core.Stop()

    def work() -> tuple[Any, bool]:
        text, status = _core.run(command, request, stop)
        return json.loads(text), status == 0

    try:
        yield _workers().submit(work)
    finally:
        stop.request()


def run(command: str, request: str) -> tuple[Any, bool]:
    with in_background(command, request) as call:
        return call.result()


def report(command: str, request: str) -> Report:
    try:
        return Report(*run(command, request))
    except _core.Undecided as open_question:
        return Report({"verdict": "unknown", "reason": str(open_question)}, False)
