"""Makes a function from one ONNX file to another into a command for `stridewise fuzz --pass` or `--worker`."""

import os
import sys
from collections.abc import Callable

REJECTION_STATUS = 77


class Rejected(Exception):
    """The optimiser does not take the model even with its passes off, so a failure says nothing of them."""


def serve(optimise: Callable[[str, str], None]) -> None:
    """With two arguments, optimises that file. With none, is a worker."""
    if len(sys.argv) == 3:
        try:
            optimise(sys.argv[1], sys.argv[2])
        except Rejected as rejection:
            print(rejection, file=sys.stderr)
            sys.exit(REJECTION_STATUS)
        return
    # What the optimiser prints must not be taken for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    print("ready", file=answers, flush=True)
    while source := sys.stdin.readline().rstrip("\n"):
        try:
            optimise(source, sys.stdin.readline().rstrip("\n"))
            answer = "done"
        except Rejected as rejection:
            answer = f"rejected {rejection}"
        except Exception as error:
            cause = first_cause(error)
            answer = f"failed {type(cause).__name__}: {cause}"
        print(" ".join(answer.split()), file=answers, flush=True)


def first_cause(error: BaseException) -> BaseException:
    return error if error.__cause__ is None else first_cause(error.__cause__)
