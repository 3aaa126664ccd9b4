"""Questions about layouts: constant ones, symbolic ones, and those of tensors."""

import json
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np

from . import _calls, _core
from ._core import Error, Layout
from ._reports import Report, judged

_TYPE_NAMES = {
    "float64": "f64",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
    "int8": "i8",
    "int32": "i32",
}


def _numpy_layout(array: np.ndarray[Any, Any]) -> Layout:
    owner = array
    base: object = array.base
    while base is not None:
        owner = base if isinstance(base, np.ndarray) else owner
        base = getattr(base, "base", None)
    offset = 0 if owner is array else array.ctypes.data - owner.ctypes.data
    width = array.itemsize
    if any(stride % width and size > 1 for size, stride in zip(array.shape, array.strides, strict=True)):
        raise Error(f"the strides {array.strides} are no multiples of the {width} bytes of an element")
    return Layout(array.shape, [stride // width for stride in array.strides], offset // width)


def layout_of(tensor: Any) -> Layout:
    """The layout of a NumPy, PyTorch or other DLPack array. The first two have their offset in their storage."""
    if isinstance(tensor, Layout):
        return tensor
    if isinstance(tensor, np.ndarray):
        return _numpy_layout(tensor)
    if hasattr(tensor, "storage_offset"):
        return Layout(tensor.shape, tensor.stride(), tensor.storage_offset())
    if hasattr(tensor, "__dlpack__"):
        return _core.dlpack_layout(tensor)
    raise TypeError(f"a {type(tensor).__name__} is neither a layout nor an array")


def why_copy(tensor: Any, shape: Sequence[SupportsIndex]) -> str | None:
    """Why reshaping the tensor needs a copy, or None where it is a view."""
    return layout_of(tensor).why_copy(shape)


def _plain(value: Any) -> object:
    if isinstance(value, np.integer):
        return operator.index(value)
    layout = layout_of(value)
    return {"shape": layout.shape, "strides": layout.strides, "offset": layout.offset}


_encode = json.JSONEncoder(default=_plain, ensure_ascii=False, allow_nan=False).encode


def _request(op: str, fields: dict[str, Any]) -> str:
    if isinstance(fields.get("assume"), str):
        fields["assume"] = [fields["assume"]]
    return _encode({**fields, "op": op})


def _dense_if_shape(layout: Any) -> object:
    return {"shape": layout} if isinstance(layout, list | tuple) else layout


def ask(op: str, /, **fields: Any) -> Report:
    """Any request of the oracle. A layout is a dictionary, a Layout or an array, and a size an integer or a string."""
    answer = json.loads(_core.answer(_request(op, fields)))
    if "error" in answer:
        raise Error(answer["error"])
    return judged(answer)


def view(layout: Any, *steps: str, assume: str | Sequence[str] = (), allow_empty: bool = False) -> Report:
    """When a chain of steps, such as "transpose(1, 0)" and "reshape(-1)", is one view. A bare shape is dense."""
    return ask("view", layout=_dense_if_shape(layout), steps=steps, assume=assume, allow_empty=allow_empty)


def _type_name(tensor: Any) -> str:
    name = str(tensor.dtype).rpartition(".")[2]
    return _TYPE_NAMES.get(name, name)


def plan(equation: str, *operands: Any, out: Any = None, target: str = "cublas", **fields: Any) -> Report:
    """The proved calls that run an einsum on these layouts. `fields` are those of the oracle's `plan` request."""
    types = {_type_name(operand) for operand in operands if hasattr(operand, "dtype")}
    if len(types) > 1 and "dtype" not in fields:
        raise Error(f"the operands have the types {' and '.join(sorted(types))}, and a plan takes one")
    request: dict[str, Any] = {"einsum": equation, "operands": list(map(_dense_if_shape, operands)), "target": target}
    if types:
        request["dtype"] = types.pop()
    if out is not None:
        request["output"] = _dense_if_shape(out)
    if hasattr(out, "dtype"):
        request["output_dtype"] = _type_name(out)
    return judged(_calls.report("oracle", _request("plan", request | fields)).fields)
