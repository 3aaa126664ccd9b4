"""Times symbolic reshapes beside PyTorch's `.view` on a fake tensor with a fresh ShapeEnv.

PyTorch's time is the `.view` call alone, after a warm-up, without making the mode or the tensor. It answers for one
example of the sizes. Ours is the C++ call that gives the exact condition, the layout and a witness.
"""

import argparse
import json
import logging
import math
import random
import statistics
import time
from dataclasses import dataclass

import torch
from calls import Calls
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv, StatelessSymbolicContext

EXAMPLE_SIZES = {"A": 2, "B": 3, "C": 5, "D": 7, "E": 11, "F": 13}
SECONDS_A_QUERY = 0.005


@dataclass
class Query:
    """A dense tensor of `stored` is transposed to `shape`, then viewed as `to`. Each size is a product of letters."""

    stored: list[str]
    shape: list[str]
    to: list[str]

    def request(self) -> dict[str, object]:
        strides = ["".join(self.stored[self.stored.index(size) + 1 :]) or "1" for size in self.shape]
        shape, strides, to = (["*".join(size) for size in sizes] for sizes in (self.shape, strides, self.to))
        return {"op": "reshape", "layout": {"shape": shape, "strides": strides}, "to": to}


def grouped(letters: str, count: int, rng: random.Random) -> list[str]:
    cuts = [0, *sorted(rng.sample(range(1, len(letters)), count - 1)), len(letters)]
    return [letters[start:stop] for start, stop in zip(cuts, cuts[1:], strict=False)]


def draw(rng: random.Random) -> Query:
    letters = "".join(EXAMPLE_SIZES)[: rng.randint(2, len(EXAMPLE_SIZES))]
    stored = grouped(letters, rng.randint(max(2, len(letters) - 1), len(letters)), rng)
    shape = list(stored)
    for _ in range(rng.randint(0, 2)):
        shape.insert(rng.randrange(len(shape)), shape.pop(rng.randrange(len(shape))))
    to = grouped("".join(shape), rng.randint(1, len(letters)), rng)
    return Query(stored, shape, to) if to != shape else draw(rng)


def time_pytorch(query: Query) -> tuple[float, bool]:
    """Microseconds, and whether it gave a view."""
    example = torch.empty(list(EXAMPLE_SIZES.values())[: len("".join(query.stored))])
    mode = FakeTensorMode(shape_env=ShapeEnv())
    context = StatelessSymbolicContext(dynamic_sizes=[DimDynamic.DYNAMIC] * example.dim())
    fake = mode.from_tensor(example, symbolic_context=context)
    symbols = dict(zip(EXAMPLE_SIZES, fake.shape, strict=False))

    def sizes(products: list[str]) -> list[int]:
        return [math.prod(symbols[letter] for letter in product) for product in products]

    with mode:
        source = torch.empty(sizes(query.stored)).permute([query.stored.index(size) for size in query.shape])
        to = sizes(query.to)
        start = time.process_time()
        try:
            source.view(to)
            viewed = True
        except (ValueError, RuntimeError):
            viewed = False
        return (time.process_time() - start) * 1e6, viewed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    logging.disable(logging.ERROR)  # PyTorch would format a traceback for each refusal, inside its time.

    rng = random.Random(options.seed)
    queries = [draw(rng) for _ in range(60 if options.quick else 300)]
    calls = Calls()

    rows: dict[str, list[tuple[float, float, float]]] = {"always": [], "when": [], "all": []}
    for query in queries:
        _, library_times = calls.timed("ask_reshape", query.request(), SECONDS_A_QUERY)
        answer, oracle_times = calls.timed("stridewise_answer", query.request(), SECONDS_A_QUERY)
        runs = [time_pytorch(query) for _ in range(4)][1:]
        if eval(answer["condition"], dict(EXAMPLE_SIZES)) != runs[0][1]:
            raise SystemExit(f"PyTorch disagrees on {query}")
        times = (
            statistics.median(library_times) * 1e6,
            statistics.median(oracle_times) * 1e6,
            statistics.median(run[0] for run in runs),
        )
        rows[answer["verdict"]].append(times)
        rows["all"].append(times)

    print("Geometric means in microseconds. `oracle` adds reading and writing JSON, and the reason in words.")
    print(f"{'verdict':<8}{'queries':>8}{'ours':>8}{'oracle':>8}{'PyTorch':>9}{'ratio':>7}{'least ratio':>13}")
    for verdict, row in rows.items():
        ours, oracle, theirs = (statistics.geometric_mean(column) for column in zip(*row, strict=True))
        least = min(peer / own for own, _, peer in row)
        print(f"{verdict:<8}{len(row):>8}{ours:>8.2f}{oracle:>8.1f}{theirs:>9.0f}{theirs / ours:>7.0f}{least:>13.0f}")
    print(json.dumps({"ratio": round(theirs / ours, 1)}))


if __name__ == "__main__":
    main()
