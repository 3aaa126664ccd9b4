"""Exact layouts, proved rewrites and proved GEMM plans for tensor compilers."""

try:
    from ._core import Error, Layout, Undecided, __version__, einsum
except ImportError as error:
    if "cannot open shared object file" not in str(error):
        raise
    raise ImportError(
        f"Stridewise lacks a system library ({error}). On Debian or Ubuntu, run\n"
        "  sudo apt-get install libz3-dev libopenblas-dev libgmp-dev libfmt-dev libonnx-dev libprotobuf-dev"
    ) from None

from ._fuzz import fuzz
from ._graphs import assert_equivalent, optimize, prove, trace, verify
from ._layouts import ask, layout_of, plan, view, why_copy
from ._reports import Report, Reports

__all__ = [
    "Error",
    "Layout",
    "Report",
    "Reports",
    "Undecided",
    "__version__",
    "ask",
    "assert_equivalent",
    "einsum",
    "fuzz",
    "layout_of",
    "optimize",
    "plan",
    "prove",
    "trace",
    "verify",
    "view",
    "why_copy",
]

for _public in (Error, Layout, Report, Reports, Undecided):
    _public.__module__ = __name__
