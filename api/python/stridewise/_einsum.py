"""Contractions on arrays as they lie in memory."""

import sys
from typing import Any

import numpy as np
from numpy import empty, ndarray  # Looking them up in each call shows in a small one.

from . import _core
from ._core import Error

_DLPACK_CUDA = 2
# DLPack's name for CUDA's stream 0, and CUDA's own other name for it.
_DEFAULT_STREAM = 1


def einsum(equation: str, *arrays: Any, out: Any = None, stream: int | None = None) -> Any:
    """NumPy's `einsum` by a proved plan, which is kept for the next arrays of the same layouts.

    The arrays are NumPy's, PyTorch's or any others with DLPack, of one floating type. `out` may overlap them.
    On CUDA the work is enqueued on `stream`, a `cudaStream_t`, which for PyTorch is its current one by default.
    """
    for array in arrays:
        if type(array) is not ndarray:
            break
    else:
        if arrays and (out is None or type(out) is ndarray):
            return _core.einsum(equation, arrays, out, empty, arrays[0].dtype, 0)
    return _any_einsum(equation, arrays, out, stream)


def _is_torch(array: Any) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def _device_stream(first: Any, stream: int | None) -> int:
    """0 for the CPU."""
    if not (first.is_cuda if _is_torch(first) else first.__dlpack_device__()[0] == _DLPACK_CUDA):
        return 0
    if stream is None and not _is_torch(first):
        raise Error("CUDA arrays that are not PyTorch's need stream=")
    if stream is None:
        stream = sys.modules["torch"].cuda.current_stream(first.device).cuda_stream
    return stream or _DEFAULT_STREAM


def _exported(array: Any, stream: int) -> object:
    if _is_torch(array):
        torch = sys.modules["torch"]
        if array.requires_grad and torch.is_grad_enabled():
            raise Error("einsum records no gradient: detach the tensor, or use torch.no_grad()")
        if array.is_neg():
            raise Error("the tensor is negated lazily: use resolve_neg()")
        if array.is_cpu:
            # The same as `__dlpack__`, in a tenth of its time.
            return torch.to_dlpack(array)
        array = array.detach()
    elif isinstance(array, np.ma.MaskedArray):
        raise Error("einsum takes no masked array")
    if not stream:
        return array
    if array.__dlpack_device__()[0] != _DLPACK_CUDA:
        raise Error("the arrays of an einsum must all be on the CPU, or all on CUDA device 0")
    # This makes the stream wait for the work that the array's framework has enqueued.
    return array.__dlpack__(stream=stream)


def _any_einsum(equation: str, arrays: tuple[Any, ...], out: Any, stream: int | None) -> Any:
    if not arrays:
        raise Error("einsum takes at least one array")
    for array in arrays if out is None else (*arrays, out):
        if not hasattr(array, "__dlpack__"):
            raise TypeError(f"a {type(array).__name__} is no array: it has no __dlpack__")
    first = arrays[0]
    stream = _device_stream(first, stream)

    def allocate(shape: tuple[int, ...], _: None) -> object:
        nonlocal out
        if _is_torch(first):
            out = first.new_empty(shape)
        elif stream:
            raise Error("CUDA arrays that are not PyTorch's need out=")
        else:
            out = empty(shape, np.from_dlpack(first).dtype)
        return _exported(out, stream)

    given = out
    operands = tuple([_exported(array, stream) for array in arrays])
    _core.einsum(equation, operands, None if out is None else _exported(out, stream), allocate, None, stream)
    if _is_torch(given) and not given.is_inference():
        # Autograd must learn that a tensor which it has saved is overwritten.
        sys.modules["torch"].autograd.graph.increment_version(given)
    return out
