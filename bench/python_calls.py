"""Times the Python module's calls. The sides take turns, and each keeps its least time."""

import argparse
import json
import random
import site
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import onnx.parser

import stridewise

ROOT = Path(__file__).parents[1]
SECONDS_A_TURN = 0.004
EQUATIONS = ["ij,jk->ik", "bij,bjk->bik", "bhqd,bkhd->bhqk", "ij,j->i", "i,i->", "ijk->kij", "ij,jk,kl->il"]


class Table:
    def __init__(self, turns: int) -> None:
        self.turns = turns
        self.ratios: list[float] = []
        print(f"{'Microseconds a call':<58}{'Ours':>10}{'Peer':>10}{'Ratio':>8}")

    def row(self, title: str, names: dict[str, Any], *statements: str) -> None:
        """Ours comes first, and then its peer's if it has one."""
        timers = [timeit.Timer(statement, globals={"sw": stridewise, "np": np, **names}) for statement in statements]
        counts = [max(1, int(SECONDS_A_TURN / min(timer.repeat(3, 1)))) for timer in timers]
        turns = [[timer.timeit(n) / n for timer, n in zip(timers, counts, strict=True)] for _ in range(self.turns)]
        least = [min(side) * 1e6 for side in zip(*turns, strict=True)]
        line = f"{title:<58}" + "".join(f"{side:>10.3f}" if side < 10 else f"{side:>10.0f}" for side in least)
        if len(least) > 1:
            self.ratios.append(least[1] / least[0])
            line += f"{self.ratios[-1]:>8.2f}"
        print(line, flush=True)


def time_layouts(table: Table, draw: random.Random, torch: Any) -> None:
    for rank in (4, 8):
        tensor = torch.empty([draw.randint(2, 5) for _ in range(rank)]).transpose(0, 1)
        names = {"tensor": tensor, "layout": stridewise.layout_of(tensor), "to": (*tensor.shape[:-2], -1)}
        assert names["layout"].reshape(names["to"]) == stridewise.layout_of(tensor.view(names["to"]))
        for call in ("can_reshape", "reshape"):
            table.row(f"Layout.{call} at rank {rank}, Tensor.view", names, f"layout.{call}(to)", "tensor.view(to)")
    table.row("why_copy of a tensor, with its reason", names, "sw.why_copy(tensor, (-1,))")
    table.row("view, symbolic", {}, "sw.view(['B', 'S', 'H', 'D'], 'transpose(0, 2, 1, 3)', 'collapse(0, 1)')")


def time_einsums(table: Table, draw: random.Random, torch: Any) -> None:
    values = np.random.default_rng(draw.getrandbits(32))
    for scale in (1, 10):
        for equation in EQUATIONS:
            sizes = {index: draw.randint(2, 6) * (1 if index in "bh" else scale) for index in equation}
            terms = equation.split("->")[0].split(",")
            arrays = [values.integers(-2, 3, [sizes[index] for index in term]).astype(np.float32) for term in terms]
            assert np.array_equal(stridewise.einsum(equation, *arrays), np.einsum(equation, *arrays))
            names = {"e": equation, "arrays": arrays, "tensors": list(map(torch.from_numpy, arrays)), "torch": torch}
            shapes = " ".join("x".join(map(str, array.shape)) for array in arrays)
            ours = "sw.einsum(e, *arrays)"
            # NumPy gives a view for a transposition, and we a copy.
            peer = "np.einsum(e, *arrays)" + (".copy()" if len(terms) == 1 else "")
            table.row(f"{equation} {shapes}, numpy.einsum", names, ours, peer)
            if equation == EQUATIONS[1]:
                table.row("  on tensors, torch.einsum", names, "sw.einsum(e, *tensors)", "torch.einsum(e, *tensors)")
    fresh = {"lengths": iter(range(7, 10**6)), "a": np.ones((4, 10**4), np.float32)}
    table.row("einsum of new layouts", fresh, "b = a[:, :next(lengths)]; sw.einsum('ij,kj->ik', b, b)")


def time_proofs(table: Table) -> None:
    header = '<ir_version: 8, opset_import: ["": 17]> g (float[M, N] x) => (float[M, N] y)'
    bodies = "t = Transpose(x) u = Relu(t) y = Transpose(u)", "y = Relu(x)"
    names = {"models": [onnx.parser.parse_model(f"{header} {{ {body} }}") for body in bodies]}
    table.row("assert_equivalent of two small ModelProtos", names, "sw.assert_equivalent(*models)")
    files = {"files": [ROOT / "examples/attention" / name for name in ("before.sw", "after.sw")]}
    table.row("assert_equivalent of examples/attention", files, "sw.assert_equivalent(*files)")
    table.row("plan", {}, "sw.plan('bhqk,bkhd->bhqd', (2, 12, 2048, 2048), (2, 2048, 12, 64))")


def time_starts(turns: int) -> None:
    commands: dict[str, list[str | Path]] = {
        "stridewise view": [ROOT / "build/bin/stridewise", "view", "--shape", "B,S", "reshape(B*S)"],
        "python -c 'import numpy'": [sys.executable, "-c", "import numpy"],
        "python -c 'import stridewise'": [sys.executable, "-c", "import stridewise"],
    }
    for title, command in commands.items():
        times = []
        for _ in range(turns):
            start = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - start)
        print(f"{'The process ' + title:<58}{min(times) * 1e6:>10.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the environment that has PyTorch")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    site.addsitedir(site.getsitepackages([str(arguments.peers)])[0])
    import torch

    table, draw = Table(15 if arguments.quick else 60), random.Random(arguments.seed)
    time_layouts(table, draw, torch)
    time_einsums(table, draw, torch)
    time_proofs(table)
    time_starts(table.turns // 3)
    print(json.dumps({"ratio": round(statistics.geometric_mean(table.ratios), 2)}))


if __name__ == "__main__":
    main()
