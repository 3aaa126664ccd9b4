"""Exports small models with random weights, runs real optimisers on them, and verifies each result."""

import collections

import zoo


def main() -> None:
    arguments = zoo.command_line(__doc__).parse_args()
    verdicts: collections.Counter[str] = collections.Counter()
    slowest = 0.0
    print(f"{'':20}" + "".join(f"{optimiser:>26}" for optimiser in zoo.OPTIMISERS))
    for name, architecture in zoo.SMALL_MODELS.items():
        for exporter in ["script"] if arguments.quick else ["script", "dynamo"]:
            folder = arguments.models / f"{name}-{exporter}-{arguments.seed}"
            row, remarks = f"{name + ' ' + exporter:20}", ""
            for optimiser in zoo.OPTIMISERS:
                pair = zoo.pair(folder, architecture, exporter == "dynamo", optimiser, arguments.seed)
                report, seconds = zoo.verify(arguments.program, *pair)
                verdicts[report["verdict"]] += 1
                slowest = max(slowest, seconds)
                row += f"{report.get('exactness', report['verdict']):>19}{seconds:6.2f}s"
                if report["verdict"] != "proved":
                    remarks += f"\n  {optimiser}: {report.get('reason', report.get('error'))}"
            print(row + remarks, flush=True)
    print(
        ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()) + f"; the slowest took {slowest:.2f} s"
    )


if __name__ == "__main__":
    main()
