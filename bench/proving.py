"""Runs `stridewise prove` for the benchmarks."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

Report = dict[str, Any]
BAD_INPUT = 2


def prove(program: Path, files: list[Path], *flags: str) -> list[Report]:
    """One report for each rule, in order. Rules run one at a time, so that their times do not disturb each other."""
    command = [str(program), "prove", "--json", "--jobs", "1", *flags, *map(str, files)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode == BAD_INPUT or not run.stdout:
        sys.exit(f"{program} failed with status {run.returncode}: {run.stderr or run.stdout}")
    reports: list[Report] = json.loads(run.stdout)
    return reports


def at_fixed_ranks(report: Report) -> bool:
    return isinstance(report.get("ranks"), list)
