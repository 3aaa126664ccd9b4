"""The command, and the small files that its tests give it."""

import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ.get("STRIDEWISE", str(ROOT / "build/bin/stridewise"))


def stridewise(*words: object, status: int = 0, **options: Any) -> subprocess.CompletedProcess[bytes]:
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    done = subprocess.run([PROGRAM, *map(str, words)], timeout=120, check=False, **options)
    assert done.returncode == status, done
    return done


def contents(folder: Path = Path()) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def model(nodes: list[onnx.NodeProto], inputs: dict[str, list[int | str]], **weights: np.ndarray) -> onnx.ModelProto:
    """Its output is the last node's."""
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def layer(op: str = "Relu") -> onnx.ModelProto:
    nodes = [helper.make_node("MatMul", ["x", "w"], ["p"]), helper.make_node(op, ["p"], ["y"])]
    return model(nodes, {"x": ["N", 64]}, w=np.linspace(-1, 1, 4096, dtype=np.float32).reshape(64, 64))
