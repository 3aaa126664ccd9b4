"""Times calls of the C++ and C interfaces, in the program that bench/calls.cpp becomes."""

import json
import subprocess
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).parents[1] / "build/bin"


class Stream:
    """A program that answers each line with a line. It ends with its input."""

    def __init__(self, program: str, *arguments: str) -> None:
        self.process = subprocess.Popen([PROGRAMS / program, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def exchange(self, line: bytes) -> bytes:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(line)
        self.process.stdin.flush()
        return self.process.stdout.readline()


def as_line(request: object) -> bytes:
    return json.dumps(request, default=str).encode() + b"\n"


class Calls(Stream):
    def __init__(self) -> None:
        super().__init__("bench-calls")

    def timed(self, call: str, request: object, seconds: float) -> tuple[Any, list[float]]:
        """The answer, and the seconds of one call in each turn."""
        reply = json.loads(self.exchange(as_line({"call": call, "request": request, "seconds": seconds})))
        return reply["answer"], reply["times"]
