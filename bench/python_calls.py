"""Times the Python module's calls. The sides take turns, and each keeps its least time."""

import argparse
import json
import os
import platform
import random
import site
import statistics
import subprocess
import sys
import timeit
from typing import Any

import numpy as np
import onnx.parser
from tables import in_units, print_heading, print_row

import stridewise

SECONDS_A_TURN = 0.004
EQUATIONS = ["ij,jk->ik", "bij,bjk->bik", "bhqd,bkhd->bhqk", "ij,j->i", "i,i->", "ijk->kij", "ij,jk,kl->il"]


class Table:
    def __init__(self, turns: int) -> None:
        self.turns = turns
        self.ratios: list[float] = []

    def row(self, title: str, names: dict[str, Any], *statements: str, peer: str = "") -> None:
        """Ours comes first, and then its peer's if it has one."""
        timers = [timeit.Timer(statement, globals={"sw": stridewise, "np": np, **names}) for statement in statements]
        counts = [max(1, int(SECONDS_A_TURN / min(timer.repeat(3, 1)))) for timer in timers]
        turns = [[timer.timeit(n) / n for timer, n in zip(timers, counts, strict=True)] for _ in range(self.turns)]
        ours, *theirs = (min(side) for side in zip(*turns, strict=True))
        if not theirs:
            return print_row([title, in_units(ours), "", "", ""])
        self.ratios.append(theirs[0] / ours)
        print_row([title, in_units(ours), f"`{peer}`", in_units(theirs[0]), f"{self.ratios[-1]:.1f}"])


def time_layouts(table: Table, draw: random.Random, torch: Any) -> None:
    for call, rank in (("can_reshape", 4), ("reshape", 8)):
        tensor = torch.empty([draw.randint(2, 5) for _ in range(rank)]).transpose(0, 1)
        names = {"tensor": tensor, "layout": stridewise.layout_of(tensor), "to": (*tensor.shape[:-2], -1)}
        assert names["layout"].reshape(names["to"]) == stridewise.layout_of(tensor.view(names["to"]))
        table.row(f"`Layout.{call}` at rank {rank}", names, f"layout.{call}(to)", "tensor.view(to)", peer="Tensor.view")
    table.row("`why_copy` of a tensor, with its reason", names, "sw.why_copy(tensor, (-1,))")


def time_einsums(table: Table, draw: random.Random, torch: Any) -> None:
    values = np.random.default_rng(draw.getrandbits(32))
    for scale in (1, 10):
        for equation in EQUATIONS:
            sizes = {index: draw.randint(2, 6) * (1 if index in "bh" else scale) for index in equation}
            terms = equation.split("->")[0].split(",")
            arrays = [values.integers(-2, 3, [sizes[index] for index in term]).astype(np.float32) for term in terms]
            assert np.array_equal(stridewise.einsum(equation, *arrays), np.einsum(equation, *arrays))
            names = {"e": equation, "arrays": arrays, "tensors": list(map(torch.from_numpy, arrays)), "torch": torch}
            shapes = ", ".join("x".join(map(str, array.shape)) for array in arrays)
            ours = "sw.einsum(e, *arrays)"
            # NumPy gives a view for a transposition, and we a copy.
            peer = "np.einsum(e, *arrays)" + (".copy()" if len(terms) == 1 else "")
            table.row(f"`{equation}` on {shapes}", names, ours, peer, peer="numpy.einsum")
            if equation == EQUATIONS[1]:
                sides = "sw.einsum(e, *tensors)", "torch.einsum(e, *tensors)"
                table.row("The same on PyTorch's tensors", names, *sides, peer="torch.einsum")
    fresh = {"lengths": iter(range(7, 10**6)), "a": np.ones((4, 10**4), np.float32)}
    table.row(
        "`einsum` of new layouts, with the proof", fresh, "b = a[:, :next(lengths)]; sw.einsum('ij,kj->ik', b, b)"
    )


def time_proofs(table: Table) -> None:
    header = '<ir_version: 8, opset_import: ["": 17]> g (float[M, N] x) => (float[M, N] y)'
    bodies = "t = Transpose(x) u = Relu(t) y = Transpose(u)", "y = Relu(x)"
    names = {"models": [onnx.parser.parse_model(f"{header} {{ {body} }}") for body in bodies]}
    table.row("`assert_equivalent` of two small `ModelProto`s", names, "sw.assert_equivalent(*models)")


def time_import(table: Table) -> None:
    names = {"start": lambda module: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)}
    table.row("Starting Python, with `import stridewise`", names, "start('stridewise')")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    site.addsitedir(site.getsitepackages([os.environ["STRIDEWISE_PEERS"]])[0])
    import torch

    table, draw = Table(15 if arguments.quick else 60), random.Random(arguments.seed)
    versions = f", with Python {platform.python_version()}, NumPy {np.__version__} and PyTorch {torch.__version__}"
    print_heading("python", ["Call", "Ours", "Peer", "Its time", "Ratio"], versions)
    time_layouts(table, draw, torch)
    time_einsums(table, draw, torch)
    time_proofs(table)
    time_import(Table(table.turns // 3))
    print()
    print(json.dumps({"ratio": round(statistics.geometric_mean(table.ratios), 2)}))


if __name__ == "__main__":
    main()
