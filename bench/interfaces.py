"""Times every feature through every interface that has it, checks the answers, and prints a Markdown table."""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

from calls import PROGRAMS, Calls, Stream, as_line
from interface_cases import FAMILIES, Case, Inputs
from tables import in_units, print_heading, print_row

SHORTEST_TURN = 2e-4
Timing = tuple[Any, list[float]]


def timed(call: Callable[[], Any], seconds: float) -> Timing:
    """As bench/calls.cpp does it."""
    begin = time.perf_counter()
    answer = call()
    times = [time.perf_counter() - begin]
    repeats = 1
    while len(times) < 2 or time.perf_counter() - begin < seconds:
        times.append(timeit.timeit(call, number=repeats) / repeats)
        repeats *= 2 if times[-1] * repeats < SHORTEST_TURN else 1
    return answer, times


def decoded(timing: Timing) -> Timing:
    return json.loads(timing[0]), timing[1]


class Interfaces:
    NAMES = ("C++", "C", "Command", "Oracle stream", "Python")

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.calls = Calls()
        self.oracle = Stream("stridewise", "oracle")

    def timings(self, case: Case) -> list[Timing | None]:
        command = [str(word) for word in (PROGRAMS / "stridewise", *case.command, "--json")]
        line = as_line(case.request)

        def run_command() -> bytes:
            return subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout

        return [
            self.calls.timed(case.cpp, case.request, self.seconds),
            self.calls.timed(case.c, case.request, self.seconds) if case.c else None,
            decoded(timed(run_command, self.seconds)) if case.command else None,
            decoded(timed(lambda: self.oracle.exchange(line), self.seconds)) if "op" in case.request else None,
            timed(case.python, self.seconds) if case.python else None,
        ]

    def row(self, case: Case) -> list[str]:
        cells = [case.feature, case.size]
        for name, timing in zip(self.NAMES, self.timings(case), strict=True):
            if timing and not case.is_right(timing[0]):
                sys.exit(f"{case.feature} on {case.size} through {name} gave a wrong answer: {timing[0]!s:.2000}")
            cells.append(in_units(min(timing[1])) if timing else "")
        return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="time each cell for a shorter while")
    parser.add_argument("--only", default="", help="only the rows whose feature and input match this pattern")
    parser.add_argument("--keep", type=Path, help="write the inputs to this folder, and leave them there")
    arguments = parser.parse_args()
    interfaces = Interfaces(0.1 if arguments.quick else 1)
    print_heading("interfaces", ["Feature", "Input", *Interfaces.NAMES])
    with tempfile.TemporaryDirectory() as temporary:
        small, large = (Path(arguments.keep or temporary, name) for name in ("small", "large"))
        for folder in (small, large):
            folder.mkdir(parents=True, exist_ok=True)
        for family in FAMILIES:
            sides = (family(Inputs(random.Random(arguments.seed), at is large, at)) for at in (small, large))
            for case in (case for pair in zip(*sides, strict=True) for case in pair):
                if re.search(arguments.only, f"{case.feature} {case.size}"):
                    print_row(interfaces.row(case))


if __name__ == "__main__":
    main()
