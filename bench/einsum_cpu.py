"""Times contractions in f32 on the CPU: Stridewise beside numpy.einsum(optimize=True) and torch.einsum.

All sides run in this process, on the same views and as many threads. Each allocates a dense result in every run, and so
pays for its first touch. Our plan is made once. The sides take turns, and each keeps its least time.
"""

import argparse
import ctypes
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from einsum_cases import Json, dense, drawn_cases, flops, print_ratio, print_suites, read_cases, span
from numpy.typing import NDArray

Array = NDArray[np.float32]
Run = Callable[[], Any]
Int = ctypes.c_int64

# Seconds, for the threads of the side before to stop spinning.
PAUSE = 0.1


class Ours:
    """einsum_cpu.cpp, which holds the plans of one case at a time."""

    def __init__(self, module: Path) -> None:
        self.library = library = ctypes.CDLL(str(module))
        for text in (library.plan_summary, library.kernels_name, library.price_name):
            text.restype = ctypes.c_char_p
        for number in (library.plan_work, library.price, library.run_plan):
            number.restype = ctypes.c_double
        library.plan_case.argtypes = [ctypes.c_char_p, ctypes.c_void_p, ctypes.c_bool, Int, ctypes.c_double]
        library.run_plan.argtypes = [Int, *[ctypes.c_void_p] * 3, Int]
        self.threads = int(library.thread_count())
        self.prices = {library.price_name(Int(n)).decode(): library.price(Int(n)) for n in range(library.price_count())}

    def plan(self, request: Json, most: int = 1, slack: float = 1) -> list[str]:
        fields = []
        for layout in [*request["operands"], dense(request["output"]["shape"])]:
            fields.append(len(layout["shape"]))
            fields += [field for axis in zip(layout["shape"], layout["strides"], strict=True) for field in axis]
        library_only = request.get("library_only", False)
        count = self.library.plan_case(
            request["einsum"].encode(), (Int * len(fields))(*fields), library_only, most, slack
        )
        if not count:
            sys.exit(2)
        return [self.library.plan_summary(Int(number)).decode() for number in range(count)]

    def work(self, number: int) -> list[float]:
        return [self.library.plan_work(Int(number), Int(item)) for item in range(len(self.prices))]

    def seconds(self, number: int, arrays: list[Array], runs: int = 1) -> float:
        return float(self.library.run_plan(number, *(array.ctypes.data for array in arrays), runs))

    def einsum(self, a: Array, b: Array, shape: list[int]) -> Array:
        result = np.empty(shape, np.float32)
        self.seconds(0, [a, b, result])
        return result


def operands_of(request: Json, seed: int) -> list[Array]:
    """Small integers, so that every sum is exact and all sides must agree to the last bit."""
    draw = np.random.default_rng(seed)
    views = []
    for layout in request["operands"]:
        storage = np.resize(draw.integers(-2, 3, min(span(layout), 1_000_003)).astype(np.float32), span(layout))
        strides = [4 * stride for stride in layout["strides"]]
        views.append(np.lib.stride_tricks.as_strided(storage[layout["offset"] :], layout["shape"], strides))
    return views


def least_times(sides: dict[str, Run], rounds: int) -> dict[str, float]:
    """A short run is repeated within its turn, and a long one takes only two turns."""
    turn, enough = 0.1, 3.0
    times: dict[str, list[float]] = {side: [] for side in sides}
    for _ in range(rounds):
        for side, run in sides.items():
            if len(times[side]) > 1 and sum(times[side]) > enough:
                continue
            time.sleep(PAUSE)
            end = time.perf_counter() + turn
            while (start := time.perf_counter()) < end:
                result = run()
                times[side].append(time.perf_counter() - start)
                del result
    return {side: min(each) for side, each in times.items()}


def compare(ours: Ours, case: Json, seed: int, rounds: int) -> None:
    import torch

    request = case["request"]
    equation = request["einsum"]
    a, b = operands_of(request, seed)
    (case["plan"],) = ours.plan(request)
    sides: dict[str, Run] = {
        "ours": partial(ours.einsum, a, b, request["output"]["shape"]),
        "numpy": lambda: np.ascontiguousarray(np.einsum(equation, a, b, optimize=True)),
        "torch": lambda: torch.einsum(equation, torch.from_numpy(a), torch.from_numpy(b)).contiguous(),
    }
    if not np.array_equal(sides["ours"](), sides["numpy"]()):
        sys.exit(f"{case['name']}: our result is not NumPy's")
    case.update(least_times(sides, rounds))


def matmul(side: int, library_only: bool) -> Json:
    square = dense([side, side])
    request = {"einsum": "mk,kn->mn", "operands": [square, square], "output": square, "library_only": library_only}
    return {"name": "sgemm", "request": request}


def print_machine(ours: Ours, rounds: int) -> None:
    import torch

    torch.set_num_threads(ours.threads)
    kernels = ours.library.kernels_name().decode()
    peers = f"NumPy {np.__version__}, PyTorch {torch.__version__}"
    print(f"{ours.threads} threads, {kernels}, load {os.getloadavg()[0]:.1f}; {peers}")
    compare(ours, large := matmul(2048, library_only=True), 1, rounds)
    rates = (f"{side} {flops(large['request']) / large[side] / 1e9:.0f}" for side in ("ours", "numpy", "torch"))
    print("plain sgemm of 2048^3 on each side's BLAS, GFLOP/s: " + ", ".join(rates))
    ours.plan(tiny := matmul(8, library_only=False)["request"])
    arrays = [*operands_of(tiny, 1), np.empty((8, 8), np.float32)]
    print(f"a prepared 8x8x8 product, from C++: {1e9 * min(ours.seconds(0, arrays, 1000) for _ in range(20)):.0f} ns")


