"""ONNX Runtime's graph optimisations, for `stridewise fuzz`."""

from adapter import Rejected, serve
from runtime import open_session


def optimise(source: str, target: str) -> None:
    try:
        open_session(source)
    except Exception as error:
        raise Rejected(error) from error
    open_session(source, target)


serve(optimise)
