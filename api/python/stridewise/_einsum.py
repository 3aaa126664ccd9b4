"""Contractions on arrays as they lie in memory."""

import sys
from typing import Any

import numpy as np

from ._core import Error, contract

_DLPACK_CUDA = 2
# DLPack's name for CUDA's stream 0, and CUDA's own other name for it.
_DEFAULT_STREAM = 1


def _device_stream(first: Any, stream: int | None, torch: Any) -> int:
    """0 for the CPU. `torch` is None unless the array is PyTorch's."""
    if isinstance(first, np.ndarray) or not (first.is_cuda if torch else first.__dlpack_device__()[0] == _DLPACK_CUDA):
        return 0
    if stream is None and not torch:
        raise Error("CUDA arrays that are not PyTorch's need stream=")
    if stream is None:
        stream = torch.cuda.current_stream(first.device).cuda_stream
    return stream or _DEFAULT_STREAM


def _exported(array: Any, stream: int, torch: Any) -> object:
    if torch and isinstance(array, torch.Tensor):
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


def einsum(equation: str, *arrays: Any, out: Any = None, stream: int | None = None) -> Any:
    """`_core.einsum` hands over every call but a small one on NumPy's arrays whose plan is remembered."""
    if not arrays:
        raise Error("einsum takes at least one array")
    for array in arrays if out is None else (*arrays, out):
        if not hasattr(array, "__dlpack__"):
            raise TypeError(f"a {type(array).__name__} is no array: it has no __dlpack__")
    first, torch = arrays[0], sys.modules.get("torch")
    owner = torch if torch and isinstance(first, torch.Tensor) else None
    stream = _device_stream(first, stream, owner)
    operands = tuple([_exported(array, stream, torch) for array in arrays])
    if out is not None:
        contract(equation, operands, _exported(out, stream, torch), None, stream)
        if torch and isinstance(out, torch.Tensor) and not out.is_inference():
            # Autograd must learn that a tensor which it has saved is overwritten.
            torch.autograd.graph.increment_version(out)
        return out
    if not owner:
        if stream:
            raise Error("CUDA arrays that are not PyTorch's need out=")
        return contract(equation, operands, None, None, 0)

    def allocate(shape: tuple[int, ...]) -> object:
        nonlocal out
        out = first.new_empty(shape)
        return _exported(out, stream, owner) if stream else owner.to_dlpack(out)

    contract(equation, operands, None, allocate, stream)
    return out