def benchmark(ours: Ours, cases: list[Json], seed: int, rounds: int) -> None:
    print_machine(ours, rounds)
    print(f"{'case; times in ms':44}{'ours':>9}{'numpy':>9}{'torch':>9}{'numpy/ours':>11}  plan")
    for case in cases:
        compare(ours, case, seed, rounds)
        times = "".join(f"{1e3 * case[side]:9.2f}" for side in ("ours", "numpy", "torch"))
        print(f"{case['name'][:43]:44}{times}{case['numpy'] / case['ours']:11.2f}  {case['plan']}", flush=True)
    print_suites(cases, ["numpy", "torch"])
    print_ratio(cases, "numpy")


Timed = list[tuple[list[float], float]]


def time_plans(ours: Ours, request: Json, rounds: int) -> Timed:
    """The work and the seconds of the best few plans of a case, into a result that has been touched."""
    arrays = [*operands_of(request, 1), np.ones(request["output"]["shape"], np.float32)]
    timed = []
    for number in range(len(ours.plan(request, most=4, slack=5))):
        time.sleep(PAUSE if ours.threads > 1 and ours.seconds(number, arrays) > 2e-5 else 0)
        runs = math.ceil(1e-3 / min(ours.seconds(number, arrays) for _ in range(2)))
        timed.append((ours.work(number), min(ours.seconds(number, arrays, runs) for _ in range(rounds))))
    return timed


def fitted_prices(timed: list[Timed], start: NDArray[np.float64]) -> NDArray[np.float64]:
    """Least squares on the logarithms of the times, with a weak pull to the present prices."""
    pull = 0.5
    shares = np.array([np.array(work) * start * 1e-9 / seconds for case in timed for work, seconds in case])
    logs = np.zeros(len(start))
    for _ in range(200):
        parts = shares * np.exp(logs)
        totals = parts.sum(axis=1)
        slopes = parts / totals[:, None]
        logs -= 0.3 * np.linalg.solve(
            slopes.T @ slopes + pull * np.eye(len(start)), slopes.T @ np.log(totals) + pull * logs
        )
    return np.asarray(start * np.exp(logs))


def print_accuracy(title: str, timed: list[Timed], prices: NDArray[np.float64]) -> None:
    errors = [math.exp(abs(math.log(prices @ work * 1e-9 / seconds))) for case in timed for work, seconds in case]
    losses = [min(case, key=lambda plan: float(prices @ plan[0]))[1] / min(plan[1] for plan in case) for case in timed]
    print(
        f"{title}: {len(errors)} plans are off by a factor of {statistics.median(errors):.2f} at the median; "
        f"in {len(losses)} cases the choice takes {statistics.geometric_mean(losses):.2f} of the fastest plan's time, "
        f"and at worst {max(losses):.2f}"
    )


def fit(ours: Ours, seed: int, count: int, rounds: int) -> None:
    """Fits on half of the drawn cases, and checks on the other half."""
    sizes = [(1e1, 1e3), (1e3, 1e5), (1e5, 1e6), (1e6, 8e6), (8e6, 32e6)]
    cases = [case for least, most in sizes for case in drawn_cases(seed, 2 * count, least, most, 5e9)]
    timed = [time_plans(ours, case["request"], rounds) for case in cases]
    present = np.array(list(ours.prices.values()))
    fitted = fitted_prices(timed[::2], present)
    print("\n".join(f'    {{"{name}", {price:.3g}}},' for name, price in zip(ours.prices, fitted, strict=True)))
    print_accuracy("these prices, on the cases of the fit", timed[::2], fitted)
    print_accuracy("these prices, on the held-out cases", timed[1::2], fitted)
    print_accuracy("the present prices, on all the cases", timed, present)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--module", type=Path, required=True, help="libbench-einsum-cpu.so")
    parser.add_argument("--cases", type=Path, help="JSON lines with a name, a suite and a plan request")
    parser.add_argument("--seed", type=int, default=1, help="of the drawn cases, and of all values")
    parser.add_argument("--drawn", type=int, default=12, help="how many cases to draw")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the suites and cases to run")
    parser.add_argument("--quick", action="store_true", help="every other layout-bound and drawn case, in two rounds")
    parser.add_argument("--rounds", type=int, default=4, help="how many turns each side takes")
    parser.add_argument("--fit", action="store_true", help="fit the cost model's prices, and check them on other cases")
    options = parser.parse_args()
    ours = Ours(options.module)
    if options.fit:
        return fit(ours, options.seed, options.drawn, options.rounds)
    drawn = drawn_cases(options.seed, options.drawn, least=1e5, most=32e6, most_products=1e10)
    only = options.only or (["layout-bound", "drawn"] if options.quick else None)
    cases = [
        case for case in read_cases(options.cases) + drawn if not only or {case["name"], case["suite"]} & set(only)
    ]
    cases = cases[:: 2 if options.quick else 1]
    if not cases:
        parser.error("no case has that name or suite")
    return benchmark(ours, cases, options.seed, 2 if options.quick else options.rounds)


if __name__ == "__main__":
    main()
