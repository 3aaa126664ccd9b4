"""Times `stridewise verify` on a model and ONNX Runtime's optimised form of it, beside the test that users run today:
load both in ONNX Runtime with its default settings, run one input, and compare.

Our time is the whole command. The peer's leaves out starting Python and importing ONNX Runtime.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy
import onnxruntime
import torch
import zoo

ONE_INPUT = {"batch": 1, "seq": 16}


def differential_test(before: Path, after: Path, architecture: zoo.Architecture) -> float:
    feed = {name: tensor.numpy() for name, tensor in zoo.example_of(architecture.inputs, ONE_INPUT).items()}
    start = time.perf_counter()
    sessions = [onnxruntime.InferenceSession(path) for path in (before, after)]
    old, new = (session.run(None, feed)[0] for session in sessions)
    agree = numpy.allclose(old, new, atol=1e-3 * float(numpy.abs(old).max()))
    seconds = time.perf_counter() - start
    if not agree:
        sys.exit(f"{after} does not pass the differential test")
    return seconds


def proof(program: Path, before: Path, after: Path) -> float:
    report, seconds = zoo.verify(program, before, after)
    if report["verdict"] != "proved":
        sys.exit(f"{after} is not proved: {json.dumps(report)}")
    return seconds


def main() -> None:
    arguments = zoo.command_line(__doc__).parse_args()
    rounds = 2 if arguments.quick else 7
    torch.set_num_threads(1)

    def files(name: str, architecture: zoo.Architecture) -> tuple[Path, Path]:
        return zoo.pair(
            arguments.models / f"{name}-{arguments.seed}", architecture, False, "ort-extended", arguments.seed
        )

    ratios = []
    print(f"{'model':12}{'MiB':>6}{'proof, s':>10}{'test, s':>10}{'ratio':>8}")
    for name, architecture in zoo.FULL_MODELS.items():
        pair = files(name, architecture)
        times = [(proof(arguments.program, *pair), differential_test(*pair, architecture)) for _ in range(rounds)]
        ours, theirs = (min(column) for column in zip(*times, strict=True))
        ratios.append(theirs / ours)
        print(f"{name:12}{pair[0].stat().st_size >> 20:6}{ours:10.3f}{theirs:10.3f}{ratios[-1]:8.2f}")
    if not arguments.quick:
        pairs = [files(f"bert-{layers}-layers", zoo.bert_with(layers)) for layers in (12, 120)]
        few, many = (min(proof(arguments.program, *pair) for _ in range(rounds)) for pair in pairs)
        print(f"12 layers take {few:.3f} s and 120 take {many:.3f} s: {many / few:.1f}x")
    print(json.dumps({"ratio": round(statistics.geometric_mean(ratios), 2)}))


if __name__ == "__main__":
    main()
