"""Counts the rules of examples/xla that are proved, at any rank and at fixed ranks, and times them."""

import argparse
import statistics
from pathlib import Path

from proving import Report, at_fixed_ranks, prove

RULES = Path(__file__).resolve().parent.parent / "examples" / "xla"


def print_row(title: str, reports: list[Report]) -> None:
    proved = [report for report in reports if report["verdict"] == "proved"]
    fixed = sum(map(at_fixed_ranks, proved))
    times = [report["seconds"] * 1000 for report in reports]
    print(
        f"{title:<24}{len(reports):>6}{len(proved) - fixed:>10}{fixed:>13}{len(reports) - len(proved):>12}"
        f"{statistics.median(times):>11.1f}{max(times):>12.0f}{sum(times):>10.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="the stridewise command")
    parser.add_argument("--quick", action="store_true", help="run with the default flags only")
    arguments = parser.parse_args()

    settings = [[]] if arguments.quick else [[], ["--no-explain"], ["--allow-empty"]]
    print(f"{'flags':<24} rules  any rank  fixed ranks  not proved  median ms  slowest ms  total ms")
    notes: dict[str, None] = {}
    for flags in settings:
        reports = prove(arguments.program, sorted(RULES.glob("*.sw")), *flags)
        print_row(" ".join(flags) or "none", reports)
        for report in reports:
            if report["verdict"] != "proved":
                notes[f"{report['verdict']}: {report['rule']} ({report['reason']})"] = None
            elif at_fixed_ranks(report):
                notes[f"at fixed ranks: {report['rule']}"] = None
    print(*sorted(notes), sep="\n")


if __name__ == "__main__":
    main()
