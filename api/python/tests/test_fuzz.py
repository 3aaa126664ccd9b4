import itertools
import threading
import time
from pathlib import Path

import onnx
import pytest

import stridewise


def ops(model: onnx.ModelProto) -> list[str]:
    return [node.op_type for node in model.graph.node]


def test_a_function_runs_on_the_callers_thread(tmp_path: Path) -> None:
    threads = set()
    report = stridewise.fuzz(lambda model: threads.add(threading.current_thread()) or model, graphs=20, out=tmp_path)
    assert report and report["identical"] == 20
    assert threads == {threading.current_thread()}


def test_a_command_is_a_pass_too(tmp_path: Path) -> None:
    assert stridewise.fuzz("cp {in} {out}", graphs=3, jobs=2, out=tmp_path)["identical"] == 3


def test_a_wrong_pass_leaves_a_refuted_pair(tmp_path: Path) -> None:
    def confuse(model: onnx.ModelProto) -> onnx.ModelProto:
        for node in model.graph.node:
            node.op_type = "Add" if node.op_type == "Sub" else node.op_type
        return model

    report = stridewise.fuzz(confuse, graphs=40, out=tmp_path)
    assert not report
    folder = Path(report["faults"][0]["folder"])
    assert stridewise.verify(folder / "before.onnx", folder / "after.onnx").verdict == "refuted"


@pytest.mark.parametrize("kind", [KeyError, NotImplementedError])
def test_an_exception_is_a_fault_unless_it_declines(tmp_path: Path, kind: type[Exception]) -> None:
    def fail(model: onnx.ModelProto) -> onnx.ModelProto:
        if "Transpose" in ops(model):
            raise kind("no\ntransposes")
        return model

    report = stridewise.fuzz(fail, graphs=30, out=tmp_path)
    if kind is NotImplementedError:
        assert report and report["rejected"] > 0
    else:
        assert not report and "KeyError" in report["faults"][0]["reason"]


def test_ctrl_c_inside_the_function_ends_the_campaign(tmp_path: Path) -> None:
    calls = itertools.count()

    def interrupted(model: onnx.ModelProto) -> onnx.ModelProto:
        if next(calls) == 3:
            raise KeyboardInterrupt
        return model

    with pytest.raises(KeyboardInterrupt):
        stridewise.fuzz(interrupted, seconds=1e6, out=tmp_path)
    # This would wait for the rest of those seconds.
    stridewise._calls._workers().shutdown()
    stridewise._calls._workers.cache_clear()


def test_a_slow_function_outlives_its_campaign(tmp_path: Path) -> None:
    report = stridewise.fuzz(lambda model: time.sleep(0.2) or model, seconds=0.05, out=tmp_path)
    assert not report and not report["faults"]


def test_bad_input_names_its_cause(tmp_path: Path) -> None:
    with pytest.raises(stridewise.Error, match="returned a NoneType"):
        stridewise.fuzz(lambda model: None, graphs=1, out=tmp_path)
    with pytest.raises(stridewise.Error, match="seed"):
        stridewise.fuzz(lambda model: model, seed=-1, out=tmp_path)
    with pytest.raises(stridewise.Error, match="only for a command"):
        stridewise.fuzz(lambda model: model, jobs=2, out=tmp_path)
