"""Proofs about graphs and rules."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, Unpack

from . import _calls
from ._core import Error
from ._reports import Report, Reports, judged

FilePath: TypeAlias = str | os.PathLike[str]


class Model(Protocol):
    """An `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...


Graph: TypeAlias = FilePath | Model | bytes


class ProofOptions(TypedDict, total=False):
    """The command's flags of the same names."""

    assume: str | Sequence[str]
    allow: str | Sequence[str]
    allow_empty: bool
    require: Literal["bits", "reals", "rounded-constants"]
    timeout: float
    save_inputs: FilePath
    emit_smt: FilePath


def _request(options: Mapping[str, Any], **fields: Any) -> str:
    return _calls.request(ProofOptions, options, **fields)


def _as_file(graph: Graph, spare: Path) -> FilePath:
    if isinstance(graph, str | os.PathLike):
        return graph
    if not isinstance(graph, bytes) and not hasattr(graph, "SerializeToString"):
        raise TypeError(f"a {type(graph).__name__} is no path, onnx.ModelProto or bytes of one")
    spare.write_bytes(graph if isinstance(graph, bytes) else graph.SerializeToString())
    return spare


def verify(before: Graph, after: Graph, **options: Unpack[ProofOptions]) -> Report:
    """Whether `after` may replace `before`, at all sizes. Each is a path, an `onnx.ModelProto` or the bytes of one."""
    with tempfile.TemporaryDirectory(prefix="stridewise-") as folder:
        first, second = _as_file(before, Path(folder, "before.onnx")), _as_file(after, Path(folder, "after.onnx"))
        return _calls.report("verify", _request(options, before=first, after=second))


def assert_equivalent(before: Graph, after: Graph, **options: Unpack[ProofOptions]) -> None:
    """Raises AssertionError unless `verify` proves it. The message has the counterexample, or what is left open."""
    __tracebackhide__ = True
    report = verify(before, after, **options)
    if not report:
        raise AssertionError(f"the graphs are not proved equivalent\n{report}")


def prove(
    *files: FilePath,
    rule: str | Sequence[str] = (),
    jobs: int | None = None,
    explain: bool = True,
    **options: Unpack[ProofOptions],
) -> Reports:
    """Proves the rules in these `.sw` files, or only those that `rule` names."""
    if not files:
        raise TypeError("prove takes at least one file")
    entries, _ = _calls.run("prove", _request(options, files=files, rule=rule, jobs=jobs, no_explain=not explain))
    if errors := [entry["error"] for entry in entries if "error" in entry]:
        raise Error("\n".join(errors))
    return Reports(map(judged, entries))


def trace(
    log: FilePath, *, target: str = "rocblas", report: FilePath | None = None, **options: Unpack[ProofOptions]
) -> Report:
    """Checks a compiler's log pass by pass. The report is true where every step is proved and has no violation."""
    return _calls.report("trace", _request(options, log=log, target=target, report=report))


def optimize(
    graph: Graph,
    output: FilePath,
    *,
    rules: FilePath | Sequence[FilePath] = (),
    skip: str | Sequence[str] = (),
    **options: Unpack[ProofOptions],
) -> Report:
    """Simplifies the graph, and writes `output` only if that is proved equal to it. Then the report is true."""
    with tempfile.TemporaryDirectory(prefix="stridewise-") as folder:
        source = _as_file(graph, Path(folder, "input.onnx"))
        return _calls.report("optimize", _request(options, input=source, output=output, rules=rules, skip=skip))
