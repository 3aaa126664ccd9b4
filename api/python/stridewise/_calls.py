"""Long calls run on another thread, so that the caller's is free to take Ctrl-C."""

import functools
import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from . import _core
from ._reports import Report

Result = TypeVar("Result")


@functools.cache
def _workers() -> ThreadPoolExecutor:
    """The threads are kept, since each holds a solver that takes 10 ms to start."""
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="stridewise")


os.register_at_fork(after_in_child=_workers.cache_clear)


def stoppably(work: Callable[[_core.Stop], Result]) -> Result:
    stop = _core.Stop()
    try:
        return _workers().submit(work, stop).result()
    finally:
        stop.request()


def run(command: str, request: str) -> tuple[Any, bool]:
    """The command's JSON value, and whether its exit status is 0."""
    text, status = stoppably(functools.partial(_core.run, command, request))
    return json.loads(text), status == 0


def report(command: str, request: str) -> Report:
    try:
        return Report(*run(command, request))
    except _core.Undecided as open_question:
        return Report({"verdict": "unknown", "reason": str(open_question)}, False)
