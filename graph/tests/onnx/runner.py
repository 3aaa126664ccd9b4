"""Runs a model through Stridewise's interpreter in three forms, and compares the outputs with those expected."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]

# As declared; with a symbol for each axis; and with every input a constant, which folds the integers.
FORMS = ("declared", "symbolic", "constant")

# The inputs that say what an op does, and so are constants in real models.
CONSTANT_LIKE: dict[str, Sequence[int]] = {
    "ConstantOfShape": [0],
    "CumSum": [1],
    "Dropout": [1, 2],
    "Expand": [1],
    "If": [0],
    "OneHot": [1],
    "Pad": [1, 3],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [1, 2, 3],
    "SequenceAt": [1],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "SplitToSequence": [1],
    "Squeeze": [1],
    "Tile": [1],
    "Trilu": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
}


def constant_like(graph: onnx.GraphProto) -> set[str]:
    names: set[str] = set()
    for node in reversed(graph.node):
        positions = [1] if node.op_type.startswith("Reduce") else CONSTANT_LIKE.get(node.op_type, [])
        names |= {name for position, name in enumerate(node.input) if position in positions}
        if names & set(node.output) and node.op_type not in ("Shape", "Size"):
            names |= set(node.input[:1] if node.op_type == "CastLike" else node.input)
    return names - {""}


def in_form(model: onnx.ModelProto, inputs: Sequence[Array], form: str) -> onnx.ModelProto:
    """The model with the inputs' values as its initializers."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    result.ir_version = max(model.ir_version, 4)
    graph = result.graph
    del graph.input[:]
    constants = constant_like(graph)
    for position, (declared, array) in enumerate(zip(model.graph.input, inputs, strict=True)):
        tensor = numpy_helper.from_array(array, declared.name)
        graph.initializer.append(tensor)
        if form != "constant" and declared.name not in constants:
            shape = [f"n{position}_{axis}" for axis in range(array.ndim)] if form == "symbolic" else array.shape
            graph.input.append(helper.make_tensor_value_info(declared.name, tensor.data_type, shape))
    return result


def difference(found: Array, expected: Array) -> str:
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return f"{found.dtype}{found.shape} and not {expected.dtype}{expected.shape}"
    if expected.dtype.kind in "iub":
        return "" if np.array_equal(found, expected) else f"{found.ravel()[:8]} and not {expected.ravel()[:8]}"
    # The interpreter computes in float64, and the expected values were rounded at each step.
    relative, absolute = (1e-3, 1e-5) if expected.dtype.itemsize >= 4 else (2e-2, 5e-3)
    found, expected = found.astype(np.float64), expected.astype(np.float64)
    apart = ~np.isclose(found, expected, rtol=relative, atol=absolute, equal_nan=True)
    return f"{found[apart][:8]} and not {expected[apart][:8]}" if apart.any() else ""


class Runner:
    def __init__(self, program: str, folder: str, *flags: str) -> None:
        self.process = subprocess.Popen([program, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.path = Path(folder, "case.onnx")
        self.ops = set(self.answer().split())

    def answer(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, "the interpreter crashed"
        return str(line).strip()

    def ask(self, model: onnx.ModelProto) -> str:
        self.path.write_bytes(model.SerializeToString())
        print(self.path, file=self.process.stdin, flush=True)
        return self.answer()

    def check(self, model: onnx.ModelProto, inputs: Sequence[Array], expected: Sequence[Array], form: str) -> str:
        """Gives "right", or "wrong", "undefined" or "unmodelled" with the cause."""
        answer = self.ask(in_form(model, inputs, form))
        if answer != "ran":
            return answer.replace(f"{self.path}: ", "")
        found = [numpy_helper.to_array(tensor) for tensor in onnx.load(self.path).graph.initializer]
        differences = [difference(*pair) for pair in zip(found, expected, strict=True)]
        return f"wrong: {differences}" if any(differences) else "right"
