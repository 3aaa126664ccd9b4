"""Markdown tables of times, as the pages of docs/ hold them."""

import os
import re
import shlex
import sys
from pathlib import Path

UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def in_units(seconds: float) -> str:
    """To two digits."""
    rounded = float(f"{seconds:.2g}")
    unit = next(unit for unit, scale in UNITS.items() if rounded * scale >= 1)
    return f"{rounded * UNITS[unit]:g} {unit}"


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(name: str, columns: list[str], software: str = "") -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine})"
    print(f"From `{shlex.join(['./dev', 'bench', name, *sys.argv[1:]])}`, on {machine}{software}:\n")
    print_row(columns)
    print("|---" * len(columns) + "|")
