from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeAlias, final, overload

_Integers: TypeAlias = Sequence[SupportsIndex]

__version__: str

class Error(ValueError):
    """Bad input. The message names the cause."""

class Undecided(RuntimeError):
    """A fair question that is left open."""

@final
class Layout:
    """A constant shape, strides and offset, counted in elements. Without strides it is dense."""

    def __init__(self, shape: _Integers, strides: _Integers | None = None, offset: int = 0) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def offset(self) -> int: ...
    def can_reshape(self, shape: _Integers, /) -> bool:
        """Whether the reshape is a view. One size may be -1."""

    def reshape(self, shape: _Integers, /) -> Layout | None:
        """The view, or None where it needs a copy."""

    def why_copy(self, shape: _Integers, /) -> str | None:
        """Why the reshape needs a copy, or None where it is a view."""

    def collapse(self, first: int, last: int, /) -> Layout | None:
        """Merges those axes, both included. None where that needs a copy."""

    def compose(self, inner: Layout, /) -> Layout | None:
        """The addresses of `inner` are row-major positions in this layout. None where the whole is no layout."""

    def transpose(self, order: _Integers, /) -> Layout: ...
    def broadcast(self, shape: _Integers, /) -> Layout: ...
    def slice(self, axis: int, start: int | None = None, stop: int | None = None, step: int = 1) -> Layout: ...
    def coalesce(self) -> Layout:
        """The canonical form: two layouts visit the same addresses in the same order exactly when these are equal."""

    def is_dense(self) -> bool:
        """Whether it is row-major without gaps."""

    @overload
    def overlaps(self) -> bool:
        """Whether two of its indices share an address."""

    @overload
    def overlaps(self, other: Layout, /) -> bool:
        """Whether it shares an address with `other`."""

    def address(self, index: _Integers, /) -> int: ...
    def __eq__(self, other: object) -> bool: ...
    def __hash__(self) -> int: ...

class Stop:
    def request(self) -> None: ...

def dlpack_layout(array: object, /) -> Layout: ...
def answer(request: str, /) -> str: ...
def run(command: str, request: str, stop: Stop, /) -> tuple[str, int]: ...
def einsum(equation: str, *arrays: Any, out: Any = None, stream: int | None = None) -> Any:
    """NumPy's `einsum` by a proved plan, which is kept for the next arrays of the same layouts."""

def contract(
    equation: str,
    arrays: tuple[object, ...],
    out: object,
    allocate: Callable[[tuple[int, ...]], object] | None,
    stream: int,
    /,
) -> Any: ...
