"""Fuzzing an optimiser.

For a function, the caller's own thread is the campaign's worker, through two named pipes. So the function keeps its
thread's state, and Ctrl-C and a debugger work inside it.
"""

import os
import shlex
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, TypeAlias, TypedDict, Unpack

from . import _calls
from ._core import Error
from ._graphs import FilePath
from ._reports import Report

if TYPE_CHECKING:
    from onnx import ModelProto

Rewrite: TypeAlias = Callable[["ModelProto"], "ModelProto"]

_RELAY = ("sh", "-c", 'cat "$0" & cat > "$1"')
_LONGEST_TIME = 1e8


class FuzzOptions(TypedDict, total=False):
    """The command's flags of the same names."""

    seconds: float
    graphs: int
    seed: int
    steps: int
    out: FilePath
    shard: str
    timeout: float
    keep_unknown: bool
    audit: bool
    jobs: int
    pass_timeout: float


def _pipe_end(path: Path) -> int:
    """Open for both ways, it neither waits for the relay nor sees it end."""
    return os.open(path, os.O_RDWR)


def _serve(rewrite: Rewrite, requests: TextIO, replies: TextIO) -> None:
    """Until an empty line."""
    import onnx

    print("ready", file=replies, flush=True)
    while source := requests.readline().rstrip("\n"):
        destination = requests.readline().rstrip("\n")
        try:
            model = rewrite(onnx.load(source))
            if not isinstance(model, onnx.ModelProto):
                raise TypeError(f"the pass returned a {type(model).__name__}, and no ModelProto")
            Path(destination).write_bytes(model.SerializeToString())
            reply = "done"
        except Exception as error:
            word = "rejected" if isinstance(error, NotImplementedError) else "failed"
            reply = f"{word} {type(error).__name__}: {' '.join(str(error).split()):.1000}"
        print(reply, file=replies, flush=True)


def _fuzz_function(rewrite: Rewrite, options: FuzzOptions, folder: Path) -> Report:
    if options.get("jobs", 1) != 1 or "pass_timeout" in options:
        raise Error("a function runs on the caller's thread, so jobs and pass_timeout are only for a command")
    inbox, outbox = folder / "requests", folder / "replies"
    os.mkfifo(inbox)
    os.mkfifo(outbox)
    worker = shlex.join([*_RELAY, str(outbox), str(inbox)])

    def end_serving(_: object) -> None:
        with suppress(FileNotFoundError), open(_pipe_end(inbox), "w") as pipe:
            pipe.write("\n")

    request = _calls.request(FuzzOptions, options, worker=worker, pass_timeout=_LONGEST_TIME)
    with (
        open(_pipe_end(inbox), errors="surrogateescape") as requests,
        open(_pipe_end(outbox), "w", errors="replace") as replies,
        _calls.in_background("fuzz", request) as campaign,
    ):
        campaign.add_done_callback(end_serving)
        _serve(rewrite, requests, replies)
        return Report(*campaign.result())


def fuzz(optimiser: Rewrite | str | None = None, /, **options: Unpack[FuzzOptions]) -> Report:
    """Runs a function on models, or a command on the files `{in}` and `{out}`, and shrinks the faults that it shows.

    An exception from the function is a fault, but for NotImplementedError. Each fault is a folder in `out`.
    Without an optimiser it runs our own passes.
    """
    if optimiser is None or isinstance(optimiser, str):
        return _calls.report("fuzz", _calls.request(FuzzOptions, options, **{"pass": optimiser}))
    with tempfile.TemporaryDirectory(prefix="stridewise-", ignore_cleanup_errors=True) as folder:
        return _fuzz_function(optimiser, options, Path(folder))
